"""Collects one call's results as the pools deliver them."""

import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import cast

from assay._contract import Result
from assay_gateway.engine.validation import ValidTask
from assay_gateway.pool import Item, Outcome


class Batch:
    def __init__(self) -> None:
        self.future: Future[list[Result]] = Future()
        self._results: list[Result | None] = []
        self._missing = 0
        self._lock = threading.Lock()

    @property
    def wanted(self) -> bool:
        return not self.future.cancelled()

    def add_results(self, results: list[Result]) -> None:
        self._results += results

    def add_task(self, task: ValidTask) -> list[Item]:
        """The work that a task needs: identical responses are one item."""
        places: dict[str, list[int]] = {}
        for index, response in enumerate(task.responses):
            places.setdefault(response, []).append(index)
        start = len(self._results)
        self._results += [None] * len(task.responses)
        self._missing += len(places)
        return [Item(task.problem, response, self, (task, start, indexes)) for response, indexes in places.items()]

    def receive(self, ticket: tuple[ValidTask, int, list[int]], outcome: Outcome) -> None:
        task, start, indexes = ticket
        for index in indexes:
            self._results[start + index] = Result(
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
        with self._lock:
            self._missing -= 1
        self.finish_if_complete()

    def finish_if_complete(self) -> None:
        if not self._missing:
            with suppress(InvalidStateError):  # cancelled, or finished by another pool
                self.future.set_result(cast(list[Result], self._results))
