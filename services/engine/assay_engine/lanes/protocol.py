"""What a supervisor and its workers say to each other: chunks go down a socket, replies come up it."""

import mmap
import struct
from enum import IntEnum
from typing import Any, NamedTuple

from msgspec import Struct

from assay._contract import Status, Verdict
from assay._visible import Context
from assay_engine.registry.graders import GraderEntry

FRAME_HEADER = struct.Struct("<Q")


class Problem(NamedTuple):
    """What a task's responses share."""

    grader: GraderEntry
    content: bytes
    """`[reference, options]` in JSON."""
    prompt: str
    context: Context | None = None


class Outcome(Struct, array_like=True, gc=False):
    """The part of a result that depends on grading."""

    status: Status
    feedback: str
    verdict: Verdict | None = None
    reward: float | None = None
    correct: bool | None = None
    details: dict[str, Any] = {}
    version: str | None = None
    seconds: float = 0.0
    components: dict[str, float] = {}


class Reply(Struct, array_like=True):
    outcomes: list[tuple[int, Outcome]]
    """By position in the chunk."""
    idle: bool
    loaded: dict[str, str] = {}
    """A grader's name and version, sent once: the supervisor needs it to grade a response that kills the worker."""


Chunk = list[tuple[Problem, list[str]]]


class Phase(IntEnum):
    """Who is to blame if the worker fails now."""

    IDLE = 0  # nobody
    LOADING = 1  # we are
    PREPARING = 2  # the task
    GRADING = 3  # the response


# The shared page is an array of doubles. The supervisor writes STOP_AT; the worker writes the others.
POSITION, PHASE, STOP_AT, HEARTBEAT = range(4)
PAGE_BYTES = 4 * 8


def open_page(descriptor: int) -> "memoryview[float]":
    return memoryview(mmap.mmap(descriptor, PAGE_BYTES)).cast("d")


def frame(payload: bytes) -> bytes:
    return FRAME_HEADER.pack(len(payload)) + payload
