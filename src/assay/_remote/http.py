from typing import Any

import httpx
import msgspec

from assay import _json
from assay._connections import Connections, retry_after_s
from assay._contract import Result
from assay._errors import AssayError, InvalidTaskError
from assay._remote.wire import TryAgainError, refused_key
from assay._text import shorten

_RETRIED_STATUSES = {408, 429, 500, 502, 503, 504}


class HttpWire:
    def __init__(self, url: httpx.URL, key: str | None, trusted: str | None) -> None:
        self._url = url
        self._score_url, self._graders_url = (
            url.copy_with(path=f"{url.path.rstrip('/')}/v1/{route}") for route in ("score", "graders")
        )
        self._connections = Connections({"authorization": f"Bearer {key}"} if key else {}, trusted)

    async def score(self, tasks: list[bytes], deadline_s: float) -> list[Result]:
        body = b'{"deadline_s":%.3f,"tasks":[%b]}' % (deadline_s, b",".join(tasks))
        reply = await self._request("POST", self._score_url, body)
        try:
            return msgspec.convert(_json.loads(reply)["results"], list[Result])
        except (ValueError, KeyError, TypeError, msgspec.ValidationError):
            return []

    async def graders(self) -> list[dict[str, Any]]:
        reply = await self._request("GET", self._graders_url)
        try:
            return list(_json.loads(reply)["graders"])
        except (ValueError, KeyError, TypeError):
            raise AssayError(f"{self._url} does not answer like an Assay server.") from None

    async def close(self) -> None:
        await self._connections.close()

    async def _request(self, method: str, url: httpx.URL, body: bytes | None = None) -> bytes:
        try:
            reply = await self._connections.request(method, url, body)
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise AssayError(f"The certificate of {self._url} is not trusted; see `tls_ca`. {error}") from None
            raise TryAgainError(str(error) or type(error).__name__) from None
        status = reply.status_code
        if status == httpx.codes.OK:
            return reply.content
        if status in _RETRIED_STATUSES:
            raise TryAgainError(f"HTTP {status}", retry_after_s(reply), busy=status == httpx.codes.TOO_MANY_REQUESTS)
        if status == httpx.codes.UNAUTHORIZED:
            raise AssayError(refused_key(self._url))
        try:
            detail = str(_json.loads(reply.content)["detail"])
        except (ValueError, KeyError, TypeError):
            detail = reply.reason_phrase
        refusal = InvalidTaskError if status in (413, 422) else AssayError
        raise refusal(f"{self._url} answered HTTP {status}: {shorten(detail, 400)}")
