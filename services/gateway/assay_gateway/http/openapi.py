"""What /docs shows. Routes read their own bodies, to enforce limits early, so their schemas are attached here."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import msgspec
from fastapi import FastAPI

from assay._contract import Result, Task
from assay_gateway.http.compat import nemo_gym, openrlhf, slime
from assay_gateway.http.guard import OPEN_PATHS
from assay_gateway.http.replies import JSON, JSON_LINES
from assay_gateway.http.run import FusionRequest
from assay_gateway.jobs import JobState
from assay_gateway.service.service import Service
from assay_gateway.service.tools import RunReply, RunRequest

INTRODUCTION = "Turns a language model's responses into rewards. Only a result whose `status` is `graded` has one."
_REFUSALS = {
    "401": "The API key is missing or wrong.",
    "403": "The request came from another site's page.",
    "503": "Something that this needs is down.",
}
_BODY_REFUSALS = {
    "413": "The body is too large, or holds too many tasks or responses.",
    "415": "The body is not sent as JSON.",
    "422": "The body is malformed, or nests too deeply.",
    "429": "The backlog is full. Try again after `Retry-After` seconds.",
}


@dataclass
class ScoreRequest:
    """A batch of tasks. What is unfinished after `deadline_s` is `error`."""

    tasks: list[Task]
    deadline_s: Annotated[float, msgspec.Meta(gt=0)] | None = None


@dataclass
class ScoreReply:
    """One result per response."""

    results: list[Result]


@dataclass
class JobResults(JobState):
    """A job's state, and its results so far."""

    results: list[Result]


@dataclass
class Refusal:
    """Why the request as a whole was refused."""

    detail: str


class _Operation(NamedTuple):
    method: str
    path: str
    gives: type
    takes: type | None = None
    examples: dict[str, Any] | None = None
    media_type: str = JSON


def document(app: FastAPI, service: Service) -> None:
    generate = app.openapi

    def complete() -> dict[str, Any]:
        if app.openapi_schema is not None:
            return app.openapi_schema
        spec = generate()
        for operation in _operations(service.engine.graders()):
            if operation.path in spec["paths"]:
                _attach(spec, operation)
        if service.settings.api_key:
            schemes = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}
            spec["components"]["securitySchemes"] = schemes
            spec["security"] = [{scheme: []} for scheme in schemes]
            for path in OPEN_PATHS & spec["paths"].keys():
                spec["paths"][path]["get"]["security"] = []
        return spec

    app.openapi = complete  # type: ignore[method-assign]


def _operations(graders: list[dict[str, Any]]) -> list[_Operation]:
    batches = {each["name"]: {"tasks": [each["example"]]} for each in graders if each["example"]}
    program = {"python": {"language": "python", "code": "print(int(input()) ** 2)", "stdin": "12"}}
    prompt, answer = "What is 1 + 1? ", "The answer is 2."
    query = {"query": [prompt + answer], "prompts": [prompt], "labels": ["2"]}
    sample = {"prompt": prompt, "response": answer, "label": "2"}
    rollout = {
        "responses_create_params": {"input": prompt},
        "response": {"output": [{"type": "message", "role": "assistant", "content": [{"text": answer}]}]},
        "expected_answer": "2",
    }
    return [
        _Operation("post", "/v1/score", ScoreReply, ScoreRequest, batches),
        _Operation("post", "/v1/score/stream", Result, ScoreRequest, batches, JSON_LINES),
        _Operation("post", "/v1/jobs", JobState, ScoreRequest, batches),
        _Operation("get", "/v1/jobs/{id}", JobState),
        _Operation("delete", "/v1/jobs/{id}", JobState),
        _Operation("get", "/v1/jobs/{id}/results", JobResults),
        _Operation("post", "/v1/run", RunReply, RunRequest, program),
        _Operation("post", "/run_code", dict, FusionRequest, program),
        _Operation("post", openrlhf.PATH, openrlhf.OpenRlhfReply, openrlhf.OpenRlhfRequest, {"math": query}),
        _Operation("post", slime.PATH, float, slime.SlimeRequest, {"math": sample}),
        _Operation("post", nemo_gym.PATH, dict, nemo_gym.GymRequest, {"math": rollout}),
    ]


def _attach(spec: dict[str, Any], operation: _Operation) -> None:
    (request, reply, refusal), schemas = msgspec.json.schema_components(
        [operation.takes, operation.gives, Refusal], ref_template="#/components/schemas/{name}"
    )
    spec.setdefault("components", {}).setdefault("schemas", {}).update(schemas)
    entry = spec["paths"][operation.path][operation.method]
    entry["responses"][min(entry["responses"])]["content"] = {operation.media_type: {"schema": reply}}
    if operation.takes:
        shown = {name: {"value": example} for name, example in (operation.examples or {}).items()}
        entry["requestBody"] = {"required": True, "content": {JSON: {"schema": request, "examples": shown}}}
    refusals = _REFUSALS | (_BODY_REFUSALS if operation.takes else {"404": "No such job."})
    if "{grader}" in operation.path:
        refusals["404"] = "No such grader."
        entry["parameters"][0]["example"] = "math"
    for status, description in refusals.items():
        entry["responses"][status] = {"description": description, "content": {JSON: {"schema": refusal}}}
