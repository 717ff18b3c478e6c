"""slime's `remote_rm`: one sample in, a bare number out."""

from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request, Response

from assay.integrations._tasks import build_task
from assay_gateway.http.body import read_json
from assay_gateway.http.compat.calls import Desk, as_struct
from assay_gateway.http.replies import json_reply
from assay_gateway.service.service import Service

PATH = "/compat/slime/{grader}"
PATIENCE_S = 110  # slime waits 120 s


@dataclass
class SlimeRequest:
    """One sample. `label` is the reference."""

    response: str
    prompt: str | list[dict[str, Any]] | None = None
    label: Any = None


def add_route(app: FastAPI, service: Service) -> None:
    desk = Desk(service, "slime", PATIENCE_S)

    @app.post(PATH, summary="Give a reward to slime", operation_id="slime")
    async def slime(grader: str, request: Request) -> Response:
        """The query string may hold the grader's options, and `fallback`: the reward to give in place of a 503."""
        call = await desk.read_url(request, grader)
        sample = as_struct(await read_json(request, service.settings), SlimeRequest)
        task = build_task(grader, sample.prompt, sample.label, [sample.response], call.options)
        (reward,) = await desk.rewards(call, [task])
        return json_reply(reward.value)
