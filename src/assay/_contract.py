"""Task and Result. Outside programs are written against these: add freely, rename nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

Status = Literal["graded", "invalid_task", "error"]
Verdict = Literal[
    "accepted",
    "wrong_answer",
    "partial",
    "no_answer",
    "undecided",
    "compile_error",
    "runtime_error",
    "time_limit",
    "memory_limit",
    "output_limit",
    "forbidden",
    "scored",
]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
Messages = Sequence[Mapping[str, Any]]
Response = str | Messages | Mapping[str, Any]


@dataclass(slots=True, kw_only=True)
class Task:
    """One problem with one response or a group. It is checked when scored, so building one never raises."""

    id: str | int | None = None
    grader: str
    prompt: str | Messages | None = None
    response: Response | None = None
    responses: Sequence[Response] | None = None
    reference: Any = None
    options: Mapping[str, Any] | None = None
    metadata: Mapping[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The task as it is written in JSON."""
        return {name: value for name in TASK_FIELDS if (value := getattr(self, name)) is not None}


@dataclass(slots=True, kw_only=True)
class Result:
    """The outcome for one response. `reward` is a number only when `status` is "graded"."""

    id: str | int
    task: int
    index: int
    status: Status
    reward: float | None
    correct: bool | None
    verdict: Verdict | None
    feedback: str
    components: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    grader: str | None = None
    version: str | None = None
    seconds: float = 0.0
    metadata: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """The result as it is written in JSON."""
        return {name: getattr(self, name) for name in RESULT_FIELDS}


TASK_FIELDS = tuple(each.name for each in fields(Task))
RESULT_FIELDS = tuple(each.name for each in fields(Result))
