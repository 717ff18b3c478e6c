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
    if result.status != "graded":
        raise (MalformedError if result.status == "invalid_task" else UnavailableError)(about_request(result))
    last = result.details.get("run") or result.details.get("compile") or {}
    streams = last.get("stdout", ""), last.get("stderr", "")
    return RunReply(result.verdict, last.get("exit_code"), *streams, result.feedback)


def about_request(result: Result) -> str:
    """The order travelled as a task's reference, which its sender never heard of."""
    return result.feedback.removeprefix("Wrong `reference`: ").replace("`reference.", "`")
