"""Samples from the policy, grouped by problem and graded."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from assay._contract import Result
from assay.integrations._tasks import thinking_tags
from assay_trainer.advantages import Outcome
from assay_trainer.problems import Problem, Prompt

_T = TypeVar("_T")


@dataclass(slots=True)
class Sample:
    text: str
    truncated: bool
    prompt_ids: list[int]
    completion_ids: list[int]
    logprobs: list[float] | None = None
    prompt_ending: str = ""
    """How the prompt ended once the chat template was applied."""


class Policy(Protocol):
    """The model, which may be spread over processes. They all make the same calls, and get the same answers."""

    def sample(self, prompts: Sequence[Prompt], count: int) -> list[list[Sample]]: ...

    def once(self, work: Callable[[], _T]) -> _T:
        """Do the work in the main process alone."""


@dataclass(slots=True)
class Group:
    problem: Problem
    samples: list[Sample]
    results: list[Result] = field(default_factory=list)
    advantages: list[float] = field(default_factory=list)
    trained: bool = False
    """False for an evaluation, and for a group that dynamic sampling left out."""

    def outcomes(self) -> list[Outcome | None]:
        """A task that proved invalid for one response is not trusted for the others."""
        if any(result.status == "invalid_task" for result in self.results):
            return [None] * len(self.results)
        return [None if each.reward is None else Outcome(each.reward, each.correct) for each in self.results]

    def graded(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes() if outcome is not None]

    def in_loss(self) -> list[bool]:
        return [self.trained and outcome is not None for outcome in self.outcomes()]

    def task(self, **metadata: Any) -> dict[str, Any]:
        return self.problem.task([self._response(sample) for sample in self.samples], **metadata)

    def _response(self, sample: Sample) -> dict[str, Any]:
        # A template that opens the thinking hides that from the grader, which would read unfinished thoughts.
        opening, _ = thinking_tags(self.problem.options)
        opened = not isinstance(self.problem.prompt, str) and sample.prompt_ending.rstrip().endswith(opening)
        text = opening + sample.text if opened else sample.text
        return {"text": text, "tokens": len(sample.completion_ids), "truncated": sample.truncated}


def roll_out(
    policy: Policy, score: Callable[[list[Any]], list[Result]], problems: Sequence[Problem], count: int
) -> tuple[list[Group], float]:
    """A graded group for each problem, and the seconds spent waiting for the grades."""
    samples = policy.sample([problem.prompt for problem in problems], count)
    groups = [Group(*pair) for pair in zip(problems, samples, strict=True)]
    began = time.perf_counter()
    for result in policy.once(lambda: score([group.task() for group in groups])):
        groups[result.task].results.append(result)
    return groups, time.perf_counter() - began
