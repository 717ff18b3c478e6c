"""Submitting now and collecting later."""

import asyncio
from dataclasses import dataclass

from fastapi import FastAPI, Request, Response

from assay import _json
from assay._contract import Result
from assay_gateway.http.body import ScoreRequest, read_tasks
from assay_gateway.http.openapi import ApiDocs
from assay_gateway.http.replies import json_reply, results_reply
from assay_gateway.jobs import Jobs, JobState
from assay_gateway.service.service import Service

_NO_JOB = "No such job."


@dataclass
class JobResults(JobState):
    """A job's state, and its results so far."""

    results: list[Result]


def add_routes(app: FastAPI, docs: ApiDocs, service: Service, jobs: Jobs) -> None:
    @app.post(
        "/v1/jobs",
        summary="Submit a job",
        operation_id="submit_job",
        **docs.describe(takes=ScoreRequest, gives=JobState, status=202),
    )
    async def submit(request: Request) -> Response:
        """The body of `/v1/score`. With Redis, the job finishes even if this server is restarted."""
        tasks, deadline_s = await read_tasks(request, service.settings)
        batch = await service.plan(tasks)
        state = await asyncio.to_thread(jobs.submit, tasks, batch, deadline_s)
        return json_reply(state, 202)

    @app.get(
        "/v1/jobs/{id}",
        summary="See how far a job is",
        operation_id="job",
        **docs.describe(gives=JobState, not_found=_NO_JOB),
    )
    def state(id: str) -> Response:  # noqa: A002
        return json_reply(jobs.state(id))

    @app.get(
        "/v1/jobs/{id}/results",
        summary="Collect a job's results",
        operation_id="job_results",
        **docs.describe(gives=JobResults, not_found=_NO_JOB),
    )
    def results(id: str) -> Response:  # noqa: A002
        """In the order sent. Unless `status` is `done`, these are only the results so far."""
        state = jobs.state(id)
        fields = _json.dumps(state).removeprefix(b"{").removesuffix(b"}")
        return results_reply(jobs.results(state), fields + b",")

    @app.delete(
        "/v1/jobs/{id}",
        summary="Cancel or remove a job",
        operation_id="delete_job",
        **docs.describe(gives=JobState, not_found=_NO_JOB),
    )
    def delete(id: str) -> Response:  # noqa: A002
        """A running job is cancelled, and keeps its results so far. Any other is removed."""
        return json_reply(jobs.delete(id))
