"""Tool calls, compared by name and arguments."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

from assay.grading import shorten
from assay.grading.answers import unfenced
from assay.grading.documents import strict_json

_OPENING, _CLOSING = "<tool_call>", "</tool_call>"
_PREFIX = re.compile(r"\[TOOL_CALLS\]|<\|python_tag\|>")
_SIGN_OF_A_CALL = re.compile(r'<tool_call>|\[TOOL_CALLS\]|<function=|"name"\s*:')


class ToolCall(NamedTuple):
    name: str
    arguments: dict[str, Any]

    def key(self) -> tuple[str, str]:
        return self.name, _canonical(self.arguments)


def calls_of(value: Any) -> list[ToolCall]:
    """From one call or a list, plain or in OpenAI's form. Raises ValueError."""
    if isinstance(value, dict) and "tool_calls" in value:
        value = value["tool_calls"]
    return [_call(each) for each in (value if isinstance(value, list) else [value])]


def calls_problem(response: str, expected: list[ToolCall], *, extract: bool) -> str | None:
    if not expected and not _SIGN_OF_A_CALL.search(response):
        return None
    try:
        made = _calls_in(response) if extract else calls_of(strict_json(response))
    except ValueError as error:
        return f"The response holds no well-formed tool call: {shorten(str(error))}."
    if len(made) != len(expected):
        return f"The number of tool calls is {len(made)}, not {len(expected)}."
    missing = Counter(call.key() for call in expected) - Counter(call.key() for call in made)
    extra = Counter(call.key() for call in made) - Counter(call.key() for call in expected)
    if not extra:
        return None
    wrong = next(call for call in made if call.key() in extra)
    if (meant := next((call for call in expected if call.name == wrong.name and call.key() in missing), None)) is None:
        return f"The call to `{shorten(wrong.name)}` is not expected."
    for name in wrong.arguments | meant.arguments:
        if name not in wrong.arguments or name not in meant.arguments:
            fault = "has the unexpected" if name in wrong.arguments else "lacks the"
            break
        if _canonical(wrong.arguments[name]) != _canonical(meant.arguments[name]):
            fault = "has a wrong value for the"
            break
    return f"The call to `{shorten(wrong.name)}` {fault} argument `{shorten(name)}`."


def _calls_in(response: str) -> list[ToolCall]:
    if _OPENING not in response:
        text = _PREFIX.split(response)[-1].strip()
        blocks = [text] if text.startswith(("{", "[")) else [f"```{each}```" for each in text.split("```")[1::2]]
        return [call for block in blocks or [text] for call in _documents(block)]
    calls = []
    for block in response.split(_OPENING)[1:]:
        body, closed, _ = block.partition(_CLOSING)
        if not closed:
            raise ValueError(f"{_OPENING} is never closed")
        calls += _documents(body.strip())
    return calls


def _documents(text: str) -> list[ToolCall]:
    """One JSON document, or one on each line."""
    text = unfenced(text) if text.startswith("```") else text
    lines = [line for line in text.split("\n") if line.strip()]
    one_each = lines and all(line.startswith("{") and line.rstrip().endswith("}") for line in lines)
    return [call for each in (lines if one_each else [text]) for call in calls_of(strict_json(each))]


def _call(value: Any) -> ToolCall:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        raise ValueError("a call is an object with `name` and `arguments`")
    arguments: Any = next((value[key] for key in ("arguments", "parameters") if value.get(key) is not None), {})
    if isinstance(arguments, str):
        arguments = strict_json(arguments or "{}")
    if not isinstance(arguments, dict):
        raise ValueError("a call's `arguments` must be an object")
    return ToolCall(value["name"], arguments)


def _canonical(value: Any) -> str:
    """2.0 is 2, true is not 1, and the order of keys is nothing."""
    return json.dumps(json.loads(json.dumps(value), parse_float=_whole_if_possible), sort_keys=True)


def _whole_if_possible(text: str) -> int | float:
    return int(number) if (number := float(text)).is_integer() else number
