"""Running a program as a tool, in our own protocol and in SandboxFusion's."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response

from assay._contract import Result, Verdict
from assay._settings import Settings
from assay_gateway.engine import Engine
from assay_gateway.http.body import read_json
from assay_gateway.http.replies import json_reply, unless_abandoned

_Body = TypeVar("_Body")


class RunRequest(msgspec.Struct, forbid_unknown_fields=True):
    """A whole program, with no fence around it."""

    language: str
    code: str
    stdin: str | None = None
    time_limit_s: float | None = None
    memory_limit_mb: float | None = None


@dataclass
class RunReply:
    """`accepted` means that it exited with status 0. `exit_code` is null if a limit ended it, negative for a signal."""

    verdict: Verdict | None
    exit_code: int | None
    stdout: str
    stderr: str
    feedback: str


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


def routes(engine: Engine, settings: Settings) -> APIRouter:
    router = APIRouter()

    async def execute(order: dict[str, Any], request: Request) -> Result:
        return (await unless_abandoned(engine.use_tool("run", order), request))[0]

    @router.post("/v1/run", summary="Run a program", operation_id="run")
    async def run(request: Request) -> Response:
        """In the jail, under the same limits as a test of the code grader."""
        result = await execute(msgspec.structs.asdict(await _read(request, RunRequest, settings)), request)
        if result.status != "graded":
            raise HTTPException(422 if result.status == "invalid_task" else 503, _about_request(result))
        last = result.details.get("run") or result.details.get("compile") or {}
        streams = last.get("stdout", ""), last.get("stderr", "")
        return json_reply(RunReply(result.verdict, last.get("exit_code"), *streams, result.feedback))

    @router.post("/run_code", summary="Run a program, as SandboxFusion does", operation_id="run_code")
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
                "message": "" if result.correct else _about_request(result),
                "compile_result": _fusion_stage(result.details.get("compile")),
                "run_result": _fusion_stage(result.details.get("run")),
                "executor_pod_name": None,
                "files": result.details.get("files", {}),
            }
        )

    @router.get("/v1/ping", summary="SandboxFusion's health check", operation_id="ping")
    async def ping() -> str:
        return "pong"

    return router


async def _read(request: Request, kind: type[_Body], settings: Settings) -> _Body:
    try:
        return msgspec.convert(await read_json(request, settings), kind)
    except msgspec.ValidationError as error:
        raise HTTPException(422, f"{str(error).replace('$.', '')}.") from None


def _about_request(result: Result) -> str:
    return result.feedback.removeprefix("Wrong `reference`: ").replace("`reference.", "`")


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
