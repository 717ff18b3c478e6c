"""The lane of the graders that ask models. They only wait, so one event loop serves in place of processes."""

import asyncio
import time
from typing import Any, cast
from weakref import WeakKeyDictionary

from assay._loop import BackgroundLoop
from assay._settings import Settings
from assay._visible import Context
from assay_engine.lanes.calling import failed, graded, typed_content
from assay_engine.lanes.protocol import Outcome, Problem
from assay_engine.lanes.supervisor import STOPPED
from assay_engine.registry import graders
from assay_engine.work.backlog import Item, Receiver
from assay_rm.grader import ModelGrader
from assay_rm.models import Models, configured_models

_LOOK_EVERY_S = 0.1


def responses_at_once(settings: Settings) -> int:
    """Enough to keep every model busy while some wait to retry."""
    return 2 * sum(model.places for model in configured_models(settings).values()) or 64


class ModelLane:
    retries = 0

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._models = Models(settings)
        self._at_once = responses_at_once(settings)
        self._types: dict[str, type[ModelGrader[Any, Any]]] = {}
        self._running: dict[asyncio.Task[None], Item] = {}
        self._places: WeakKeyDictionary[Receiver, asyncio.Semaphore] = WeakKeyDictionary()
        self._watcher: asyncio.Task[None] | None = None
        self._loop = BackgroundLoop("assay rm")

    def submit(self, items: list[Item]) -> None:
        self._loop.start(self._serve(items))

    def close(self) -> None:
        self._loop.close(self._models.close)

    async def _serve(self, items: list[Item]) -> None:
        """Each caller starts only so many at a time, so that a small call does not wait behind a huge one."""
        places = self._places.setdefault(items[0].receiver, asyncio.Semaphore(self._at_once))
        prepared: dict[Problem, ModelGrader[Any, Any]] = {}

        def finish(task: asyncio.Task[None]) -> None:
            self._running.pop(task).settle(Outcome("error", STOPPED))
            places.release()

        started = 0
        try:
            for item in items:
                await places.acquire()
                if item.open:
                    task = asyncio.create_task(self._grade(item, prepared))
                    task.add_done_callback(finish)
                    self._running[task] = item
                    if self._watcher is None or self._watcher.done():
                        self._watcher = asyncio.create_task(self._drop_the_unwanted())
                else:
                    places.release()
                started += 1
        finally:
            for item in items[started:]:
                item.settle(Outcome("error", STOPPED))

    async def _grade(self, item: Item, prepared: dict[Problem, ModelGrader[Any, Any]]) -> None:
        problem, began, version = item.problem, time.perf_counter(), None
        try:
            grader_type = self._load(problem.grader)
            version = grader_type.version
            if problem not in prepared:
                prepared.clear()  # a task's responses come one after another
                context = problem.context or Context()
                prepared[problem] = grader_type(
                    *typed_content(grader_type, problem), problem.prompt, self._settings, context, self._models
                )
            outcome = graded(await prepared[problem].run(item.response), version)
        except Exception as error:  # noqa: BLE001 - classified, and never as a reward
            outcome = failed(error, version)
        outcome.seconds = round(time.perf_counter() - began, 6)
        item.settle(outcome)

    def _load(self, entry: graders.GraderEntry) -> type[ModelGrader[Any, Any]]:
        if entry.name not in self._types:
            self._types[entry.name] = cast(type[ModelGrader[Any, Any]], graders.load(entry))
        return self._types[entry.name]

    async def _drop_the_unwanted(self) -> None:
        while self._running:
            await asyncio.sleep(_LOOK_EVERY_S)
            for task, item in self._running.items():
                if not item.receiver.wanted:
                    task.cancel()
