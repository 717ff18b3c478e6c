"""Waiting for results, and writing them."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future
from itertools import chain
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.responses import StreamingResponse

from assay import _json
from assay._contract import Result

JSON = "application/json"
_PIECE_BYTES = 2**20
_CALLER_LEFT = 499


async def unless_abandoned(submitted: Future[list[Result]], request: Request) -> list[Result]:
    """A caller that disconnects cancels its work."""
    scored = asyncio.wrap_future(submitted)
    hung_up = asyncio.ensure_future(request.receive())  # once the body is read, only a disconnection can follow
    either: list[asyncio.Future[Any]] = [scored, hung_up]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not scored.done():
            raise HTTPException(_CALLER_LEFT, "The caller left.")
        return scored.result()
    finally:
        hung_up.cancel()
        scored.cancel()


def json_reply(body: Any, status: int = 200) -> Response:
    return Response(_json.dumps(body), status, media_type=JSON)


def results_reply(results: list[Result]) -> Response:
    pieces = _encode(results)
    first = next(pieces)
    if len(first) < _PIECE_BYTES:
        return Response(first, media_type=JSON)
    return StreamingResponse(chain([first], pieces), media_type=JSON)


def _encode(results: list[Result]) -> Iterator[bytes]:
    """In pieces: metadata is repeated on every result, so a reply can be far larger than its request."""
    piece = bytearray(b'{"results":[')
    for index, result in enumerate(results):
        piece += b"," + _json.dumps(result) if index else _json.dumps(result)
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece + b"]}")
