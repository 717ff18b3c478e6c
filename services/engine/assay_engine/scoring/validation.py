"""Checks a task's own fields. Its reference and options are checked in the worker, against the grader's types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from assay import _json
from assay._contract import TASK_FIELDS
from assay._errors import InvalidTaskError
from assay._reading import prompt_messages, prompt_text, response_text, tool_call_text
from assay._text import shorten, suggestion, type_name
from assay._transport import encode_fields, task_fields, task_id
from assay._visible import Context
from assay.grading import Options
from assay_engine.lanes import Problem
from assay_engine.recipes import Recipe
from assay_engine.recipes.scores import Sample
from assay_engine.registry.graders import MODEL_SERVICE, GraderEntry

_KNOWN_FIELDS = frozenset(TASK_FIELDS)
_CLOSING_TAG = Options().thinking_tags[1]


Offer = Mapping[str, GraderEntry | Recipe]


@dataclass(slots=True)
class ValidTask:
    id: str | int
    position: int
    grader: str
    services: tuple[str, ...]
    content: bytes
    prompt: str
    responses: list[str]
    metadata: dict[str, Any]


@dataclass(slots=True)
class GraderTask(ValidTask):
    problem: Problem


@dataclass(slots=True)
class RecipeTask(ValidTask):
    recipe: Recipe
    messages: tuple[tuple[str, str], ...]
    samples: list[Sample]


def validate(task: Any, position: int, graders: Offer) -> GraderTask | RecipeTask:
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
    prompt, sent = str(prompt_text(fields.get("prompt"))), _responses(fields)
    responses = [str(response_text(response)) for response in sent]
    if _asks_for_calls(grader, fields.get("reference")):
        responses = [text + tool_call_text(response) for text, response in zip(responses, sent, strict=True)]
    metadata = _json.loads(encode_fields([given]))[0] if (given := _object(fields, "metadata")) else {}
    services = grader.services if isinstance(grader, Recipe) else (grader.service,)
    messages = prompt_messages(fields.get("prompt")) if MODEL_SERVICE in services else ()
    shared = identifier, position, grader.name, services, content, prompt, responses, metadata
    if isinstance(grader, GraderEntry):
        responses[:] = needed_texts(grader, content, responses)
        return GraderTask(*shared, problem_for(grader, content, prompt, messages, responses))
    grader.check_options(_json.loads(content)[1] if fields.get("options") else {})
    return RecipeTask(*shared, grader, messages, [*map(_sample, responses, sent)])


def needed_texts(grader: GraderEntry, content: bytes, responses: list[str]) -> list[str]:
    """Thinking is most of a response, so where it cannot count it is not hashed, queued or sent to a worker."""
    if not grader.blind_to_thinking or b'"thinking' in content:
        return responses
    return [text[max(0, text.rfind(_CLOSING_TAG)) :] for text in responses]


def problem_for(
    grader: GraderEntry, content: bytes, prompt: str, messages: tuple[tuple[str, str], ...], responses: list[str]
) -> Problem:
    if grader.service != MODEL_SERVICE:
        return Problem(grader, content, prompt)
    return Problem(grader, content, prompt, Context(messages, tuple(responses) if grader.group else ()))


def find_grader(name: Any, graders: Offer) -> GraderEntry | Recipe:
    if not isinstance(name, str):
        raise InvalidTaskError(f"`grader` must name a grader.{suggestion('', graders)}")
    if name not in graders:
        raise InvalidTaskError(f"There is no grader {shorten(name)!r} here.{suggestion(name, graders)}")
    return graders[name]


def _asks_for_calls(grader: GraderEntry | Recipe, reference: Any) -> bool:
    """Any other task is about what the model said, not about what it passed to a tool."""
    names = [part.entry.name for part in grader.parts.values()] if isinstance(grader, Recipe) else [grader.name]
    return "format" in names and "tool_calls" in str(reference)


def _object(fields: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    value = fields.get(name)
    if value is not None and not isinstance(value, dict | Mapping):
        raise InvalidTaskError(f"`{name}` must be an object, not {type_name(value)}.")
    return value or {}


def _responses(fields: Mapping[str, Any]) -> Sequence[Any]:
    single, group = fields.get("response"), fields.get("responses")
    if (single is None) == (group is None):
        raise InvalidTaskError(f"A task needs `response` or `responses`{'' if group is None else ', not both'}.")
    if group is None:
        group = [single]
    elif not isinstance(group, list | tuple) or not group:
        raise InvalidTaskError("`responses` must be a list of one or more responses.")
    return group


def _sample(text: str, sent: Any) -> Sample:
    if not isinstance(sent, Mapping):
        return Sample(text)
    tokens: Any = sent.get("tokens")
    return Sample(text, int(tokens) if hasattr(tokens, "__index__") else None, bool(sent.get("truncated")))
