"""The seam between the engine and wherever grading happens: `pool.Pools` here, or `cluster` behind a queue."""

from collections.abc import Iterable
from typing import Protocol

from assay_engine.lanes import Item


class Dispatcher(Protocol):
    def submit(self, lane: str, items: list[Item]) -> None:
        """Settle each item once, from any thread, unless its receiver stops wanting it."""

    def generation(self, service: str) -> str | None:
        """Changes when the service's results may, as on an upgrade. None when that is not known."""

    @property
    def retries(self) -> int:
        """Responses that were started again because a worker was lost."""

    def close(self) -> None: ...


def dispatch(dispatcher: Dispatcher, items: Iterable[Item]) -> None:
    lanes: dict[str, list[Item]] = {}
    for item in items:
        lanes.setdefault(item.problem.grader.lane, []).append(item)
    for lane, its_items in lanes.items():
        dispatcher.submit(lane, its_items)
