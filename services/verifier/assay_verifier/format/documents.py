"""Strict JSON, and JSON Schema with no way out to a network or a file."""

import json
import math
from typing import Any, NoReturn

from assay import _json
from assay._errors import InvalidTaskError
from assay._text import shorten

MAX_BACKTRACKING = 1_000_000
"""Steps, for one of a schema's patterns."""


def strict_json(text: str) -> Any:
    """Raises ValueError, also for NaN, and for a repeated key, which would offer two values at once."""
    try:
        if _json.nests_deeper(text.encode(), _json.MAX_DEPTH):
            raise ValueError(f"it nests more than {_json.MAX_DEPTH} levels deep")
        return json.loads(text, parse_constant=_finite, parse_float=_finite, object_pairs_hook=_object)
    except UnicodeEncodeError:
        raise ValueError("it holds half of a character") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg.removesuffix(' at')} at character {error.pos + 1}") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{shorten(text, 40)} is not a finite number")
    return number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(made := dict(pairs)) < len(pairs):
        raise ValueError("an object repeats a key")
    return made


def _refuse(uri: str) -> NoReturn:
    raise ValueError("remote references are not followed")


class Schema:
    def __init__(self, schema: Any) -> None:
        import jsonschema_rs  # large, and the other checks do without it

        self._violation = jsonschema_rs.ValidationError
        patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=MAX_BACKTRACKING)
        try:
            self._validator = jsonschema_rs.validator_for(schema, retriever=_refuse, pattern_options=patterns)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reason = shorten(str(error).partition("\n")[0], 400)
            raise InvalidTaskError(f"`schema` is not a self-contained JSON Schema: {reason}.") from None

    def problem(self, text: str) -> str | None:
        try:
            self._validator.validate(strict_json(text))
        except self._violation as error:
            place = "".join(f"/{step}" for step in error.instance_path) or "the top"
            return f"The JSON breaks the schema at {shorten(place)}: {shorten(error.message)}."
        except ValueError as error:
            return f"The answer is not JSON: {shorten(str(error))}."
        return None
