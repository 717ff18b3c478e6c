"""Strict JSON, and JSON Schema with no way out to a network or a file."""

from typing import Any, NoReturn

from assay.grading import InvalidTaskError, shorten
from assay.grading.documents import strict_json

MAX_BACKTRACKING = 1_000_000
"""Steps, for one of a schema's patterns."""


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
