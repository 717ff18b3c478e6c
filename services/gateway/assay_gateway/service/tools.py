"""Running a program as a tool: the request and the reply that HTTP and gRPC share."""

from dataclasses import dataclass

import msgspec

from assay._contract import Result, Verdict
from assay_gateway.service.refusals import MalformedError, UnavailableError

RUN = "sandbox.run"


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


def run_reply(result: Result) -> RunReply:
    """Turn the tool's result into the reply. Raises a refusal if the program was never run."""
    if result.status == "invalid_task":
        raise MalformedError(result.feedback)
    if result.status == "error":
        raise UnavailableError(result.feedback)
    last_stage = result.details.get("run") or result.details.get("compile") or {}
    return RunReply(
        verdict=result.verdict,
        exit_code=last_stage.get("exit_code"),
        stdout=last_stage.get("stdout", ""),
        stderr=last_stage.get("stderr", ""),
        feedback=result.feedback,
    )
