"""Collects one call's results as they are delivered."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import TypeVar, cast

from assay._contract import Result
from assay_engine.lanes import Item, Outcome
from assay_engine.scoring.recipe_runs import RecipeRuns
from assay_engine.scoring.validation import GraderTask, RecipeTask, ValidTask
from assay_engine.work.dispatcher import Dispatcher

_Key = TypeVar("_Key")
Listener = Callable[[Result], None]
"""Told of each result once, from any thread, before the batch's future is done. It must be quick."""


class Batch:
    def __init__(self) -> None:
        self.future: Future[list[Result]] = Future()
        self.listener: Listener | None = None
        self.missing: Counter[str] = Counter()
        """Responses with no result yet, by service. A recipe's count under each service that it may use."""
        self.sizes: Counter[str] = Counter()
        """The text that the batch holds, by service."""
        self._tasks: list[tuple[GraderTask | RecipeTask, int]] = []
        self._results: list[Result | None] = []
        self._unfinished = 0
        self._lock = threading.Lock()

    @property
    def wanted(self) -> bool:
        return not self.future.done()

    def add_results(self, results: list[Result]) -> None:
        self._results += results

    def add_task(self, task: GraderTask | RecipeTask) -> None:
        count, size = len(task.responses), len(task.content) + len(task.prompt) + sum(map(len, task.responses))
        self._tasks.append((task, len(self._results)))
        self._results += [None] * count
        self._unfinished += count
        for service in task.services:
            self.missing[service] += count
            self.sizes[service] += size

    def begin(self, dispatcher: Dispatcher) -> list[Item]:
        """The work that the batch needs: identical responses to a task are one item."""
        if self.listener:
            for result in filter(None, self._results):
                self.listener(result)
        self._finish_if_complete()
        items, runs = [], None
        for task, start in self._tasks:
            if isinstance(task, GraderTask):
                places = _places(task.responses)
                items += [Item(task.problem, text, self, (task, start, indexes)) for text, indexes in places.items()]
            else:
                runs = runs or RecipeRuns(self, dispatcher)
                items += runs.begin(task, {each: (task, start, at) for each, at in _places(task.samples).items()})
        return items

    def receive(self, ticket: tuple[ValidTask, int, list[int]], outcome: Outcome) -> None:
        task, start, indexes = ticket
        with self._lock:
            for index in indexes:
                if self._results[start + index] is None:
                    self._results[start + index] = result = _result(task, index, outcome)
                    self._unfinished -= 1
                    for service in task.services:
                        self.missing[service] -= 1
                    if self.listener:
                        self.listener(result)
        self._finish_if_complete()

    def give_up(self, reason: str) -> None:
        """Make an `error` of everything unfinished."""
        for task, start in self._tasks:
            self.receive((task, start, list(range(len(task.responses)))), Outcome("error", reason))
        self._finish_if_complete()

    def _finish_if_complete(self) -> None:
        if not self._unfinished:
            with suppress(InvalidStateError):  # cancelled, or finished by another thread
                self.future.set_result(cast(list[Result], self._results))


def _places(responses: list[_Key]) -> dict[_Key, list[int]]:
    places: dict[_Key, list[int]] = {}
    for index, response in enumerate(responses):
        places.setdefault(response, []).append(index)
    return places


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
        components=dict(outcome.components),
        details=dict(outcome.details),
        grader=task.grader,
        version=outcome.version,
        seconds=outcome.seconds,
        metadata=dict(task.metadata),
    )
