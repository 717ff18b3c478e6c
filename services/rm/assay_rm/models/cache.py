"""Asks each question once: callers share a request that is under way, and what was read from it is kept."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from cachetools import LRUCache

_T = TypeVar("_T")
_ENTRY_OVERHEAD_BYTES = 400


@dataclass(slots=True)
class _Shared:
    task: asyncio.Task[Any]
    callers: int = 0


class ReplyCache:
    def __init__(self, size_mb: int) -> None:
        self._kept: LRUCache[bytes, Any] = LRUCache(size_mb * 2**20, _size_in_cache)
        self._under_way: dict[bytes, _Shared] = {}

    async def get(self, key: bytes, ask: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
        """Give the answer that is kept, or wait for one. The request is cancelled when its last caller is."""
        if key in self._kept:
            return cast(_T, self._kept[key])
        if key not in self._under_way:
            self._under_way[key] = _Shared(asyncio.create_task(self._fill(key, ask)))
        shared = self._under_way[key]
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
        if _size_in_cache(value) <= self._kept.maxsize:
            self._kept[key] = value
        return value


def _size_in_cache(value: Any) -> int:
    return len(repr(value)) + _ENTRY_OVERHEAD_BYTES
