"""What a grader needs to be sent, so that an adapter pays for no more than that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class Needs:
    """The defaults are for a grader that cannot be described: it is sent all that it might need."""

    group: bool = False
    images: bool = True
    metadata: bool = True
    """A row's whole metadata, and not only its short fields."""
    as_given: bool = False
    """The label and the text as the trainer gave them, which is how a user's own reward script expects them."""
    text_as_given: bool = False
    """The text without special tokens too: a script written for verl reads all of it, and its metadata."""

    @classmethod
    def of(cls, description: Mapping[str, Any]) -> Self:
        """Read an item of `graders()`. An older server's has neither `sees` nor `reads_metadata`."""
        reads_metadata = bool(description.get("reads_metadata"))
        return cls(
            group=bool(description.get("group")),
            images=description.get("sees") not in ("answer", "response") or description.get("lane") == "model",
            metadata=reads_metadata,
            as_given=reads_metadata,
            text_as_given=reads_metadata and description.get("sees") == "response",
        )
