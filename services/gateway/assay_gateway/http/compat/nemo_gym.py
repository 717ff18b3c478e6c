"""The `/verify` of a NeMo Gym resources server. Prompts and responses are in the form of OpenAI's Responses API."""

from dataclasses import dataclass, field
from typing import Any

from fastapi import FastAPI, Request, Response

from assay.integrations._tasks import build_task, with_thinking
from assay_gateway.http.body import as_struct, read_json
from assay_gateway.http.compat.calls import NO_GRADER, GraderName, Reward, TrainerScorer
from assay_gateway.http.openapi import ApiDocs
from assay_gateway.http.replies import json_reply
from assay_gateway.service.service import Service

_EXAMPLE = {
    "responses_create_params": {"input": "What is 1 + 1? "},
    "response": {"output": [{"type": "message", "role": "assistant", "content": [{"text": "The answer is 2."}]}]},
    "expected_answer": "2",
}


@dataclass
class GymPart:
    text: str | None = None


@dataclass
class GymItem:
    """A message, a piece of reasoning, or a tool's call or output."""

    type: str | None = None
    role: str | None = None
    content: str | list[GymPart] | None = None
    summary: list[GymPart] | None = None


@dataclass
class GymParameters:
    input: str | list[GymItem] = ""


@dataclass
class GymUsage:
    output_tokens: int | None = None


@dataclass
class GymResponse:
    output: list[GymItem]
    usage: GymUsage | None = None
    incomplete_details: dict[str, Any] | None = None


@dataclass
class GymRequest:
    """One rollout. The reference is the first present of `reference`, `expected_answer` and `verifier_metadata`."""

    response: GymResponse
    responses_create_params: GymParameters = field(default_factory=GymParameters)
    reference: Any = None
    expected_answer: Any = None
    verifier_metadata: Any = None


def add_route(app: FastAPI, docs: ApiDocs, service: Service) -> None:
    scorer = TrainerScorer(service, "nemo-gym", None, can_mask=True)

    @app.post(
        "/compat/nemo-gym/{grader}/verify",
        summary="Verify a rollout for NeMo Gym",
        operation_id="nemo_gym",
        **docs.describe(takes=GymRequest, gives=dict, examples={"math": _EXAMPLE}, not_found=NO_GRADER),
    )
    async def verify(grader: GraderName, request: Request) -> Response:
        """The request again, with `reward`, and with `mask_sample` set if there is no grade."""
        call = await scorer.read_url(request, grader)
        body = await read_json(request, service.settings)
        asked = as_struct(body, GymRequest)
        prompt, response = _prompt(asked.responses_create_params), _response(asked.response, call.options)
        task = build_task(grader, prompt, _label(asked), [response], call.options, body)
        (reward,) = await scorer.rewards(call, [task])
        return json_reply(body | _verdict(reward, body))


def _text(content: str | list[GymPart] | None) -> str:
    return content if isinstance(content, str) else "".join(part.text or "" for part in content or ())


def _prompt(parameters: GymParameters) -> str | list[dict[str, str]]:
    if isinstance(parameters.input, str):
        return parameters.input
    return [{"role": item.role, "content": _text(item.content)} for item in parameters.input if item.role]


def _response(response: GymResponse, options: dict[str, Any]) -> dict[str, Any]:
    thinking = answer = ""
    for item in response.output:
        if item.type == "reasoning":
            thinking, answer = _text(item.summary) or _text(item.content), ""
        elif item.role == "assistant":
            answer = _text(item.content)
    return {
        "text": with_thinking(thinking, answer, options),
        "tokens": response.usage.output_tokens if response.usage else None,
        "truncated": (response.incomplete_details or {}).get("reason") == "max_output_tokens",
    }


def _label(asked: GymRequest) -> Any:
    metadata = asked.verifier_metadata
    tests = metadata.get("unit_tests", metadata) if isinstance(metadata, dict) else metadata
    return next((each for each in (asked.reference, asked.expected_answer, tests) if each is not None), None)


def _verdict(reward: Reward, body: dict[str, Any]) -> dict[str, Any]:
    result, masked = reward.result, reward.outcome in ("masked", "invalid_task")
    fields: dict[str, Any] = {"reward": reward.value, "mask_sample": masked}
    if result.components:
        fields["reward_components"] = result.components
    if reward.outcome != "graded":
        fields |= {"failure_kind": f"assay:{result.status}", "failure_reason": result.feedback}
    if masked:  # where NeMo RL looked for the flag before it had a field of its own
        earlier = body.get("instance_config")
        fields["instance_config"] = (earlier if isinstance(earlier, dict) else {}) | {"mask_sample": True}
    if reward.outcome == "masked":  # Gym sets such rollouts aside, to be collected again
        fields["_ng_failure_class"] = "judge_failed"
    return fields
