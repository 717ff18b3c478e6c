"""Collects one call's results as they are delivered."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import cast

from assay._contract import Result
from assay_gateway.engine.validation import ValidTask
from assay_gateway.pool import Item, Outcome

Listener = Callable[[Result], None]
"""Told of each result once, from any thread, before the batch's future is done. It must be quick."""


class Batch:
    def __init__(self) -> None:
        self.future: Future[list[Result]] = Future()
        self.listener: Listener | None = None
        self.missing: Counter[str] = Counter()
        """Responses with no result yet, by service."""
        self.sizes: Counter[str] = Counter()
        """The text that the batch holds, by service."""
        self._tasks: list[tuple[ValidTask, int]] = []
        self._results: list[Result | None] = []
        self._unfinished = 0
        self._lock = threading.Lock()

    @property
    def wanted(self) -> bool:
        return not self.future.done()

    def add_results(self, results: list[Result]) -> None:
        self._results += results

    def add_task(self, task: ValidTask) -> None:
        problem, count = task.problem, len(task.responses)
        self._tasks.append((task, len(self._results)))
        self._results += [None] * count
        self._unfinished += count
        self.missing[problem.grader.service] += count
        self.sizes[problem.grader.service] += len(problem.content) + len(problem.prompt) + sum(map(len, task.responses))

    def begin(self) -> list[Item]:
        """The work that the batch needs: identical responses to a task are one item."""
        if self.listener:
            for result in filter(None, self._results):
                self.listener(result)
        self._finish_if_complete()
        items = []
        for task, start in self._tasks:
            places: dict[str, list[int]] = {}
            for index, response in enumerate(task.responses):
                places.setdefault(response, []).append(index)
            items += [Item(task.problem, text, self, (task, start, indexes)) for text, indexes in places.items()]
        return items

    def receive(self, ticket: tuple[ValidTask, int, list[int]], outcome: Outcome) -> None:
        task, start, indexes = ticket
        with self._lock:
            for index in indexes:
                if self._results[start + index] is None:
                    self._results[start + index] = result = _result(task, index, outcome)
                    self._unfinished -= 1
                    self.missing[task.problem.grader.service] -= 1
                    if self.listener:
                        self.listener(result)
        self._finish_if_complete()

    def give_up(self, reason: str) -> None:
        """Make an `error` of everything unfinished."""
        for task, start in self._tasks:
            self.receive((task, start, list(range(len(task.responses)))), Outcome("error", reason))

    def _finish_if_complete(self) -> None:
        if not self._unfinished:
            with suppress(InvalidStateError):  # cancelled, or finished by another thread
                self.future.set_result(cast(list[Result], self._results))


def _result(task: ValidTask, index: int, outcome: Outcome) -> Result:
    return Result(
        id=task.id,
        task=task.position,
        index=index,
        status=outcome.status,
        reward=outcome.reward,
        correct=outcome.correct,
        verdict=outcome.verdict,
        feedback=outcome.feedback,
        details=dict(outcome.details),
        grader=task.problem.grader.name,
        version=outcome.version,
        seconds=outcome.seconds,
        metadata=dict(task.metadata),
    )
