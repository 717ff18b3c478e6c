"""OpenRLHF's remote reward model."""

import asyncio
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request, Response

from assay._errors import InvalidTaskError
from assay._transport import Unreadable
from assay.integrations._no_grade import accuracy
from assay.integrations._tasks import build_task
from assay_gateway.http.body import read_json
from assay_gateway.http.compat.calls import Call, Desk, as_struct
from assay_gateway.http.compat.queries import response_in
from assay_gateway.http.replies import json_reply
from assay_gateway.service.refusals import MalformedError
from assay_gateway.service.service import Service

PATH = "/compat/openrlhf/{grader}"
PATIENCE_S = 170  # OpenRLHF waits 180 s


@dataclass
class OpenRlhfRequest:
    """Lists of one length. Each query is a prompt followed by its response, and each label a reference."""

    query: list[str]
    prompts: list[str]
    labels: list[Any] | None = None


@dataclass
class OpenRlhfReply:
    """Numbers for one query, lists for several. `scores` is correctness, for dynamic filtering."""

    rewards: float | list[float]
    scores: float | list[float]
    extra_logs: dict[str, float | list[float]]


def add_route(app: FastAPI, service: Service) -> None:
    desk = Desk(service, "openrlhf", PATIENCE_S)

    @app.post(PATH, summary="Give rewards to OpenRLHF", operation_id="openrlhf")
    async def openrlhf(grader: str, request: Request) -> Response:
        """The query string may hold the grader's options, and `fallback`: the reward to give in place of a 503."""
        call = await desk.read_url(request, grader)
        asked = as_struct(await read_json(request, service.settings), OpenRlhfRequest)
        labels = [None] * len(asked.query) if asked.labels is None else asked.labels
        if not len(asked.query) == len(asked.prompts) == len(labels):
            raise MalformedError("`query`, `prompts` and `labels` must be lists of one length.")
        rows = list(zip(asked.query, asked.prompts, labels, strict=True))
        if all(query.startswith(prompt) for query, prompt, _ in rows):
            tasks = _tasks(call, rows)
        else:  # searching for the prompt would hold up the event loop
            tasks = await asyncio.to_thread(_tasks, call, rows)
        rewards = await desk.rewards(call, tasks)
        return json_reply(
            OpenRlhfReply(
                _shaped([each.value for each in rewards]),
                _shaped([accuracy(each.result, each.value) for each in rewards]),
                {
                    f"assay_{outcome}": _shaped([float(each.outcome == outcome) for each in rewards])
                    for outcome in ("invalid_task", "fallback")
                },
            )
        )


def _tasks(call: Call, rows: list[tuple[str, str, Any]]) -> list[Any]:
    tasks = []
    for query, prompt, label in rows:
        try:
            tasks.append(build_task(call.grader, prompt, label, [response_in(query, prompt)], call.options))
        except InvalidTaskError as error:
            tasks.append(Unreadable(str(error), {"grader": call.grader}))
    return tasks


def _shaped(values: list[float]) -> float | list[float]:
    """OpenRLHF sends one query at a time, and wraps whatever comes back in a list of its own."""
    return values[0] if len(values) == 1 else values
