"""Finds the tool calls in a text, and tells those that it makes from those that it only quotes."""

import re
from dataclasses import dataclass

from assay._family_settings import Syntax
from assay._json import strict_loads
from assay._responses.dialect import Dialect
from assay._responses.parts import ToolCall
from assay._responses.syntaxes import read_calls
from assay._responses.table import CallForm
from assay._text import shorten

BARE_START = re.compile(r'\s*+(?:\{\s*+"|\[\s*+(?:\{|[\w.-]++\(\s*+(?:\)|\w++\s*+=))|call:[\w.-]++\{|[\w-]++\{\s*+")')
"""How a text begins that may be calls with no marks around them."""
_NAME_KEY = re.compile(r'"name"\s*+:')
_CALL_KEY = re.compile(r'"(?:arguments|parameters|function|tool_calls)"')
_FENCES = ("```", '"""', "'''")
_OUTSIDE_STRINGS = re.compile(r"""(?:[^"'`]|(?<=\w)'|"[^"]*+"|'[^']*+'|`[^`]*+`)*+""")
_LONGEST_LINE = 500
"""How far back a quotation mark is looked for."""


@dataclass(slots=True)
class Span:
    """A call's marks and what stands between them."""

    start: int
    end: int
    form: CallForm
    calls: list[ToolCall]
    problem: str | None = None


def marked_calls(text: str, dialect: Dialect) -> list[Span]:
    """Every call that is begun with a mark, in order. A family that the task names admits only its own."""
    table = dialect.table
    admitted = dialect.own_calls() if dialect.is_named else table.call_forms
    spans = []
    position = 0
    while opening := table.call_opening.search(text, position):
        position = opening.end()
        if opening[0] in admitted:
            span = _span_at(opening, dialect)
            spans.append(span)
            if not span.problem:
                position = span.end
    return spans


def _span_at(opening: re.Match[str], dialect: Dialect) -> Span:
    """Read one call. No search passes the next opening of its kind, which keeps the whole linear."""
    text = opening.string
    table = dialect.table
    form = table.call_forms[opening[0]]
    limit = text.find(form.opening, opening.end())
    if limit < 0:
        limit = len(text)
    if form.closing is None:
        result = table.result_opening.search(text, opening.end(), limit)
        end = result.start() if result else limit
        body = table.trimmed(text[opening.end() : end])
    else:
        closing = text.find(form.closing, opening.end(), limit)
        if closing < 0:
            return Span(opening.start(), opening.end(), form, [], f"{form.opening} is never closed")
        end = closing + len(form.closing)
        body = text[opening.end() : closing]
    try:
        calls = read_calls(body, form.syntaxes)
    except ValueError as error:
        return Span(opening.start(), end, form, [], shorten(str(error)))
    if calls is None:
        return Span(opening.start(), end, form, [], f"what follows {form.opening} is not a call")
    return Span(opening.start(), end, form, calls)


def bare_calls(text: str, dialect: Dialect) -> tuple[list[ToolCall], str | None]:
    """The calls that an answer with no marks may be, and what is wrong with one that only looks like a call."""
    begins_like_call = BARE_START.match(text)
    has_name = '"name"' in text and _NAME_KEY.search(text)
    if not begins_like_call and not has_name:
        return [], None
    syntaxes = _bare_syntaxes(dialect)
    if not syntaxes:
        return [], None
    blocks = [text] if begins_like_call else [f"```{block}```" for block in text.split("```")[1::2]]
    try:
        calls = [call for block in blocks for call in _bare_block(block, syntaxes)]
    except ValueError as error:
        is_plain_json = not has_name and text.lstrip("[ \n").startswith("{")
        return [], None if is_plain_json else shorten(str(error))
    return calls, None if blocks else "JSON that names a tool stands amid other text"


def _bare_syntaxes(dialect: Dialect) -> list[Syntax]:
    if dialect.is_named and dialect.family:
        return list(dialect.family.bare_calls)
    return dialect.table.bare_calls


def _bare_block(block: str, syntaxes: list[Syntax]) -> list[ToolCall]:
    calls = read_calls(block, syntaxes)
    if calls is None:
        raise ValueError("it is in no known syntax")
    if len(calls) == 1 and block.lstrip().startswith("{") and not _CALL_KEY.search(block):
        is_record = strict_loads(block).keys() - {"name", "id", "type"}
        if is_record:
            raise ValueError("an object with a `name` and other fields has no `arguments`")
    return calls


class Quotes:
    """Follows a text from left to right, to tell whether a place is inside a code block or a string."""

    def __init__(self, text: str, start: int = 0) -> None:
        self._text = text
        self._position = start
        self._open_fences: set[str] = set()
        self._in_string = False

    def hold(self, span: Span) -> bool:
        """Whether a call is quoted. Ask in order."""
        before = self._text[self._position : span.start]
        self._open_fences ^= {fence for fence in _FENCES if before.count(fence) % 2}
        _, newline, line = before[-_LONGEST_LINE:].rpartition("\n")
        opens_or_closes = not _OUTSIDE_STRINGS.fullmatch(line)
        self._in_string = opens_or_closes if newline else self._in_string != opens_or_closes
        self._position = span.start if span.problem else span.end
        return self._in_string or bool(self._open_fences)
