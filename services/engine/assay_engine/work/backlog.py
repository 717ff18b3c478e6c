"""Responses that wait for a worker."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from assay_engine.work.items import Item, Outcome
from assay_engine.work.problems import Problem, size_of

CHUNK_BYTES = 4 * 2**20
"""A chunk takes no more tasks once it holds this much text."""
SIBLING_SEARCH_LINES = 256


class Backlog:
    """A line per call, served in turn, so that a small call does not wait behind a huge one."""

    def __init__(self) -> None:
        self._lines: deque[deque[Item]] = deque()
        self.size = 0

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(self._lines)

    def add(self, items: list[Item]) -> None:
        """Put one call's items at the back."""
        last = self._lines[-1] if self._lines else None
        if last and last[-1].receiver is items[0].receiver:  # a recipe's later parts come one by one
            last.extend(items)
        else:
            self._lines.append(deque(items))
        self.size += len(items)

    def put_back(self, items: Iterable[Item]) -> None:
        """Put items that a worker did not finish at the front."""
        if line := deque(item for item in items if not item.settled):
            self._lines.appendleft(line)
            self.size += len(line)

    def take(self, count: int, most: float = math.inf) -> list[Item]:
        """Take about `count` items. Up to `most`, a task's responses stay together, to do their shared work once."""
        chunk: list[Item] = []
        problems: set[Problem] = set()
        size = 0
        receiver = None
        wanted = False
        problem = None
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
                    receiver = item.receiver
                    wanted = receiver.wanted
                if wanted and not item.settled:
                    if item.problem is not problem:
                        problem = item.problem
                        size += 0 if problem in problems else problem.size
                        problems.add(problem)
                    size += size_of(item.response)
                    chunk.append(item)
            self._lines.popleft()
        return chunk

    def take_siblings(self, chunk: list[Item], most: int) -> list[Item]:
        """Take responses to the chunk's tasks that came in calls of their own, as most trainers send them."""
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
        """Forget the items that need no grading any more."""
        lines = (deque(item for item in line if item.open) for line in self._lines)
        self._lines = deque(filter(None, lines))
        self.size = sum(map(len, self._lines))
