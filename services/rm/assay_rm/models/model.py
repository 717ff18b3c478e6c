"""One named model: its concurrency and rate limits, its retries, and what it has cost."""

import asyncio
import hashlib
import random
import re
import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from assay.grading import OutageError, Settings
from assay.grading.documents import to_json
from assay.grading.services import ModelSettings
from assay_rm.models.cache import ReplyCache
from assay_rm.models.failures import (
    CutShortError,
    HungError,
    PassingError,
    RefusedError,
    ThrottledError,
    TooLongError,
    UnfitError,
    UnreadableError,
)

Route = Literal["chat", "classify", "pooling"]
FIRST_WAIT_S = 0.5
LONGEST_WAIT_S = 30.0
MOST_HANGS = 2
MOST_UNREADABLE = 3
RESAMPLING_TEMPERATURE = 0.7
"""At 0, a second try would repeat the first."""
OUTAGE_AFTER = 16
"""Requests given up with no reply between them. Fewer could be a few inputs that the server chokes on."""
DOWN_FOR_S = 2.0
"""After an outage is seen, requests fail at once for this long, so that a large batch does not wait it out in turns."""
_CHARS_PER_TOKEN = 4
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")  # tokenizers fail on one
_T = TypeVar("_T")


class Backend(Protocol):
    async def post(self, route: Route, body: dict[str, Any]) -> Any:
        """A request and a reply in vLLM's forms. Raises one of `failures`."""

    async def close(self) -> None: ...


class Tokens(NamedTuple):
    prompt: int = 0
    completion: int = 0

    def plus(self, other: "Tokens") -> "Tokens":
        return Tokens(self.prompt + other.prompt, self.completion + other.completion)


