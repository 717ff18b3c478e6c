import threading
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from assay._contract import Result
from assay._errors import AssayError, InvalidTaskError
from assay._settings import Settings
from assay._transport import ungraded
from assay_gateway.engine.batch import Batch
from assay_gateway.engine.validation import validate
from assay_gateway.graders import GraderEntry, describe, discover, discover_tools
from assay_gateway.pool import Item, Pool


class Engine:
    """Grades in local worker processes. Each lane has a pool, so a slow service never delays a quick one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._graders = discover(settings)
        self._pools: dict[str, Pool] = {}
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, tasks: Sequence[Any], first: int = 0) -> Future[list[Result]]:
        return self._submit(tasks, first, self._graders)

    def has_tool(self, name: str) -> bool:
        return name in self._tools

    def use_tool(self, name: str, order: dict[str, Any]) -> Future[list[Result]]:
        return self._submit([{"grader": name, "reference": order, "response": ""}], 0, self._tools)

    @cached_property
    def _tools(self) -> dict[str, GraderEntry]:
        return discover_tools(self._settings)

    def _submit(self, tasks: Sequence[Any], first: int, graders: dict[str, GraderEntry]) -> Future[list[Result]]:
        batch = Batch()
        lanes: dict[str, list[Item]] = {}
        for position, task in enumerate(tasks, first):
            try:
                valid = validate(task, position, graders)
            except InvalidTaskError as error:
                batch.add_results(ungraded(task, position, "invalid_task", str(error)))
            else:
                lanes.setdefault(valid.problem.grader.lane, []).extend(batch.add_task(valid))
        batch.finish_if_complete()
        with self._lock:
            if self._closed:
                raise AssayError("This client is closed.")
            for lane, items in lanes.items():
                if lane not in self._pools:
                    self._pools[lane] = Pool(lane, self._settings)
                self._pools[lane].submit(items)
        return batch.future

    def graders(self) -> list[dict[str, Any]]:
        return self._descriptions

    @cached_property
    def _descriptions(self) -> list[dict[str, Any]]:
        return [describe(entry) for entry in self._graders.values()]

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for pool in self._pools.values():
            pool.close()
