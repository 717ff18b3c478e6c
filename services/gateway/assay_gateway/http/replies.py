"""Waiting for results, and writing them."""

import asyncio
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from itertools import chain
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.responses import StreamingResponse

from assay import _json
from assay._contract import Result
from assay_gateway.service.gathering import Gathering
from assay_gateway.service.refusals import RETRY_AFTER_S, BusyError, RefusalError, UnavailableError

JSON = "application/json"
JSON_LINES = "application/x-ndjson"
_PIECE_BYTES = 2**20
_CALLER_LEFT = 499
_WATCH_AFTER_S = 0.2
"""Watching for a disconnection takes a task, which costs more than a quick response's whole grade."""


def _wake(events: list[asyncio.Event]) -> None:
    for event in events:
        event.set()


_ended = Gathering(_wake)


async def unless_abandoned(submitted: Future[list[Result]], request: Request) -> list[Result]:
    """Wait for the results. If the caller disconnects first, cancel its work."""
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()
    watchers: list[asyncio.Future[Any]] = []

    def watch() -> None:
        watchers.append(asyncio.ensure_future(request.receive()))  # after the body, only a disconnection can follow
        watchers[0].add_done_callback(lambda _: ended.set())

    if not submitted.done():
        timer = loop.call_later(_WATCH_AFTER_S, watch)
        submitted.add_done_callback(lambda _: _ended.add(loop, ended))
        try:
            await ended.wait()
        finally:
            timer.cancel()
            submitted.cancel()
            for watcher in watchers:
                watcher.cancel()
    if submitted.cancelled():
        raise HTTPException(_CALLER_LEFT, "The caller left.")
    return submitted.result()


def json_reply(body: Any, status: int = 200) -> Response:
    return Response(_json.dumps(body), status, media_type=JSON)


def refusal_reply(refusal: RefusalError) -> Response:
    reply = json_reply({"detail": str(refusal)}, refusal.http_status)
    if isinstance(refusal, BusyError | UnavailableError):
        reply.headers["Retry-After"] = str(RETRY_AFTER_S)
    return reply


def results_reply(results: Iterable[bytes], other_fields: bytes = b"") -> Response:
    """Reply with `{..., "results": [...]}`, from results that are already JSON. A large reply is streamed."""
    pieces = _joined(results, other_fields)
    first = next(pieces)
    if len(first) < _PIECE_BYTES:
        return Response(first, media_type=JSON)
    return StreamingResponse(chain([first], pieces), media_type=JSON)


def _joined(results: Iterable[bytes], other_fields: bytes) -> Iterator[bytes]:
    """Write the reply in pieces. Metadata is repeated on every result, so it can be far larger than its request."""
    piece = bytearray(b'{%b"results":[' % other_fields)
    for index, result in enumerate(results):
        piece += b"," + result if index else result
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece + b"]}")