class Model:
    def __init__(self, name: str, settings: ModelSettings, cache: ReplyCache, general: Settings) -> None:
        self.name, self.settings = name, settings
        self._cache, self._general = cache, general
        self._backend: Backend | None = None
        self._places = asyncio.Semaphore(settings.places)
        self._turns = asyncio.Lock()
        self._controls = ReplyCache(0)
        self._next_request_at = self._last_reply_at = self._down_until = 0.0
        self._down_because = ""
        self._given_up_in_a_row = 0

    async def ask(self, route: Route, body: dict[str, Any], read: Callable[[Any], _T]) -> tuple[_T, Tokens]:
        """`read` checks the reply, and raises UnreadableError. Raises UnfitError or OutageError."""
        size = sum(len(message["content"]) for message in body["messages"])
        if size > self.settings.max_input_chars:
            raise TooLongError
        body = _reworded(body, lambda text: _HALF_A_CHARACTER.sub("\ufffd", text))
        key = hashlib.sha256(to_json([self.name, route, body])).digest()
        try:
            return await self._cache.get(key, lambda: self._until_readable(route, body, read, size))
        except UnfitError:
            await self._controls.get(route.encode(), lambda: self._check_takes_any(route, body))
            raise

    async def close(self) -> None:
        if self._backend:
            await self._backend.close()

    async def _check_takes_any(self, route: Route, body: dict[str, Any]) -> None:
        """An input is blamed only while the server takes another."""
        try:
            await self._until_answered(route, _reworded(body, lambda _: "Hello."), 0)
        except UnfitError as error:
            raise OutageError(
                f"Even one word {error.problem} the model {self.name!r}. Check its server and its max_tokens."
            ) from None

    async def _until_readable(
        self, route: Route, body: dict[str, Any], read: Callable[[Any], _T], size: int
    ) -> tuple[_T, Tokens]:
        spent, tries = Tokens(), min(MOST_UNREADABLE, self.settings.retries + 1)
        for _ in range(tries):
            reply = await self._until_answered(route, body, size)
            spent = spent.plus(_tokens(reply))
            try:
                return read(reply), spent
            except UnreadableError as error:
                problem = error
            if route == "chat":
                warmer = max(body["temperature"], RESAMPLING_TEMPERATURE)
                body = body | {"temperature": warmer, "seed": body["seed"] + 1000}
        if isinstance(problem, CutShortError):  # if the context was full, an input that much longer is refused
            longer = [
                *body["messages"][:-1],
                {"role": "user", "content": body["messages"][-1]["content"] + " x" * (problem.tokens + 16)},
            ]
            await self._until_answered(route, body | {"messages": longer, "max_tokens": 1}, size)
        raise OutageError(f"The model {self.name!r} gave no usable reply in {_tries(tries)}: {problem}.")

    async def _until_answered(self, route: Route, body: dict[str, Any], size: int) -> Any:
        began, failures, hangs = 0.0, 0, 0
        while True:
            try:
                async with self._places:
                    await self._wait_for_turn(size)
                    began = began or time.monotonic()
                    reply = await self._open().post(route, body)
                self._last_reply_at, self._given_up_in_a_row = time.monotonic(), 0
                self._charge(_tokens(reply).completion)
                return reply
            except RefusedError as error:
                raise OutageError(f"The model {self.name!r} cannot be used: {error}.") from None
            except PassingError as error:
                failure = error
            now, patience_s = time.monotonic(), self._general.outage_s
            wait_s = min(LONGEST_WAIT_S, FIRST_WAIT_S * 2**failures) * random.uniform(0.5, 1)
            if isinstance(failure, ThrottledError) and self.settings.retries:
                # Being told to wait uses up no try while others get through, or until it has lasted like an outage.
                self._next_request_at = max(self._next_request_at, now + min(failure.wait_s, patience_s))
                failures += bool(now - began > patience_s or (self._last_reply_at < began and not failure.wait_s))
                spent = now + failure.wait_s - max(began, self._last_reply_at) > patience_s
            else:
                failures += 1
                hangs += isinstance(failure, HungError)
                spent = hangs >= MOST_HANGS or (failure.wait_s > 0 and now + failure.wait_s - began > patience_s)
                wait_s += failure.wait_s
            if spent or failures > self.settings.retries:
                self._given_up_in_a_row += 1
                reason = f"The model {self.name!r} is not available: {failure}."
                if self._given_up_in_a_row >= OUTAGE_AFTER:
                    self._down_until, self._down_because = now + DOWN_FOR_S, reason
                raise OutageError(reason)
            await asyncio.sleep(wait_s)

    async def _wait_for_turn(self, size: int) -> None:
        """A turn is taken only when it comes, so that a caller who leaves holds up no other."""
        turn = time.monotonic()
        async with self._turns:
            while (now := time.monotonic()) >= self._down_until and self._next_request_at > turn:
                turn = self._next_request_at
                await asyncio.sleep(turn - now)
            if now < self._down_until:
                raise OutageError(self._down_because)
            if rate := self.settings.requests_per_minute:
                self._next_request_at = turn + 60 / rate
            if rate := self.settings.tokens_per_minute:
                self._next_request_at = max(self._next_request_at, turn + 60 * size / _CHARS_PER_TOKEN / rate)

    def _charge(self, tokens: int) -> None:
        if rate := self.settings.tokens_per_minute:
            self._next_request_at = max(self._next_request_at, time.monotonic()) + 60 * tokens / rate

    def _open(self) -> Backend:
        if self._backend is None:
            from assay_rm.models.local import LocalBackend
            from assay_rm.models.remote import RemoteBackend

            remote = self.settings.local is None
            self._backend = (
                RemoteBackend(self.settings, self._general.tls_ca) if remote else LocalBackend(self.settings)
            )
        return self._backend


def _reworded(body: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    return body | {"messages": [each | {"content": change(each["content"])} for each in body["messages"]]}


def _tokens(reply: Any) -> Tokens:
    usage = reply.get("usage") if isinstance(reply, dict) else None
    counts = (usage.get(name) if isinstance(usage, dict) else 0 for name in ("prompt_tokens", "completion_tokens"))
    return Tokens(*(count if isinstance(count, int) else 0 for count in counts))


def _tries(count: int) -> str:
    return "one try" if count == 1 else f"{count} tries"
