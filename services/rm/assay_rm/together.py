"""Waits for several requests at once."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

_Result = TypeVar("_Result")


async def together(work: Iterable[Awaitable[_Result]]) -> list[_Result]:
    """Wait for all, and give their results in order. The first failure ends the rest."""
    tasks = list(map(asyncio.ensure_future, work))
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
