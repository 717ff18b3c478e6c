"""Submitting now and collecting later."""

import asyncio

from fastapi import FastAPI, Request, Response

from assay import _json
from assay_gateway.http.body import read_tasks
from assay_gateway.http.replies import json_reply, results_reply
from assay_gateway.jobs import Jobs
from assay_gateway.service.service import Service


def add_routes(app: FastAPI, service: Service, jobs: Jobs) -> None:
    @app.post("/v1/jobs", summary="Submit a job", operation_id="submit_job", status_code=202)
    async def submit(request: Request) -> Response:
        """The body of `/v1/score`. With Redis, the job finishes even if this server is restarted."""
        tasks, deadline_s = await read_tasks(request, service.settings)
        state = await asyncio.to_thread(jobs.submit, tasks, await service.plan(tasks), deadline_s)
        return json_reply(state, 202)

    @app.get("/v1/jobs/{id}", summary="See how far a job is", operation_id="job")
    def state(id: str) -> Response:  # noqa: A002
        return json_reply(jobs.state(id))

    @app.get("/v1/jobs/{id}/results", summary="Collect a job's results", operation_id="job_results")
    def results(id: str) -> Response:  # noqa: A002
        """In the order sent. Unless `status` is `done`, these are only the results so far."""
        state = jobs.state(id)
        return results_reply(jobs.results(state), _json.dumps(state)[1:-1] + b",")

    @app.delete("/v1/jobs/{id}", summary="Cancel or remove a job", operation_id="delete_job")
    def delete(id: str) -> Response:  # noqa: A002
        """A running job is cancelled, and keeps its results so far. Any other is removed."""
        return json_reply(jobs.delete(id))
