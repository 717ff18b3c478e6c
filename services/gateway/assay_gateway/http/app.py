"""The routes."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from fastapi_offline import FastAPIOffline

from assay import __version__, _json
from assay._contract import Result
from assay._settings import Settings
from assay._transport import Transport
from assay_gateway.http import openapi
from assay_gateway.http.body import read_tasks
from assay_gateway.http.guard import Guard

JSON = "application/json"
_PIECE_BYTES = 2**20
_QUICK_TASKS = 256  # validating more would hold up the event loop
_CALLER_LEFT = 499


def create_app(engine: Transport, settings: Settings) -> FastAPI:
    # The offline flavour serves /docs from its own files, so the page loads no script from elsewhere.
    app: FastAPI = FastAPIOffline(title="Assay", version=__version__, description=openapi.INTRODUCTION, redoc_url=None)
    app.add_middleware(Guard, settings=settings)

    @app.post("/v1/score", summary="Score tasks", operation_id="score")
    async def score(request: Request) -> Response:
        """One result per response, in the order sent. A bad task gets `invalid_task` results, not an HTTP error."""
        results = await _score_unless_abandoned(engine, await read_tasks(request, settings), request)
        if results is None:
            return Response(status_code=_CALLER_LEFT)
        pieces = _encode(results)
        first = next(pieces)
        if len(first) < _PIECE_BYTES:
            return Response(first, media_type=JSON)
        return StreamingResponse(chain([first], pieces), media_type=JSON)

    @app.get("/v1/graders", summary="List the graders", operation_id="graders")
    def graders() -> dict[str, list[dict[str, Any]]]:
        """Each grader with its version, an example task, and JSON Schemas of its reference and options."""
        return {"graders": engine.graders()}

    @app.get("/healthz", summary="Check that the server is up", operation_id="health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    openapi.document(app, engine, settings)
    return app


async def _score_unless_abandoned(engine: Transport, tasks: Sequence[Any], request: Request) -> list[Result] | None:
    submitted = engine.submit(tasks) if len(tasks) <= _QUICK_TASKS else await asyncio.to_thread(engine.submit, tasks)
    scored = asyncio.wrap_future(submitted)
    hung_up = asyncio.ensure_future(request.receive())  # once the body is read, only a disconnection can follow
    either: list[asyncio.Future[Any]] = [scored, hung_up]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return scored.result() if scored.done() else None
    finally:
        hung_up.cancel()
        scored.cancel()


def _encode(results: list[Result]) -> Iterator[bytes]:
    """In pieces: metadata is repeated on every result, so a reply can be far larger than its request."""
    piece = bytearray(b'{"results":[')
    for index, result in enumerate(results):
        piece += b"," + _json.dumps(result) if index else _json.dumps(result)
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece + b"]}")
