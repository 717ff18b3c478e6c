"""Does together what many requests each ask for in one turn of the event loop.

Most trainers send one response per request. Waking a thread or writing a line for each would cost more than its grade,
since every system call also hands the interpreter to another thread.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

_T = TypeVar("_T")


class Gathering(Generic[_T]):
    """Collects items from any thread, and hands them to `handle` together, in the thread of one event loop."""

    def __init__(self, handle: Callable[[list[_T]], None]) -> None:
        self._handle = handle
        self._waiting: deque[_T] = deque()
        self._due = False

    def add(self, loop: asyncio.AbstractEventLoop, item: _T) -> None:
        self._waiting.append(item)
        if not self._due:
            self._due = True
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._flush)

    def _flush(self) -> None:
        self._due = False
        self._handle([self._waiting.popleft() for _ in range(len(self._waiting))])
