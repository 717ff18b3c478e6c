"""Grading on this machine."""

import threading

from assay._settings import Settings
from assay_gateway.pool.backlog import Item
from assay_gateway.pool.protocol import Outcome
from assay_gateway.pool.supervisor import STOPPED, Pool


class Pools:
    """Each lane has a pool, started on first use, so that a slow service never delays a quick one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pools: dict[str, Pool] = {}
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, lane: str, items: list[Item]) -> None:
        with self._lock:
            if not self._closed:
                if lane not in self._pools:
                    self._pools[lane] = Pool(lane, self._settings)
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
