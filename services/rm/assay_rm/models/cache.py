"""Asks each question once: callers share a request that is under way, and what was read from it is kept."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar, cast

_T = TypeVar("_T")
_ENTRY_OVERHEAD_BYTES = 400


@dataclass(slots=True)
class _Shared:
    task: asyncio.Task[Any]
    callers: int = 0


class ReplyCache:
    def __init__(self, size_mb: int) -> None:
        self._room = size_mb * 2**20
        self._kept: OrderedDict[bytes, tuple[Any, int]] = OrderedDict()
        self._under_way: dict[bytes, _Shared] = {}

    async def get(self, key: bytes, ask: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
        """A failure is never kept. The request is cancelled when its last caller is."""
        if key in self._kept:
            self._kept.move_to_end(key)
            return cast(_T, self._kept[key][0])
        if (shared := self._under_way.get(key)) is None:
            shared = self._under_way[key] = _Shared(asyncio.create_task(self._fill(key, ask)))
        shared.callers += 1
        try:
            return cast(_T, await asyncio.shield(shared.task))
        finally:
            shared.callers -= 1
            if not shared.callers:
                del self._under_way[key]
                shared.task.cancel()

    async def _fill(self, key: bytes, ask: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
        value = await ask()
        size = len(repr(value)) + _ENTRY_OVERHEAD_BYTES
        self._kept[key] = value, size
        self._room -= size
        while self._room < 0:
            self._room += self._kept.popitem(last=False)[1][1]
        return value
