"""What gateways and workers leave for each other in Redis. All of it is JSON, and releases may differ: add fields
with defaults, and raise FORMAT only for a change that an older reader would misread."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from assay import _json
from assay._visible import Context
from assay_engine.lanes import Outcome

FORMAT = 1
HEARTBEAT_S = 0.5
SILENCE_S = 3.0
"""A worker or a chunk unheard of for this long is taken to be lost."""
_Message = TypeVar("_Message", bound=Struct)


class Envelope(Struct, kw_only=True):
    """The part of a chunk that every format keeps, so that a worker can say that it cannot read the rest."""

    format: int
    id: str
    gateway: str
    sent_at: float
    """By Redis's clock, the only one that all machines share."""


class Group(Struct):
    grader: str
    content: str
    """`[reference, options]` in JSON."""
    prompt: str
    responses: list[str]
    context: Context | None = None


class Chunk(Envelope, kw_only=True):
    groups: list[Group]


class Progress(Struct):
    """With no outcomes, a heartbeat."""

    chunk: str
    outcomes: list[tuple[int, Outcome]] = []
    refusal: str | None = None


class Report(Struct):
    format: int
    progress: list[Progress]


class Presence(Struct):
    format: int
    at: float
    slots: int
    """Chunks (for models, responses) that the worker takes at once; 0 while it drains."""
    generation: str
    taken: float
    """`sent_at` of the last chunk that it took. The queue is in order, so earlier ones have left it."""


def read(kind: type[_Message], data: Any) -> _Message | None:
    try:
        return msgspec.convert(_json.loads(data) if isinstance(data, bytes) else data, kind)
    except (ValueError, msgspec.ValidationError):
        return None
