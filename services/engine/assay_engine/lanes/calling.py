"""Both ends of a call to a grader: its typed inputs, and the one place where its failures are classified."""

import math
from typing import Any

import msgspec

from assay import _json
from assay._errors import InvalidTaskError, OutageError
from assay._text import shorten, suggestion
from assay.grading import Grade, Grader
from assay_engine.lanes.protocol import Outcome, Problem


def typed_content(grader_type: type[Grader[Any, Any]], problem: Problem) -> tuple[Any, Any]:
    """The reference and the options."""
    reference, options = _json.loads(problem.content)
    options = typed_options(grader_type, problem.grader.name, options)
    return typed(reference, grader_type.reference_type, "reference"), options


def typed_options(grader_type: type[Grader[Any, Any]], grader: str, options: dict[str, Any]) -> Any:
    for name in options:
        if name not in (known := grader_type.options_type.__struct_fields__):
            raise InvalidTaskError(f"{grader} has no option {shorten(name)!r}.{suggestion(name, known)}")
    return typed(options, grader_type.options_type, "options")


def typed(value: Any, expected: Any, field: str) -> Any:
    try:
        return msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        if value is None:
            raise InvalidTaskError(f"The task has no `{field}`.") from None
        raise InvalidTaskError(f"Wrong `{field}`: {shorten(str(error).replace('`$', f'`{field}'), 400)}.") from None


def graded(grade: Grade, version: str) -> Outcome:
    if not math.isfinite(grade.reward):
        raise OutageError(f"The grader gave the reward {grade.reward}, which is not a finite number.")
    return Outcome("graded", grade.feedback, grade.verdict, grade.reward, grade.correct, grade.details, version)


def failed(error: Exception, version: str | None, *, preparing: bool = False) -> Outcome:
    if isinstance(error, InvalidTaskError):
        return Outcome("invalid_task", str(error), version=version)
    if isinstance(error, OutageError):
        return Outcome("error", str(error), version=version)
    if preparing and isinstance(error, UnicodeEncodeError):
        return Outcome("invalid_task", "The task holds half a surrogate pair, which is not text.", version=version)
    return Outcome("error", f"The grader failed: {type(error).__name__}: {shorten(str(error), 400)}", version=version)
