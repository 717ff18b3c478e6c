"""Running a program as a tool, in our own protocol and in SandboxFusion's."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from fastapi import FastAPI, HTTPException, Request, Response

from assay._contract import Result
from assay._settings import Settings
from assay_gateway.http.body import read_json
from assay_gateway.http.replies import json_reply, unless_abandoned
from assay_gateway.service.service import Service
from assay_gateway.service.tools import RUN, RunRequest, about_request, run_reply

_Body = TypeVar("_Body")


@dataclass
class FusionRequest:
    """SandboxFusion's request. Files are in base64."""

    code: str
    language: str
    stdin: str | None = None
    compile_timeout: float = 10
    run_timeout: float = 10
    memory_limit_MB: float = -1  # noqa: N815
    files: dict[str, str | None] = field(default_factory=dict)
    fetch_files: list[str] = field(default_factory=list)


def add_routes(app: FastAPI, service: Service) -> None:
    settings = service.settings

    async def execute(order: dict[str, Any], request: Request) -> Result:
        started = await service.start(service.engine.plan_tool(RUN, order), service.deadline(None))
        return (await unless_abandoned(started, request))[0]

    @app.post("/v1/run", summary="Run a program", operation_id="run")
    async def run(request: Request) -> Response:
        """In the jail, under the same limits as a test of the code grader."""
        result = await execute(msgspec.structs.asdict(await _read(request, RunRequest, settings)), request)
        return json_reply(run_reply(result))

    @app.post("/run_code", summary="Run a program, as SandboxFusion does", operation_id="run_code")
    async def run_code(request: Request) -> Response:
        """For clients such as verl's. Limits above this server's ceilings are lowered to them."""
        asked = await _read(request, FusionRequest, settings)
        order = {
            "language": asked.language,
            "code": asked.code,
            "stdin": asked.stdin,
            "time_limit_s": min(asked.run_timeout, settings.max_time_limit_s),
            "memory_limit_mb": min(asked.memory_limit_MB, settings.max_memory_limit_mb)
            if asked.memory_limit_MB > 0
            else None,
            "compile_limit_s": asked.compile_timeout,
            "files": {name: "".join(content.split()) for name, content in asked.files.items() if content is not None},
            "fetch_files": asked.fetch_files,
        }
        result = await execute(order, request)
        return json_reply(
            {
                "status": "Success" if result.correct else "Failed" if result.status == "graded" else "SandboxError",
                "message": "" if result.correct else about_request(result),
                "compile_result": _fusion_stage(result.details.get("compile")),
                "run_result": _fusion_stage(result.details.get("run")),
                "executor_pod_name": None,
                "files": result.details.get("files", {}),
            }
        )

    @app.get("/v1/ping", summary="SandboxFusion's health check", operation_id="ping")
    async def ping() -> str:
        return "pong"


async def _read(request: Request, kind: type[_Body], settings: Settings) -> _Body:
    try:
        return msgspec.convert(await read_json(request, settings), kind)
    except msgspec.ValidationError as error:
        raise HTTPException(422, f"{str(error).replace('$.', '')}.") from None


def _fusion_stage(facts: dict[str, Any] | None) -> dict[str, Any] | None:
    if facts is None:
        return None
    killed = None if facts["timed_out"] else -9
    return {
        "status": "TimeLimitExceeded" if facts["timed_out"] else "Finished",
        "execution_time": facts["seconds"],
        "return_code": killed if facts["exit_code"] is None else facts["exit_code"],
        "stdout": facts["stdout"],
        "stderr": facts["stderr"],
    }
