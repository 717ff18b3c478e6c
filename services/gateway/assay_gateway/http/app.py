"""Assembles the routes."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp

from assay import __version__
from assay_gateway.http import compat, openapi, run, score
from assay_gateway.http import jobs as job_routes
from assay_gateway.http.guard import Guard
from assay_gateway.http.observer import Observer
from assay_gateway.http.replies import json_reply, refusal_reply
from assay_gateway.http.shortcut import Shortcut
from assay_gateway.jobs import Jobs
from assay_gateway.service.refusals import RefusalError
from assay_gateway.service.service import Service
from assay_gateway.service.tools import RUN


def create_app(service: Service, jobs: Jobs) -> ASGIApp:
    # The offline flavour serves /docs from its own files, so the page loads no script from elsewhere.
    app: FastAPI = FastAPIOffline(title="Assay", version=__version__, description=openapi.INTRODUCTION, redoc_url=None)
    score.add_routes(app, service)
    job_routes.add_routes(app, service, jobs)
    compat.add_routes(app, service)
    if RUN in service.engine.tools:
        run.add_routes(app, service)

    @app.get("/v1/graders", summary="List the graders", operation_id="graders")
    def graders() -> dict[str, list[dict[str, Any]]]:
        """Each grader with its version, an example task, and JSON Schemas of its reference and options."""
        return {"graders": service.engine.graders()}

    @app.get("/healthz", summary="Check that the server is up", operation_id="health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    not_ready: dict[int | str, dict[str, Any]] = {503: {"description": "Not ready; `detail` says why."}}

    @app.get("/readyz", summary="Check that the server can grade", operation_id="ready", responses=not_ready)
    async def ready() -> Response:
        """Behind a queue, that takes Redis and a live worker; `workers` counts each service's."""
        problem, workers = service.readiness()
        body = {"status": "not ready" if problem else "ok", "detail": problem, "workers": workers}
        return json_reply({name: value for name, value in body.items() if value}, 503 if problem else 200)

    @app.get("/metrics", summary="Prometheus metrics", operation_id="metrics", response_class=Response)
    async def metrics() -> Response:
        return Response(service.metrics.page(), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(RefusalError)
    async def refuse(request: Request, refusal: RefusalError) -> Response:
        return refusal_reply(refusal)

    openapi.document(app, service)
    return Observer(Guard(Shortcut(app), service.settings), service.metrics)
