"""Responses that wait for a worker."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from assay_gateway.pool.protocol import Outcome, Problem

CHUNK_BYTES = 4 * 2**20
"""A chunk takes no more tasks once it holds this much text."""


class Receiver(Protocol):
    @property
    def wanted(self) -> bool: ...

    def receive(self, ticket: Any, outcome: Outcome) -> None: ...


@dataclass(slots=True, eq=False)
class Item:
    problem: Problem
    response: str
    receiver: Receiver
    ticket: Any
    settled: bool = False
    failed_attempts: int = 0

    def settle(self, outcome: Outcome) -> None:
        if not self.settled:
            self.settled = True
            self.receiver.receive(self.ticket, outcome)


class Backlog:
    """A line per call, served in turn, so that a small call does not wait behind a huge one."""

    def __init__(self) -> None:
        self._lines: deque[deque[Item]] = deque()
        self.size = 0

    def add(self, items: list[Item]) -> None:
        self._lines.append(deque(items))
        self.size += len(items)

    def put_back(self, items: Iterable[Item]) -> None:
        if line := deque(item for item in items if not item.settled):
            self._lines.appendleft(line)
            self.size += len(line)

    def take(self, count: int) -> list[Item]:
        """About `count` items: a task's responses stay together, so that their shared work is done once."""
        chunk: list[Item] = []
        size = 0
        receiver, wanted, problem = None, False, None
        while self._lines:
            line = self._lines[0]
            while line:
                item = line[0]
                if item.problem is not problem and (len(chunk) >= count or size > CHUNK_BYTES):
                    if chunk[-1].receiver is item.receiver:
                        self._lines.rotate(-1)
                    return chunk
                line.popleft()
                self.size -= 1
                if item.receiver is not receiver:
                    receiver, wanted = item.receiver, item.receiver.wanted
                if wanted and not item.settled:
                    if item.problem is not problem:
                        problem = item.problem
                        size += len(problem.content) + len(problem.prompt)
                    size += len(item.response)
                    chunk.append(item)
            self._lines.popleft()
        return chunk

    def settle(self, outcome: Outcome, matches: Callable[[Item], bool] = lambda item: True) -> None:
        """Give one outcome to every waiting item that matches."""
        for line in self._lines:
            for item in filter(matches, line):
                item.settle(outcome)
        lines = (deque(item for item in line if not item.settled) for line in self._lines)
        self._lines = deque(filter(None, lines))
        self.size = sum(map(len, self._lines))
