"""The syntaxes of tool calls: from what stands between a call's marks to the calls.

Each reader returns None for a text that does not begin like its syntax, and raises ValueError for one that then breaks.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from assay._conversation import ToolCall, refuse_unknown_keys
from assay._family_settings import Syntax
from assay._json import strict_loads
from assay._responses.literals import gemma_value, python_value
from assay._text import shorten

Calls = list[ToolCall] | None

_NAME = r"[\w.-]{1,200}+"
_SPACE = re.compile(r"\s*+")
_FENCED = re.compile(r"```(?:[A-Za-z][\w+-]*+)?\s*+(.*)```", re.DOTALL)
_PYTHON_CALL = re.compile(rf"\[?\s*+{_NAME}\(")
_NEXT_JSON_CALL = re.compile(r'(?<=\});\s*+(?=\{\s*+"(?:name|type)")')
_FUNCTION = re.compile(r"<function=([^<>\n]{1,200})>")
_FUNCTION_PARAMETER = re.compile(r"<parameter=([^<>\n]{1,200})>")
_INVOKE = re.compile(r"""<(?P<prefix>｜DSML｜ ?|)invoke name=["']?([^<>"'\n]{1,200})["']?>""")
_INVOKE_PARAMETER = re.compile(
    r"""<(?:｜DSML｜ ?)?parameter name=["']?([^<>"'\n]{1,200})["']?(?: string="(true|false)")?>"""
)
_GLM_NAME = re.compile(rf"({_NAME})\s*+(?=<arg_key>|\Z)")
_GLM_KEY = re.compile(r"<arg_key>([^<>]{1,200})</arg_key>\s*+<arg_value>")
_DEEPSEEK_CALL = re.compile(rf"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>({_NAME})\n|({_NAME})<｜tool▁sep｜>)")
_KIMI_CALL = re.compile(rf"<\|tool_call_begin\|>\s*+((?:functions\.)?({_NAME}):\d++)\s*+<\|tool_call_argument_begin\|>")
_GEMMA_CALL = re.compile(rf"call:({_NAME})(?=\{{)")
_MISTRAL_CALL = re.compile(rf"({_NAME})(?:\[CALL_ID\](\w++))?(?:\[ARGS\])?\s*+(?=\{{)")


def read_calls(body: str, syntaxes: Iterable[Syntax]) -> Calls:
    """The calls in a text, by the first of the syntaxes that it begins like."""
    body = body.strip()
    for syntax in syntaxes:
        if (calls := _READERS[syntax](body)) is not None:
            return calls
    return None


def _json(body: str) -> Calls:
    """One JSON document, or one on each line."""
    body = _unfenced(body)
    if not body.startswith(("{", "[")) or _PYTHON_CALL.match(body):
        return None
    lines = [line for line in _NEXT_JSON_CALL.sub("\n", body).split("\n") if line.strip()]
    one_on_each = all(line.startswith("{") and line.rstrip().endswith("}") for line in lines)
    documents = lines if one_on_each else [body]
    return [call for document in documents for call in _json_calls(strict_loads(document))]


def _json_calls(value: Any) -> list[ToolCall]:
    """The calls in JSON that a policy wrote. An API may add keys of its own to a call, but a policy may not."""
    calls = ToolCall.all_in(value)
    for call in value if isinstance(value, list) else [value]:
        if "tool_calls" not in call:
            refuse_unknown_keys(call["function"] if isinstance(call.get("function"), dict) else call)
    return calls


def _python(body: str) -> Calls:
    """`[name(key=value), ...]`"""
    if not _PYTHON_CALL.match(body):
        return None
    return ToolCall.all_in(python_value(body if body.startswith("[") else f"[{body}]", calls=True))


def _function(body: str) -> Calls:
    """What follows `<function=`: the name, then JSON or `<parameter=key>value</parameter>`."""
    name, found, rest = body.partition(">")
    return [_function_call(name, rest)] if found else None


def _functions(body: str) -> Calls:
    """Any number of `<function=name>...</function>`."""
    if not _FUNCTION.match(body):
        return None
    return [_function_call(head[1], inner) for head, inner in _elements(body, _FUNCTION, "</function>")]


def _function_call(name: str, inner: str) -> ToolCall:
    if inner.lstrip().startswith("{"):
        return ToolCall.of(name, inner)
    arguments = _Arguments()
    for head, value in _elements(inner, _FUNCTION_PARAMETER, "</parameter>"):
        arguments.add_untyped(head[1], value.removeprefix("\n").removesuffix("\n"))
    return arguments.call(name)


def _invoke(body: str) -> Calls:
    """`<invoke name="name"><parameter name="key">value</parameter></invoke>`. DeepSeek's says which are strings."""
    first = _INVOKE.match(body)
    if not first:
        return None
    prefix = first["prefix"]
    calls = []
    for head, inner in _elements(body, _INVOKE, f"</{prefix}invoke>"):
        arguments = _Arguments()
        for parameter, value in _elements(inner, _INVOKE_PARAMETER, f"</{prefix}parameter>"):
            key, is_string = parameter.groups()
            if is_string is None:
                arguments.add_untyped(key, value)
            else:
                arguments.add(key, value if is_string == "true" else strict_loads(value))
        calls.append(arguments.call(head[2]))
    return calls


