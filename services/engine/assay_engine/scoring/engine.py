import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from assay._contract import Result
from assay._errors import AssayError, InvalidTaskError
from assay._settings import Settings
from assay._transport import ungraded
from assay_engine.lanes import Pools
from assay_engine.recipes import Recipe, read_recipes
from assay_engine.registry.graders import GraderEntry, describe, discover, discover_tools, offered_services
from assay_engine.scoring.batch import Batch
from assay_engine.scoring.deadlines import Deadlines
from assay_engine.scoring.validation import Offer, validate
from assay_engine.work.dispatcher import Dispatcher, dispatch


class Engine:
    """Grades in local worker processes, unless given another dispatcher."""

    def __init__(self, settings: Settings, dispatcher: Dispatcher | None = None) -> None:
        self._settings = settings
        services, graders = set(offered_services(settings)), discover(settings)
        recipes = read_recipes(settings.recipes, graders)
        self.entries = {name: entry for name, entry in graders.items() if entry.service in services}
        plain = {name: entry for name, entry in self.entries.items() if name not in recipes}
        self.offer: Offer = {**plain, **{name: each for name, each in recipes.items() if services >= {*each.services}}}
        """What a task may name: graders and recipes."""
        self._dispatcher = dispatcher or Pools(settings)
        self._deadlines: Deadlines | None = None
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, tasks: Sequence[Any], first: int = 0) -> Future[list[Result]]:
        return self.start(self.plan(enumerate(tasks, first)), self._settings.deadline_s)

    def plan(self, tasks: Iterable[tuple[int, Any]]) -> Batch:
        """Validate tasks, each with its position, without starting them."""
        return _planned(tasks, self.offer)

    def plan_tool(self, name: str, order: dict[str, Any]) -> Batch:
        return _planned([(0, {"grader": name, "reference": order, "response": ""})], self.tools)

    def start(self, batch: Batch, deadline_s: float | None) -> Future[list[Result]]:
        with self._lock:
            if self._closed:
                raise AssayError("This client is closed.")
            if deadline_s is not None:
                self._deadlines = self._deadlines or Deadlines()
                self._deadlines.watch(batch, deadline_s)
        dispatch(self._dispatcher, batch.begin(self._dispatcher))
        return batch.future

    @cached_property
    def tools(self) -> dict[str, GraderEntry]:
        return discover_tools(self._settings)

    def graders(self) -> list[dict[str, Any]]:
        return self._descriptions

    @cached_property
    def _descriptions(self) -> list[dict[str, Any]]:
        return [each.describe() if isinstance(each, Recipe) else describe(each) for each in self.offer.values()]

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._dispatcher.close()
        if self._deadlines:
            self._deadlines.close()


def _planned(tasks: Iterable[tuple[int, Any]], graders: Offer) -> Batch:
    batch = Batch()
    for position, task in tasks:
        try:
            batch.add_task(validate(task, position, graders))
        except InvalidTaskError as error:
            batch.add_results(ungraded(task, position, "invalid_task", str(error)))
    return batch
