"""The routes."""

import asyncio
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline

from assay import __version__
from assay._settings import Settings
from assay_gateway.engine import Engine
from assay_gateway.http import openapi, run
from assay_gateway.http.body import read_tasks
from assay_gateway.http.guard import Guard
from assay_gateway.http.replies import results_reply, unless_abandoned

_QUICK_TASKS = 256  # validating more would hold up the event loop


def create_app(engine: Engine, settings: Settings) -> FastAPI:
    # The offline flavour serves /docs from its own files, so the page loads no script from elsewhere.
    app: FastAPI = FastAPIOffline(title="Assay", version=__version__, description=openapi.INTRODUCTION, redoc_url=None)
    app.add_middleware(Guard, settings=settings)

    @app.post("/v1/score", summary="Score tasks", operation_id="score")
    async def score(request: Request) -> Response:
        """One result per response, in the order sent. A bad task gets `invalid_task` results, not an HTTP error."""
        tasks = await read_tasks(request, settings)
        submitted = (
            engine.submit(tasks) if len(tasks) <= _QUICK_TASKS else await asyncio.to_thread(engine.submit, tasks)
        )
        return results_reply(await unless_abandoned(submitted, request))

    @app.get("/v1/graders", summary="List the graders", operation_id="graders")
    def graders() -> dict[str, list[dict[str, Any]]]:
        """Each grader with its version, an example task, and JSON Schemas of its reference and options."""
        return {"graders": engine.graders()}

    @app.get("/healthz", summary="Check that the server is up", operation_id="health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    if engine.has_tool("run"):
        app.include_router(run.routes(engine, settings))
    openapi.document(app, engine, settings)
    return app
