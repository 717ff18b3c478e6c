"""Responses that wait for a worker."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Protocol

from assay_engine.lanes.protocol import Outcome, Problem

CHUNK_BYTES = 4 * 2**20
"""A chunk takes no more tasks once it holds this much text."""
SIBLING_SEARCH_LINES = 256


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

    @property
    def open(self) -> bool:
        return not self.settled and self.receiver.wanted

    def settle(self, outcome: Outcome) -> None:
        if not self.settled:
            self.settled = True
            self.receiver.receive(self.ticket, outcome)


class Backlog:
    """A line per call, served in turn, so that a small call does not wait behind a huge one."""

    def __init__(self) -> None:
        self._lines: deque[deque[Item]] = deque()
        self.size = 0

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(self._lines)

    def add(self, items: list[Item]) -> None:
        last = self._lines[-1] if self._lines else None
        if last and last[-1].receiver is items[0].receiver:  # a recipe's later parts come one by one
            last.extend(items)
        else:
            self._lines.append(deque(items))
        self.size += len(items)

    def put_back(self, items: Iterable[Item]) -> None:
        if line := deque(item for item in items if not item.settled):
            self._lines.appendleft(line)
            self.size += len(line)

    def take(self, count: int, most: float = math.inf) -> list[Item]:
        """About `count` items: up to `most`, a task's responses stay together, so that shared work is done once."""
        chunk: list[Item] = []
        problems: set[Problem] = set()
        size = 0
        receiver, wanted, problem = None, False, None
        while self._lines:
            line = self._lines[0]
            while line:
                item = line[0]
                full = len(chunk) >= count or size > CHUNK_BYTES
                if len(chunk) >= most or (full and item.problem is not problem):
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
                        size += 0 if problem in problems else len(problem.content) + len(problem.prompt)
                        problems.add(problem)
                    size += len(item.response)
                    chunk.append(item)
            self._lines.popleft()
        return chunk

    def take_siblings(self, chunk: list[Item], most: int) -> list[Item]:
        """Responses to the chunk's tasks that came in calls of their own, as most trainers send them."""
        problems = {item.problem for item in chunk}
        siblings: list[Item] = []
        for line in islice(self._lines, SIBLING_SEARCH_LINES):
            if len(line) == 1 and len(siblings) < most and line[0].problem in problems:
                siblings.append(line.pop())
        self.size -= len(siblings)
        return [item for item in siblings if item.open]

    def settle(self, outcome: Outcome, matches: Callable[[Item], bool] = lambda item: True) -> None:
        """Give one outcome to every waiting item that matches."""
        for line in self._lines:
            for item in filter(matches, line):
                item.settle(outcome)
        self.prune()

    def prune(self) -> None:
        lines = (deque(item for item in line if item.open) for line in self._lines)
        self._lines = deque(filter(None, lines))
        self.size = sum(map(len, self._lines))
