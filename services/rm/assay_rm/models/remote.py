"""OpenAI-compatible servers, and vLLM's routes for reward models."""

import asyncio
import base64
import os
import re
import time
from dataclasses import dataclass
from typing import Any

import httpx

from assay.grading import shorten
from assay.grading.connections import Connections, retry_after_s
from assay.grading.documents import from_json, to_json
from assay.grading.services import ModelSettings
from assay_rm.models.failures import FilteredError, HungError, PassingError, RefusedError, ThrottledError, TooLongError
from assay_rm.models.messages import Route

SHUNNED_S = 5.0
"""A replica that failed is passed over for this long, if there is another."""
_NEGOTIABLE = ("logprobs", "response_format", "seed", "temperature", "max_tokens")
"""Parameters that we can do without, or spell another way, when a server names one in refusing a request."""
_SURE_OVERFLOW = r"maximum (?:context|model|prompt) length|(?:prompt|input) is too (?:long|large)"
"""Even with a 5xx. Other talk of the context there is of the server's load, as when llama.cpp's slots share it."""
_OVERFLOW = (
    rf"{_SURE_OVERFLOW}|context[ _](?:length|size|window)|max_model_len|\"input_(?:tokens|text)\"|too many tokens:"
    r"|input (?:length|token count)|`inputs` (?:tokens|must have less)|reduce the length|string_above_max_length"
)
_FILTERED = r"content[ _](?:filter|policy|management policy)|prompt was flagged"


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
        key = settings.api_key
        if settings.api_key_env and not key:
            key = os.environ.get(settings.api_key_env, "").strip()
            if not re.fullmatch("[!-~]+", key):
                raise RefusedError(f"the variable {settings.api_key_env} does not hold its key")
        self._secrets = [key]
        try:
            self._replicas = [self._replica(httpx.URL(url), key, trusted) for url in settings.urls]
        except httpx.InvalidURL:
            raise RefusedError("its URL is not valid") from None
        self._model = settings.model
        self._unwelcome: set[str] = set()

    async def post(self, route: Route, body: dict[str, Any]) -> Any:
        whole = {"model": self._model or await self._only_model()} | body | self._settings.parameters
        unwelcome = set(self._unwelcome)
        while True:
            sent = _without(whole, unwelcome)
            reply = await self._request(route, to_json(sent))
            if reply.status_code not in (400, 403, 413, 422):
                content = self._content(reply)
                self._unwelcome |= unwelcome  # only now: a refusal for another cause may quote the whole request
                return content
            if reply.status_code == 413 or _mentions(reply, _OVERFLOW):
                raise TooLongError
            if _mentions(reply, _FILTERED):
                raise FilteredError
            if not (named := [name for name in _NEGOTIABLE if name in sent and name in reply.text]):
                return self._content(reply)
            unwelcome.add(named[0])

    async def close(self) -> None:
        for replica in self._replicas:
            await replica.connections.close()

    def _replica(self, url: httpx.URL, key: str | None, trusted: str | None) -> _Replica:
        headers = {"authorization": f"Bearer {key}"} if key else {}
        if url.userinfo:  # it goes in a header, since httpx logs each URL
            basic = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
            headers["authorization"] = f"Basic {basic}"
            self._secrets += [basic, url.password]
        base = url.copy_with(username=None, password=None)
        return _Replica(base, Connections(headers, trusted), asyncio.Semaphore(self._settings.concurrency))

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
                raise ThrottledError("it answered 429, too many requests", retry_after_s(reply))
            if reply.is_server_error and _mentions(reply, _SURE_OVERFLOW):
                raise TooLongError
            # One that lacks the model answers at once, so it would always be the least busy.
            spare = any(each is not replica and each.shunned_until <= now for each in self._replicas)
            if reply.is_server_error or reply.status_code == 408 or (spare and reply.status_code in (401, 404)):
                raise PassingError(self._complaint(reply), retry_after_s(reply))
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
        if not reply.is_success:
            raise RefusedError(self._complaint(reply))
        try:
            content = from_json(reply.content)
        except ValueError:
            raise PassingError("its server's reply is not JSON") from None
        if isinstance(content, dict) and content.get("error"):  # a proxy that had already sent its status
            raise PassingError(self._complaint(reply))
        return content

    def _complaint(self, reply: httpx.Response) -> str:
        if reply.status_code in (401, 403):  # the body may quote part of the key
            return f"its server answered {reply.status_code}; check the model's API key"
        text = reply.text
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "…")
        return f"its server answered {reply.status_code} {shorten(' '.join(text[:2000].split()))}".rstrip(" .")


def _mentions(reply: httpx.Response, pattern: str) -> bool:
    return bool(re.search(pattern, reply.text, re.IGNORECASE))


def _without(body: dict[str, Any], unwelcome: set[str]) -> dict[str, Any]:
    if "max_tokens" in unwelcome:
        body = {"max_completion_tokens": body.get("max_tokens")} | body
    return {
        name: value for name, value in body.items() if value is not None and name.removeprefix("top_") not in unwelcome
    }
