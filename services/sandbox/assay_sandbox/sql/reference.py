"""An sql task's reference."""

from typing import Annotated

from msgspec import Meta, Struct


class Reference(Struct, forbid_unknown_fields=True):
    query: str | list[str]
    setup: str | None = None
    database: str | None = None
    time_limit_s: Annotated[float, Meta(gt=0)] | None = None
    memory_limit_mb: Annotated[float, Meta(gt=0)] | None = None


def gold_texts(reference: Reference) -> list[str]:
    return [reference.query] if isinstance(reference.query, str) else reference.query
