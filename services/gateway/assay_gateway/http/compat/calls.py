"""What the trainers' routes share: the grader and its options come from the URL, and no grade is never a silent 0."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import msgspec
from fastapi import Request

from assay import _json
from assay._contract import Result
from assay._errors import AssayError, InvalidTaskError, OutageError
from assay._text import shorten, suggestion
from assay.integrations._no_grade import INVALID_TASK_REWARD, Watch, checked_fallback, outage, with_retries
from assay_gateway.http.replies import unless_abandoned
from assay_gateway.service.refusals import MalformedError, NotFoundError, UnavailableError
from assay_gateway.service.service import Service

_SHORTEST_TRY_S = 0.01
_Body = TypeVar("_Body")


@dataclass
class Call:
    request: Request
    grader: str
    options: dict[str, Any]
    fallback: float | None


class Reward(NamedTuple):
    value: float
    result: Result
    outcome: str
    """`graded`, `invalid_task`, `fallback`, `masked` or `refused`."""


def as_struct(body: Any, kind: type[_Body]) -> _Body:
    try:
        return msgspec.convert(body, kind)
    except msgspec.ValidationError as error:
        raise MalformedError(f"{str(error).replace('$.', '')}.") from None


class Desk:
    """Answers one trainer's calls. `patience_s` is a little under the time after which that trainer gives up."""

    def __init__(self, service: Service, trainer: str, patience_s: float | None, *, can_mask: bool = False) -> None:
        self._service, self._trainer, self._patience_s, self._can_mask = service, trainer, patience_s, can_mask
        self._watches: defaultdict[str, Watch] = defaultdict(Watch)
        self._offered: dict[str, dict[str, Any]] = {}

    async def read_url(self, request: Request, grader: str) -> Call:
        if not self._offered:  # listing imports every grader, which would hold up the event loop
            self._offered = {each["name"]: each for each in await asyncio.to_thread(self._service.engine.graders)}
        offered = self._offered
        if grader not in offered:
            raise NotFoundError(f"There is no grader {shorten(grader)!r} here.{suggestion(grader, offered)}")
        if offered[grader].get("group"):
            raise MalformedError(f"{grader!r} compares whole groups, and this protocol sends one response at a time.")
        options = {name: _json_or_text(text) for name, text in request.query_params.items()}
        try:
            fallback = checked_fallback(options.pop("fallback", None))
        except AssayError as error:
            raise MalformedError(str(error)) from None
        schema = offered[grader]["options"]
        known = schema.get("properties", {})
        if schema.get("additionalProperties") is False and (unknown := options.keys() - known.keys()):
            name = shorten(min(unknown))
            raise MalformedError(f"{grader!r} has no option {name!r}.{suggestion(name, [*known, 'fallback'])}")
        return Call(request, grader, options, fallback)

    async def rewards(self, call: Call, tasks: list[Any]) -> list[Reward]:
        """One for each task. Where a failure can be neither masked nor replaced, the answer is HTTP 503."""
        service = self._service
        end = time.monotonic() + service.deadline(self._patience_s)

        async def score(some: list[Any]) -> list[Result]:
            started = await service.start(await service.plan(some), max(_SHORTEST_TRY_S, end - time.monotonic()))
            return await unless_abandoned(started, call.request)

        results = await with_retries(score, tasks)
        rewards = [self._reward(result, call.fallback) for result in results]
        for reward in rewards:
            if reward.outcome != "graded":
                service.metrics.count_ungraded_reward(self._trainer, reward.outcome)
        try:
            self._watches[call.grader].note(results, call.fallback)
        except InvalidTaskError as error:
            raise MalformedError(str(error)) from None
        except OutageError as error:
            raise UnavailableError(str(error)) from None
        if refused := [reward.result for reward in rewards if reward.outcome == "refused"]:
            raise UnavailableError(str(outage(refused[0])))
        return rewards

    def _reward(self, result: Result, fallback: float | None) -> Reward:
        if result.reward is not None:
            return Reward(result.reward, result, "graded")
        if result.status == "invalid_task":
            return Reward(INVALID_TASK_REWARD, result, "invalid_task")
        if fallback is not None:
            return Reward(fallback, result, "fallback")
        return Reward(0.0, result, "masked" if self._can_mask else "refused")


def _json_or_text(text: str) -> Any:
    try:
        return _json.loads(text.encode(errors="replace"))
    except ValueError:
        return text