def _glm(body: str) -> Calls:
    """`name<arg_key>key</arg_key><arg_value>value</arg_value>`"""
    name = _GLM_NAME.match(body)
    if not name:
        return None
    arguments = _Arguments()
    for head, value in _elements(body[name.end() :], _GLM_KEY, "</arg_value>"):
        arguments.add_untyped(head[1], value)
    return [arguments.call(name[1])]


def _deepseek(body: str) -> Calls:
    """R1 and V3 write `function`, the name and fenced JSON; V3.1 writes the name and JSON."""
    if not _DEEPSEEK_CALL.match(body):
        return None
    elements = _elements(body, _DEEPSEEK_CALL, "<｜tool▁call▁end｜>")
    return [ToolCall.of(head[1] or head[2], _unfenced(inner.strip())) for head, inner in elements]


def _kimi(body: str) -> Calls:
    """An id such as `functions.name:0`, and JSON."""
    if not _KIMI_CALL.match(body):
        return None
    return [ToolCall.of(head[2], inner, head[1]) for head, inner in _elements(body, _KIMI_CALL, "<|tool_call_end|>")]


def _gemma(body: str) -> Calls:
    """`call:name{key:value}`"""
    head = _GEMMA_CALL.match(body)
    return [ToolCall.of(head[1], gemma_value(body[head.end() :]))] if head else None


def _mistral(body: str) -> Calls:
    """`name[ARGS]{...}`"""
    head = _MISTRAL_CALL.match(body)
    return [ToolCall.of(head[1], body[head.end() :], head[2])] if head else None


def _elements(text: str, opening: re.Pattern[str], closing: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each element's opening and content. Nothing but space may stand between elements."""
    position = _after_space(text, 0)
    while position < len(text):
        head = opening.match(text, position)
        if not head:
            raise ValueError(f"{shorten(text[position : position + 30])!r} is out of place")
        end = text.find(closing, head.end())
        if end < 0:
            raise ValueError(f"{closing} is missing")
        yield head, text[head.end() : end]
        position = _after_space(text, end + len(closing))


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text)
    return fenced[1].strip() if fenced else text


class _Arguments:
    """Gathers the arguments of a call that writes each in an element of its own."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._untyped: list[tuple[str, str]] = []

    def add(self, key: str, value: Any) -> None:
        if key in self._values:
            raise ValueError(f"the argument `{key}` is given twice")
        self._values[key] = value

    def add_untyped(self, key: str, written: str) -> None:
        value = _likeliest_value(written)
        self.add(key, value)
        if not isinstance(value, str):
            self._untyped.append((key, written))

    def call(self, name: str) -> ToolCall:
        return ToolCall.of(name, self._values, untyped=tuple(self._untyped))


def _likeliest_value(written: str) -> Any:
    """What a text with no type spells in JSON or, as some templates write it, in Python; else the text itself."""
    for read in (strict_loads, python_value):
        try:
            value = read(written)
        except ValueError:
            continue
        return written if isinstance(value, str) else value
    return written


_READERS: dict[Syntax, Callable[[str], Calls]] = {
    "json": _json,
    "python": _python,
    "function": _function,
    "functions": _functions,
    "invoke": _invoke,
    "glm": _glm,
    "deepseek": _deepseek,
    "kimi": _kimi,
    "gemma": _gemma,
    "mistral": _mistral,
}
