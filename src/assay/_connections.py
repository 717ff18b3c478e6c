"""HTTP connections for many concurrent requests."""

import re
import ssl
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from time import time

import httpx

from assay._errors import AssayError

_CONNECT_S = 5.0
_KEEP_ALIVE_S = 4.0  # under the 5 s after which uvicorn, by default, closes an idle connection


class Connections:
    """One httpx client per connection: a shared one scans its whole pool for every request. The caller sets bounds."""

    def __init__(self, headers: Mapping[str, str], trusted: str | None = None) -> None:
        self._headers = {"content-type": "application/json", **headers}
        try:
            self._tls = ssl.create_default_context(cafile=trusted) if trusted else httpx.create_ssl_context()
        except OSError as error:
            raise AssayError(f"Cannot read the certificates in {trusted}: {error.strerror}.") from None
        self._idle: list[httpx.AsyncClient] = []

    async def request(self, method: str, url: httpx.URL, body: bytes | None = None) -> httpx.Response:
        client = self._idle.pop() if self._idle else self._open()
        try:
            return await client.request(method, url, content=body)
        finally:
            self._idle.append(client)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def _open(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            headers=self._headers,
            verify=self._tls,
            timeout=httpx.Timeout(None, connect=_CONNECT_S),
            limits=httpx.Limits(keepalive_expiry=_KEEP_ALIVE_S),
        )


def retry_after_s(reply: httpx.Response) -> float:
    """How long a server asks us to wait; 0 if it does not say."""
    for header, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if number := re.match(r"[0-9]+(?:\.[0-9]+)?(?![0-9]* [A-Z])", reply.headers.get(header, "")):
            return float(number[0]) * unit_s
    try:
        moment = parsedate_to_datetime(reply.headers.get("retry-after", ""))
    except (ValueError, OverflowError):
        return 0.0
    return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time())
