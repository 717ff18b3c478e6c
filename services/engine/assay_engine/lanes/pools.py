"""Grading on this machine."""

import threading
from typing import Protocol

from assay._settings import Settings
from assay_engine.lanes.protocol import Outcome
from assay_engine.lanes.supervisor import STOPPED, Pool
from assay_engine.registry.graders import MODEL_SERVICE
from assay_engine.work.backlog import Item


class _Lane(Protocol):
    retries: int

    def submit(self, items: list[Item]) -> None: ...

    def close(self) -> None: ...


class Pools:
    """Each lane has a pool, started on first use, so that a slow service never delays a quick one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pools: dict[str, _Lane] = {}
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, lane: str, items: list[Item]) -> None:
        with self._lock:
            if not self._closed:
                if lane not in self._pools:
                    self._pools[lane] = self._open(lane)
                self._pools[lane].submit(items)
                return
        for item in items:
            item.settle(Outcome("error", STOPPED))

    def generation(self, service: str) -> str | None:
        return "local"

    @property
    def retries(self) -> int:
        return sum(pool.retries for pool in list(self._pools.values()))

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for pool in self._pools.values():
            pool.close()

    def _open(self, lane: str) -> _Lane:
        if lane != MODEL_SERVICE:
            return Pool(lane, self._settings)
        from assay_engine.lanes.model_lane import ModelLane  # only those who ask models pay for the import

        return ModelLane(self._settings)
