"""Checks a task's reference against a type. One that is an object may come as JSON text, from a table's column."""

from typing import Any, TypeVar

import msgspec

from assay import _json
from assay._errors import InvalidTaskError
from assay._text import shorten

__all__ = ["decoded", "structured"]

_Kind = TypeVar("_Kind")


def decoded(text: str, field: str = "reference") -> Any:
    """Read a field that holds JSON text. Raises InvalidTaskError."""
    try:
        return _json.loads(text.encode(errors="replace"))
    except ValueError as error:
        raise InvalidTaskError(f"`{field}` is text, so it must be JSON: {error}.") from None


def structured(reference: Any, kind: type[_Kind]) -> _Kind:
    """Make a reference, given as an object or as JSON text, into a `kind`. Raises InvalidTaskError."""
    if isinstance(reference, kind):
        return reference
    return converted(decoded(reference) if isinstance(reference, str) else reference, kind, "reference")


def converted(value: Any, kind: type[_Kind], field: str) -> _Kind:
    """Check a field of a task against a type, and name the place of a mistake."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        if value is None:
            raise InvalidTaskError(f"The task has no `{field}`.") from None
        mistake = str(error).replace("`$", f"`{field}")
        raise InvalidTaskError(f"Wrong `{field}`: {shorten(mistake, 400)}.") from None
