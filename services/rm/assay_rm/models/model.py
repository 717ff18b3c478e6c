"""One named model: its concurrency and rate limits, its retries, and what it has cost."""

import asyncio
import hashlib
import random
import re
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol, TypeVar

from assay.grading import InvalidTaskError, OutageError, Settings
from assay.grading.documents import to_json
from assay.grading.services import ModelSettings
from assay_rm.models import messages
from assay_rm.models.cache import ReplyCache
from assay_rm.models.failures import (
    CutShortError,
    HungError,
    PassingError,
    RefusedError,
    RefusedImageError,
    ThrottledError,
    TooLongError,
    UnfitError,
    UnreadableError,
)
from assay_rm.models.messages import Route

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


def usage(model: str, spent: Iterable[Tokens]) -> dict[str, Any]:
    """What a result's `details` say of its cost."""
    total = Tokens()
    for tokens in spent:
        total = total.plus(tokens)
    return {"model": model, "tokens": total._asdict()}


class _RefusalError(OutageError):
    """The server would refuse the same request again."""


class Model:
    def __init__(self, name: str, settings: ModelSettings, cache: ReplyCache, general: Settings) -> None:
        self.name = name
        self.settings = settings
        self._cache = cache
        self._general = general
        self._questions_open = 0
        self._last_question_ended = 0.0
        self._backend: Backend | None = None
        self._places = asyncio.Semaphore(settings.places)
        self._turns = asyncio.Lock()
        self._controls = ReplyCache(0)
        self._next_request_at = self._last_reply_at = self._down_until = 0.0
        self._down_because = ""
        self._given_up_in_a_row = 0

    @property
    def takes_images(self) -> bool:
        """Whether it may be sent images. A chat server is tried unless the operator has said no."""
        if self.settings.images is None:
            return self.settings.kind == "chat" and self.settings.local is None
        return self.settings.images

    @property
    def idle_s(self) -> float:
        """How long it has not been asked anything."""
        return 0.0 if self._questions_open else time.monotonic() - self._last_question_ended

    async def ask(self, route: Route, body: dict[str, Any], read: Callable[[Any], _T]) -> tuple[_T, Tokens]:
        """Ask until `read` raises no UnreadableError. Raises UnfitError, InvalidTaskError or OutageError."""
        size = messages.characters(body)
        if size > self.settings.max_input_chars:
            raise TooLongError
        body = messages.reworded(body, lambda text: _HALF_A_CHARACTER.sub("\ufffd", text))
        self._questions_open += 1
        try:
            return await self._cache.get(self._key(route, body), lambda: self._until_readable(route, body, read, size))
        except UnfitError:
            await self._check_takes_any(route, body)
            raise
        except _RefusalError:
            if messages.images_in(body):
                await self._blame_images(route, body)
            raise
        finally:
            self._questions_open -= 1
            self._last_question_ended = time.monotonic()

    async def close(self) -> None:
        if self._backend:
            await self._backend.close()

    def _key(self, route: Route, body: dict[str, Any]) -> bytes:
        return hashlib.sha256(to_json([self.name, route, body])).digest()

    async def _check_takes_any(self, route: Route, body: dict[str, Any]) -> None:
        """Raise OutageError unless the server takes a greeting. An input is blamed only while it takes another."""
        try:
            await self._greet(route, body, [])
        except UnfitError as error:
            raise OutageError(
                f"Even one word {error.problem} the model {self.name!r}. Check its server and its max_tokens."
            ) from None

    async def _blame_images(self, route: Route, body: dict[str, Any]) -> None:
        """Raise if a refused request's images are shown to be the cause: these ones, or any at all."""
        if await self._takes(route, body, messages.images_in(body)):
            return
        await self._check_takes_any(route, body)
        if await self._takes(route, body, [messages.BLANK_IMAGE]):
            raise RefusedImageError
        raise InvalidTaskError(
            f"The task has an image, and the server of the model {self.name!r} takes none. Name a model that does. "
            "Or set `images: false` for this one, which then compares answers with references without seeing them."
        )

    async def _takes(self, route: Route, body: dict[str, Any], images: list[dict[str, Any]]) -> bool:
        try:
            await self._greet(route, body, images)
        except (_RefusalError, UnfitError):
            return False
        return True

    async def _greet(self, route: Route, body: dict[str, Any], images: list[dict[str, Any]]) -> None:
        """Send a control request. Those who need the same one at the same time share it."""
        greeting = messages.greeting(body, images)
        key = self._key(route, {"images": images})
        await self._controls.get(key, lambda: self._until_answered(route, greeting, 0))

    async def _until_readable(
        self, route: Route, body: dict[str, Any], read: Callable[[Any], _T], size: int
    ) -> tuple[_T, Tokens]:
        spent = Tokens()
        tries = min(MOST_UNREADABLE, self.settings.retries + 1)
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
            longer = messages.lengthened(body, " x" * (problem.tokens + 16))
            await self._until_answered(route, longer | {"max_tokens": 1}, size)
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
                raise _RefusalError(f"The model {self.name!r} cannot be used: {error}.") from None
            except PassingError as error:
                failure = error
            now, patience_s = time.monotonic(), self._general.outage_s
            wait_s = min(LONGEST_WAIT_S, FIRST_WAIT_S * 2**failures) * random.uniform(0.5, 1)
            if isinstance(failure, ThrottledError) and self.settings.retries:
                # Being told to wait uses up no try while others get through, or until it has lasted like an outage.
                self._next_request_at = max(self._next_request_at, now + min(failure.wait_s, patience_s))
                has_lasted = now - began > patience_s
                none_gets_through = self._last_reply_at < began and not failure.wait_s
                if has_lasted or none_gets_through:
                    failures += 1
                spent = now + failure.wait_s - max(began, self._last_reply_at) > patience_s
            else:
                failures += 1
                if isinstance(failure, HungError):
                    hangs += 1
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


def _tokens(reply: Any) -> Tokens:
    usage = reply.get("usage") if isinstance(reply, dict) else None
    counts = (usage.get(name) if isinstance(usage, dict) else 0 for name in ("prompt_tokens", "completion_tokens"))
    return Tokens(*(count if isinstance(count, int) else 0 for count in counts))


def _tries(count: int) -> str:
    return "one try" if count == 1 else f"{count} tries"
