"""What a lane lends its graders: the jail, and judges. The services implement these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from assay._contract import Verdict
from assay._conversation import Response

_Value = TypeVar("_Value")


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """How a program ended."""

    verdict: Verdict
    """`accepted` if it exited with status 0; else `compile_error`, `runtime_error` or the limit that it hit."""
    feedback: str
    exit_code: int | None
    """None if a limit ended it, and negative for a signal."""
    stdout: str
    stderr: str


class Jail(Protocol):
    """Runs untrusted programs."""

    def run(
        self,
        code: str,
        *,
        language: str = "python",
        stdin: str = "",
        files: Mapping[str, str | bytes] | None = None,
        time_limit_s: float | None = None,
        memory_limit_mb: float | None = None,
    ) -> Run:
        """Run a whole program, in a fresh folder that holds `files`. Raises OutageError if the jail fails."""


@dataclass(frozen=True, slots=True)
class Opinion(Generic[_Value]):
    """What a judge said."""

    value: _Value
    reason: str
    usage: dict[str, Any]
    """The model's name and the tokens spent, to put in a grade's details."""


class Judge(Protocol):
    """Asks a chat model about a response, which is quoted so that it cannot write the verdict.

    Each method raises RejectedError for a response that says nothing or that the model will not take, and OutageError
    when the model fails. Let both pass.
    """

    async def choose(self, question: str, response: str | Response, labels: Sequence[str]) -> Opinion[str]:
        """Ask which of the labels answers the question."""

    async def score(self, question: str, response: str | Response, low: int = 1, high: int = 10) -> Opinion[float]:
        """Ask for a mark from `low` to `high`."""
