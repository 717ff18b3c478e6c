"""Samples from the policy, grouped by problem and graded."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol, TypeVar

from assay._contract import Result
from assay.integrations._tasks import thinking_tags
from assay_trainer.advantages import Score
from assay_trainer.problems import Problem, Prompt

_T = TypeVar("_T")


@dataclass(slots=True)
class Sample:
    """One response of the policy's."""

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
    """The samples for one problem, and what became of them."""

    problem: Problem
    samples: list[Sample]
    results: list[Result] = field(default_factory=list)
    advantages: list[float] = field(default_factory=list)
    trained: bool = False
    """False for an evaluation, and for a group that dynamic sampling left out."""

    def scores(self) -> list[Score | None]:
        """Each response's score, or None. A task that proved invalid for one is not trusted for the others."""
        if any(result.status == "invalid_task" for result in self.results):
            return [None] * len(self.results)
        return [None if result.reward is None else Score(result.reward, result.correct) for result in self.results]

    def graded(self) -> list[Score]:
        return [score for score in self.scores() if score is not None]

    def in_loss(self) -> list[bool]:
        return [self.trained and score is not None for score in self.scores()]

    def task(self, **metadata: Any) -> dict[str, Any]:
        return self.problem.task([self._response(sample) for sample in self.samples], **metadata)

    def _response(self, sample: Sample) -> dict[str, Any]:
        # A template that opens the thinking hides that from the grader, which would read unfinished thoughts.
        opening, _ = thinking_tags(self.problem.options)
        opened = not isinstance(self.problem.prompt, str) and sample.prompt_ending.rstrip().endswith(opening)
        text = opening + sample.text if opened else sample.text
        return {"text": text, "tokens": len(sample.completion_ids), "truncated": sample.truncated}


def ungraded_share(groups: Sequence[Group]) -> float:
    """The share of the responses that have no score."""
    return fmean(score is None for group in groups for score in group.scores())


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
