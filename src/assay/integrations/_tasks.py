"""Building tasks from what trainers hand over."""

from collections.abc import Mapping, Sequence
from typing import Any

from assay._errors import InvalidTaskError
from assay._transport import Unreadable
from assay._verl_rows import reference_for
from assay.grading import Options

_LONGEST_LABEL = 200


def routing_fields(row: Any) -> dict[str, Any]:
    """A row's short fields, as metadata: a recipe may route on one, and the long ones would only be dead weight."""
    return {
        name: value
        for name, value in (row.items() if isinstance(row, Mapping) else ())
        if isinstance(name, str)
        and (isinstance(value, int) or (isinstance(value, str) and len(value) <= _LONGEST_LABEL))
    }


def build_task(grader: str, prompt: Any, label: Any, responses: list[Any], options: Any, row: Any = None) -> Any:
    """A label that cannot be read makes an invalid task, not an exception."""
    fields = {"grader": grader, "prompt": prompt, "responses": responses, "options": options}
    fields["metadata"] = routing_fields(row)
    try:
        return fields | {"reference": reference_for(grader, label)}
    except InvalidTaskError as error:
        return Unreadable(str(error), fields)


def thinking_tags(options: Any) -> tuple[str, str]:
    tags = options.get("thinking_tags") if isinstance(options, Mapping) else None
    if isinstance(tags, list | tuple) and len(tags) == 2:  # the engine refuses any other value
        return str(tags[0]), str(tags[1])
    return Options().thinking_tags


def with_thinking(thinking: Any, answer: str, options: Any) -> str:
    """Put back the thinking that a trainer has parsed out, so that a grader which demands some finds it."""
    opening, closing = thinking_tags(options)
    return f"{opening}{thinking}{closing}{answer}" if thinking and isinstance(thinking, str) else answer


def plain(value: Any) -> Any:
    """Lists and dicts in place of a configuration library's containers, or NumPy's."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [plain(item) for item in value]
    return plain(value.tolist()) if hasattr(value, "tolist") else value
