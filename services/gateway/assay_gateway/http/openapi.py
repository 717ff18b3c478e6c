"""What /docs shows. Routes read their own bodies, to enforce limits early, so their schemas are attached here."""

from dataclasses import dataclass
from typing import Any

import msgspec
from fastapi import FastAPI

from assay._contract import Result, Task
from assay._settings import Settings
from assay._transport import Transport
from assay_gateway.http.guard import OPEN_PATHS
from assay_gateway.http.run import FusionRequest, RunReply, RunRequest

INTRODUCTION = "Turns a language model's responses into rewards. Only a result whose `status` is `graded` has one."
_REFUSALS = {
    "401": "The API key is missing or wrong.",
    "403": "The request came from another site's page.",
    "413": "The body is too large, or holds too many tasks or responses.",
    "415": "The body is not sent as JSON.",
    "422": "The body is malformed, or nests too deeply.",
}


@dataclass
class ScoreRequest:
    """A batch of tasks."""

    tasks: list[Task]


@dataclass
class ScoreReply:
    """One result per response."""

    results: list[Result]


@dataclass
class Refusal:
    """Why the request as a whole was refused."""

    detail: str


def document(app: FastAPI, engine: Transport, settings: Settings) -> None:
    generate = app.openapi

    def complete() -> dict[str, Any]:
        if app.openapi_schema is not None:
            return app.openapi_schema
        spec = generate()
        examples = {each["name"]: {"tasks": [each["example"]]} for each in engine.graders() if each["example"]}
        _attach(spec, "/v1/score", ScoreRequest, ScoreReply, examples)
        if "/v1/run" in spec["paths"]:
            program = {"python": {"language": "python", "code": "print(int(input()) ** 2)", "stdin": "12"}}
            _attach(spec, "/v1/run", RunRequest, RunReply, program)
            _attach(spec, "/run_code", FusionRequest, dict, program)
            spec["paths"]["/v1/run"]["post"]["responses"]["503"] = {"description": "No jail or toolchain can run it."}
        if settings.api_key:
            schemes = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}
            spec["components"]["securitySchemes"] = schemes
            spec["security"] = [{scheme: []} for scheme in schemes]
            for path in OPEN_PATHS & spec["paths"].keys():
                spec["paths"][path]["get"]["security"] = []
        return spec

    app.openapi = complete  # type: ignore[method-assign]


def _attach(spec: dict[str, Any], path: str, takes: type, gives: type, examples: dict[str, Any]) -> None:
    (request, reply, refusal), schemas = msgspec.json.schema_components(
        [takes, gives, Refusal], ref_template="#/components/schemas/{name}"
    )
    spec.setdefault("components", {}).setdefault("schemas", {}).update(schemas)
    operation = spec["paths"][path]["post"]
    shown = {name: {"value": example} for name, example in examples.items()}
    operation["requestBody"] = {
        "required": True,
        "content": {"application/json": {"schema": request, "examples": shown}},
    }
    operation["responses"]["200"]["content"] = {"application/json": {"schema": reply}}
    for status, description in _REFUSALS.items():
        operation["responses"][status] = {
            "description": description,
            "content": {"application/json": {"schema": refusal}},
        }
