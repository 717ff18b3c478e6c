"""References that are objects, which a Parquet or CSV column holds as JSON text."""

from typing import Any, TypeVar

import msgspec

from assay import _json
from assay._errors import InvalidTaskError
from assay._text import shorten

__all__ = ["decoded", "structured"]

T = TypeVar("T")


def decoded(text: str, field: str = "reference") -> Any:
    try:
        return _json.loads(text.encode(errors="replace"))
    except ValueError as error:
        raise InvalidTaskError(f"`{field}` is text, so it must be JSON: {error}.") from None


def structured(reference: Any, kind: type[T]) -> T:
    if isinstance(reference, kind):
        return reference
    try:
        return msgspec.convert(decoded(reference) if isinstance(reference, str) else reference, kind)
    except msgspec.ValidationError as error:
        raise InvalidTaskError(f"Wrong `reference`: {shorten(str(error).replace('`$', '`reference'), 400)}.") from None
