"""What every trainer's adapter does about a response with no grade."""

import asyncio
import logging
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from assay._contract import Result
from assay._errors import AssayError, InvalidTaskError, OutageError
from assay._text import shorten

INVALID_TASK_REWARD = 0.0
"""Any constant would do: a group whose rewards are equal has no advantage."""
RETRY_WAITS_S = (0.25, 1.0)
STREAK_RESPONSES = 512
STREAK_CALLS = 5
"""A run that goes this long without one grade is learning nothing, and is stopped."""

_log = logging.getLogger("assay")


def checked_fallback(fallback: Any) -> float | None:
    if fallback is None:
        return None
    is_number = isinstance(fallback, int | float) and not isinstance(fallback, bool)
    if not (is_number and abs(fallback) <= sys.float_info.max):
        raise AssayError(f"`fallback` must be a finite number, not {shorten(repr(fallback))}.")
    return float(fallback)


def accuracy(result: Result, reward: float) -> float:
    """What trainers filter groups on: correctness, free of shaping, wherever the grader has the notion."""
    if result.correct is not None:
        return float(result.correct)
    return result.components.get("acc", reward)  # a script written for verl gives it under that name


def outage(result: Result) -> OutageError:
    return OutageError(f"Assay could not grade a response, and no fallback reward is set. {result.feedback}")


async def with_retries(score: Callable[[list[Any]], Awaitable[list[Result]]], tasks: list[Any]) -> list[Result]:
    """Score again the tasks that had an `error`. A grade, once given, stands."""
    results = await score(tasks)
    for wait_s in RETRY_WAITS_S:
        failed = sorted({result.task for result in results if result.status == "error"})
        if not failed:
            break
        await asyncio.sleep(wait_s)
        retried = await score([tasks[position] for position in failed])
        for result in retried:
            result.task = failed[result.task]
        newer = {(result.task, result.index): result for result in retried}
        results = [newer[old.task, old.index] if old.status == "error" else old for old in results]
    return results


class NoGradeWatch:
    """Counts responses with no grade, logs them at a falling rate, and ends a run that gets nothing else."""

    def __init__(self) -> None:
        self._totals: Counter[str] = Counter()
        self._streak_responses = self._streak_calls = 0

    def note(self, results: Sequence[Result], fallback: float | None) -> None:
        """Count one call's results. Raises once the streak is too long; a fallback excuses only an `error`."""
        ungraded = [result for result in results if result.status != "graded"]
        for result in ungraded:
            self._totals[result.status] += 1
            total = self._totals[result.status]
            is_power_of_two = total.bit_count() == 1
            if is_power_of_two:
                _log.warning("No grade (%s, %d so far): %s", result.status, total, shorten(result.feedback, 400))
        if len(ungraded) < len(results):
            self._streak_responses = self._streak_calls = 0
            return
        unexcused = [result for result in ungraded if fallback is None or result.status == "invalid_task"]
        if unexcused:
            self._extend_streak(unexcused)

    def _extend_streak(self, results: list[Result]) -> None:
        self._streak_responses += len(results)
        self._streak_calls += 1
        if self._streak_responses >= STREAK_RESPONSES and self._streak_calls >= STREAK_CALLS:
            fault = InvalidTaskError if results[-1].status == "invalid_task" else OutageError
            raise fault(f"None of the last {self._streak_responses} responses was graded. {results[-1].feedback}")
