"""OpenAI-compatible servers, and vLLM's routes for reward models."""

import asyncio
import os
import re
import time
from dataclasses import dataclass
from typing import Any

import httpx

from assay import _json
from assay._connections import Connections, retry_after_s
from assay._model_settings import ModelSettings
from assay._text import shorten
from assay_rm.models.failures import HungError, PassingError, RefusedError, ThrottledError, TooLongError
from assay_rm.models.model import Route

SHUNNED_S = 5.0
"""A replica that failed is passed over for this long, if there is another."""
_OPTIONAL = (("logprobs", "top_logprobs"), ("response_format",), ("seed",))
"""Parameters that we can do without, when a server names one in refusing a request."""
_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window)|maximum model length|max_model_len|input_tokens|input_text|too many tokens"
    r"|(?:prompt|input) is too (?:long|large)",
    re.IGNORECASE,
)


@dataclass(slots=True)
class _Replica:
    base: httpx.URL
    connections: Connections
    places: asyncio.Semaphore
    busy: int = 0
    shunned_until: float = 0.0

    def url(self, route: str) -> httpx.URL:
        path = self.base.path.rstrip("/")
        if route in ("classify", "pooling"):
            return self.base.copy_with(path=f"{path.removesuffix('/v1')}/{route}")
        return self.base.copy_with(path=f"{path or '/v1'}/{'chat/completions' if route == 'chat' else route}")


class RemoteBackend:
    def __init__(self, settings: ModelSettings, trusted: str | None) -> None:
        self._settings = settings
        self._key = settings.api_key
        if settings.api_key_env and not self._key:
            self._key = os.environ.get(settings.api_key_env, "").strip()
            if not re.fullmatch("[!-~]+", self._key):
                raise RefusedError(f"the variable {settings.api_key_env} does not hold its key")
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            self._replicas = [
                _Replica(httpx.URL(url), Connections(headers, trusted), asyncio.Semaphore(settings.concurrency))
                for url in settings.urls
            ]
        except httpx.InvalidURL:
            raise RefusedError("its URL is not valid") from None
        self._model = settings.model
        self._dropped: set[str] = set()

    async def post(self, route: Route, body: dict[str, Any]) -> Any:
        whole = {"model": self._model or await self._only_model()} | body | self._settings.parameters
        while True:
            sent = {name: value for name, value in whole.items() if value is not None and name not in self._dropped}
            reply = await self._request(route, _json.dumps(sent))
            if reply.status_code not in (400, 413, 422):
                return self._content(reply)
            if reply.status_code == 413 or _OVERFLOW.search(reply.text):
                raise TooLongError
            unwelcome = (names for names in _OPTIONAL if names[0] in sent and names[0] in reply.text)
            if (names := next(unwelcome, None)) is None:
                return self._content(reply)
            self._dropped.update(names)

    async def close(self) -> None:
        for replica in self._replicas:
            await replica.connections.close()

    async def _only_model(self) -> str:
        if self._model is None:
            match self._content(await self._request("models", None)):
                case {"data": [{"id": str(name)}]}:
                    self._model = name
                case _:
                    raise RefusedError("its server does not list exactly one model, so `model` must name it")
        return self._model

    async def _request(self, route: str, body: bytes | None) -> httpx.Response:
        now = time.monotonic()
        replica = min(self._replicas, key=lambda each: (each.shunned_until > now, each.busy))
        replica.busy += 1
        try:
            async with replica.places, asyncio.timeout(self._settings.timeout_s):
                reply = await replica.connections.request("POST" if body else "GET", replica.url(route), body)
            if reply.status_code == 429:
                raise ThrottledError(retry_after_s(reply))
            if reply.status_code == 408 or (reply.is_server_error and not _OVERFLOW.search(reply.text)):
                raise PassingError(self._complaint(reply))
            if reply.is_server_error:
                raise TooLongError
            return reply
        except (TimeoutError, httpx.HTTPError, PassingError) as error:
            replica.shunned_until = time.monotonic() + SHUNNED_S
            if isinstance(error, TimeoutError):
                raise HungError(f"it gave no reply in {self._settings.timeout_s:g} s (timeout_s)") from None
            if isinstance(error, httpx.HTTPError):
                raise PassingError(f"its server cannot be reached ({type(error).__name__})") from None
            raise
        finally:
            replica.busy -= 1

    def _content(self, reply: httpx.Response) -> Any:
        if reply.status_code in (401, 403):  # the body may quote the key
            raise RefusedError(f"its server answered {reply.status_code}; check the model's API key")
        if not reply.is_success:
            raise RefusedError(self._complaint(reply))
        try:
            return _json.loads(reply.content)
        except ValueError:
            raise PassingError("its server's reply is not JSON") from None

    def _complaint(self, reply: httpx.Response) -> str:
        text = reply.text.replace(self._key, "…") if self._key else reply.text
        return f"its server answered {reply.status_code} {shorten(' '.join(text[:2000].split()))}".rstrip(" .")
