"""Takes many checks through the engine at once, a round of questions at a time."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from itertools import islice
from typing import Any, Generic, TypeVar

from assay._contract import Result
from assay._transport import Transport
from assay_tools.audit.findings import Asking

LARGEST_TEAM = 128
_QUICK_S = 1.0
"""Teams grow while they end this soon: large ones suit math, and small ones let slow tasks show progress."""
_T = TypeVar("_T")


class _Team(Generic[_T]):
    """Checks whose questions travel as one batch."""

    def __init__(self, members: list[tuple[_T, Asking[None]]], transport: Transport) -> None:
        self.owners = [owner for owner, _ in members]
        self._checks = [check for _, check in members]
        self._transport = transport
        self.began = time.monotonic()
        self.waiting: Future[list[Result]] | None = None
        self._ask([None] * len(members))

    def advance(self) -> None:
        if self.waiting and self.waiting.done():
            answers: list[list[Result]] = [[] for _ in self._checks]
            for result in self.waiting.result():
                answers[result.task].append(result)
            self._ask(answers)

    def _ask(self, answers: Iterable[Any]) -> None:
        asking = []
        for check, answer in zip(self._checks, answers, strict=True):
            with suppress(StopIteration):
                asking.append((check, check.send(answer)))
        self._checks = [check for check, _ in asking]
        self.waiting = self._transport.submit([task for _, task in asking]) if asking else None


def run_checks(checks: Iterator[tuple[_T, Asking[None]]], transport: Transport, teams: int) -> Iterator[list[_T]]:
    """Gives back, in order, whatever came with each check once it has ended."""
    working: deque[_Team[_T]] = deque()
    size = 2
    while True:
        while len(working) < teams and (members := list(islice(checks, size))):
            working.append(_Team(members, transport))
        if not working:
            return
        if not working[0].waiting:
            is_quick = time.monotonic() - working[0].began < _QUICK_S
            size = min(LARGEST_TEAM, 2 * size) if is_quick else max(2, size // 2)
            yield working.popleft().owners
            continue
        wait([team.waiting for team in working if team.waiting], return_when=FIRST_COMPLETED)
        for team in working:
            team.advance()
