"""What a service needs beyond the graders' interface. A service is a package of graders with workers of its own."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from assay._model_settings import Kind as ModelKind
from assay._model_settings import ModelSettings
from assay.grading._grader import Lane

__all__ = ["Finding", "ModelKind", "ModelSettings", "Service"]


@dataclass(frozen=True, kw_only=True)
class Service:
    """What a package of graders says of itself, as its `SERVICE`. Reading it must import none of them."""

    lane: Lane
    """Its workers also run the plug-ins that declare this lane."""
    equipment: str | None = None
    """As `module:name`, what it lends the graders of that lane. It is built from the settings, once in a process."""
    deciding_settings: tuple[str, ...] = ()
    """The settings that can change one of its grades. Results are cached only while its workers agree on them."""


class Finding(NamedTuple):
    """One line of `assay doctor`."""

    state: Literal["ok", "absent", "FAILED"]
    """`absent` is for what is optional; only `FAILED` changes the exit status."""
    subject: str
    advice: str
