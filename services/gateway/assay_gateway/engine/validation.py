"""Checks a task's own fields. Its reference and options are checked in the worker, against the grader's types."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from assay import _json
from assay._contract import TASK_FIELDS
from assay._errors import InvalidTaskError
from assay._reading import prompt_text, response_text, type_name
from assay._text import shorten, suggestion
from assay._transport import encode_fields, task_fields, task_id
from assay_gateway.graders import GraderEntry
from assay_gateway.pool import Problem

_KNOWN_FIELDS = frozenset(TASK_FIELDS)


@dataclass(slots=True)
class ValidTask:
    id: str | int
    position: int
    problem: Problem
    responses: list[str]
    metadata: dict[str, Any]


def validate(task: Any, position: int, graders: Mapping[str, GraderEntry]) -> ValidTask:
    fields = task_fields(task)
    if not _KNOWN_FIELDS.issuperset(fields):
        unknown = shorten(min(map(str, fields.keys() - _KNOWN_FIELDS)))
        raise InvalidTaskError(
            f"A task has no field {unknown!r}; data of your own goes in `metadata`.{suggestion(unknown, TASK_FIELDS)}"
        )
    if (identifier := task_id(fields, position)) is None:
        raise InvalidTaskError(f"`id` must be text or an integer, not {type_name(fields['id'])}.")
    grader = find_grader(fields.get("grader"), graders)
    content = encode_fields([fields.get("reference"), _object(fields, "options")])
    problem = Problem(grader, content, str(prompt_text(fields.get("prompt"))))
    metadata = _json.loads(encode_fields([given]))[0] if (given := _object(fields, "metadata")) else {}
    return ValidTask(identifier, position, problem, _responses(fields), metadata)


def find_grader(name: Any, graders: Mapping[str, GraderEntry]) -> GraderEntry:
    if not isinstance(name, str):
        raise InvalidTaskError(f"`grader` must name a grader.{suggestion('', graders)}")
    if name not in graders:
        raise InvalidTaskError(f"There is no grader {shorten(name)!r} here.{suggestion(name, graders)}")
    return graders[name]


def _object(fields: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    value = fields.get(name)
    if value is not None and not isinstance(value, dict | Mapping):
        raise InvalidTaskError(f"`{name}` must be an object, not {type_name(value)}.")
    return value or {}


def _responses(fields: Mapping[str, Any]) -> list[str]:
    single, group = fields.get("response"), fields.get("responses")
    if (single is None) == (group is None):
        raise InvalidTaskError(f"A task needs `response` or `responses`{'' if group is None else ', not both'}.")
    if group is None:
        group = [single]
    elif not isinstance(group, list | tuple) or not group:
        raise InvalidTaskError("`responses` must be a list of one or more responses.")
    return [str(response_text(response)) for response in group]
