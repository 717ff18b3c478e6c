"""A reward function for TRL: `GRPOTrainer(model, reward_funcs=reward_function("math"), ...)`."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Any

from assay._contract import Result
from assay._errors import AssayError
from assay._responses import response_text
from assay._settings import Config
from assay.integrations._link import Link
from assay.integrations._no_grade import checked_fallback
from assay.integrations._tasks import build_task, plain, with_thinking

__all__ = ["reward_function"]


def reward_function(
    grader: str | None,
    url: str | None = None,
    *,
    reference: str | None = "reference",
    options: Mapping[str, Any] | None = None,
    fallback: float | None = None,
    num_generations: int | None = None,
    max_completion_length: int | None = None,
    config: Config | None = None,
) -> Callable[..., list[float | None]]:
    """A picklable function that gives a reward for each completion, or None where there is no grade.

    `grader` is a grader or recipe, or None to read each row's from the column `grader`. `reference` names the
    column to compare against, if any. `fallback` is the reward when Assay fails, in place of None.
    `num_generations` and `max_completion_length` are read from a GRPOTrainer; other callers may give them here.
    """
    limits = _Limits(num_generations, max_completion_length)
    return _RewardFunction(grader, reference, plain(options), checked_fallback(fallback), limits, Link(url, config))


@dataclass(frozen=True)
class _Limits:
    group_size: int | None
    max_tokens: int | None
    end_tokens: frozenset[int] = frozenset()

    def completed_from(self, log_metric: Any) -> "_Limits":
        """TRL passes none of these, but its logging hook is a method of the trainer, which has them all."""
        trainer: Any = getattr(log_metric, "__self__", None)
        if not hasattr(trainer, "num_generations"):
            return self
        evaluating = not trainer.model.training and getattr(trainer, "num_generations_eval", None)
        return _Limits(
            self.group_size or evaluating or trainer.num_generations,
            self.max_tokens or getattr(trainer, "max_completion_length", None),
            frozenset(getattr(trainer, "eos_token_ids", ())),
        )

    def describe(self, tokens: Sequence[int]) -> dict[str, Any]:
        if self.max_tokens is None:
            return {"tokens": len(tokens)}
        return {
            "tokens": len(tokens),
            "truncated": len(tokens) >= self.max_tokens and tokens[-1] not in self.end_tokens,
        }


@dataclass
class _RewardFunction:
    grader: str | None
    reference: str | None
    options: dict[str, Any] | None
    fallback: float | None
    limits: _Limits
    link: Link

    def __post_init__(self) -> None:
        self.__name__ = f"assay_{self.grader}" if self.grader else "assay"  # TRL labels its metrics with this

    def __call__(
        self,
        prompts: Sequence[Any],
        completions: Sequence[Any],
        completion_ids: Sequence[Sequence[int]] | None = None,
        log_metric: Callable[[str, float], None] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        count, limits = len(completions), self.limits.completed_from(log_metric)
        graders = [self.grader] * count if self.grader else list(map(str, _column(columns, "grader", "grader")))
        references = _column(columns, self.reference, "reference") if self.reference else [None] * count
        responses = [{"text": self._text(completion)} for completion in completions]
        for response, tokens in zip(responses, completion_ids or (), strict=False):
            response |= limits.describe(tokens)
        problems = list(zip(graders, map(_without_images, prompts), references, strict=True))
        groups = list(_groups(problems, limits.group_size))
        tasks = [
            build_task(*problems[rows[0]], [responses[row] for row in rows], self.options, _row(columns, rows[0]))
            for rows in groups
        ]

        began = time.perf_counter()
        results = self.link.score(tasks)
        if log_metric and results:
            for name, value in (self._metrics(results) | {"wait_s": time.perf_counter() - began}).items():
                log_metric(f"{self.__name__}/{name}", value)

        for name in self.link.group_graders(graders):
            _check_whole(name, [rows for rows in groups if graders[rows[0]] == name], limits.group_size)
        self.link.watch.note(results, self.fallback)
        invalid = {result.task for result in results if result.status == "invalid_task"}
        return [
            None if result.task in invalid else self.fallback if result.reward is None else result.reward
            for result in results
        ]

    def _text(self, completion: Any) -> str:
        if isinstance(completion, str):
            return completion
        last: Any = next((message for message in reversed(completion) if message.get("role") == "assistant"), {})
        thinking = last.get("reasoning_content") or last.get("thinking")
        return with_thinking(thinking, response_text(completion), self.options)

    def _metrics(self, results: list[Result]) -> dict[str, float]:
        values: defaultdict[str, list[float]] = defaultdict(list)
        for result in results:
            values["invalid_task"].append(result.status == "invalid_task")
            values["error"].append(result.status == "error")
            values["fallback"].append(result.status == "error" and self.fallback is not None)
            if result.correct is not None:
                values["correct"].append(result.correct)
            for name, value in result.components.items():
                values[f"components/{name}"].append(value)
        return {name: fmean(each) for name, each in values.items()}


def _column(columns: Mapping[str, Any], name: str, argument: str) -> Sequence[Any]:
    if not isinstance(columns.get(name), Sequence):
        present = ", ".join(sorted(key for key, value in columns.items() if isinstance(value, Sequence))) or "none"
        raise AssayError(
            f"The dataset has no column {name!r}; its other columns are: {present}. "
            f"Give reward_function another `{argument}`."
        )
    return [plain(cell) if hasattr(cell, "tolist") else cell for cell in columns[name]]


def _row(columns: Mapping[str, Any], position: int) -> dict[str, Any]:
    return {
        name: cells[position] for name, cells in columns.items() if isinstance(cells, list) and position < len(cells)
    }


def _without_images(prompt: Any) -> Any:
    """TRL puts the images themselves into a prompt's messages, and they are not JSON."""
    if not isinstance(prompt, list):
        return prompt
    return [
        {**message, "content": [part for part in message["content"] if part.get("type") == "text"]}
        if isinstance(message.get("content"), list)
        else message
        for message in prompt
    ]


def _groups(problems: Sequence[Any], size: int | None) -> Iterator[list[int]]:
    """Rows that follow each other with one problem. The size parts two groups that happen to share theirs."""
    for _, run in groupby(range(len(problems)), problems.__getitem__):
        rows = list(run)
        step = size or len(rows)
        yield from (rows[start : start + step] for start in range(0, len(rows), step))


def _check_whole(grader: str, groups: list[list[int]], size: int | None) -> None:
    if size is None:
        raise AssayError(f"{grader!r} compares whole groups: give reward_function the trainer's `num_generations`.")
    if partial := [len(rows) for rows in groups if len(rows) != size]:
        raise AssayError(
            f"{grader!r} compares whole groups, but this process got {partial[0]} of a prompt's {size} completions. "
            "Make per_device_train_batch_size times steps_per_generation, and per_device_eval_batch_size, "
            "multiples of num_generations."
        )
