"""The seam between the engine and wherever grading happens: the local `lanes`, or the `queue`."""

from collections.abc import Iterable
from typing import Protocol

from assay_engine.work.items import Item


class Dispatcher(Protocol):
    """Has items graded."""

    def submit(self, pool: str, items: list[Item]) -> None:
        """Settle each of one pool's items once, from any thread, unless its receiver stops wanting it."""

    def generation(self, service: str) -> str | None:
        """A mark that changes when the service's results may, as on an upgrade. None when that is not known."""

    @property
    def retries(self) -> int:
        """How many responses were started again because a worker was lost."""

    def close(self) -> None:
        """Stop, and settle what is left as `error`."""


def dispatch(dispatcher: Dispatcher, items: Iterable[Item]) -> None:
    """Submit items to their graders' pools."""
    by_pool: dict[str, list[Item]] = {}
    for item in items:
        by_pool.setdefault(item.problem.grader.pool, []).append(item)
    for pool, its_items in by_pool.items():
        dispatcher.submit(pool, its_items)
