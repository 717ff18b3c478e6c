"""Cuts out of a turn what tools returned to calls in plain text, such as `<search>` or a block of Python.

Such a call may as well be the answer, so it stays, and the turn goes on after the result.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from assay._conversation import ToolCall
from assay._responses.quotes import Quotes
from assay._responses.table import Table, TextForm

_NAME = re.compile(r"\w[\w.-]*")


class AnsweredCall(NamedTuple):
    """A call in plain text and its result, which stands with its marks from `start` to `end`."""

    call: ToolCall
    output: str
    start: int
    end: int


class _Joint(NamedTuple):
    """The place where a call meets its result."""

    form: TextForm
    call_start: int
    match: re.Match[str]


def answered_calls(text: str, table: Table) -> list[AnsweredCall]:
    """The calls that a result directly follows, but for those that the text quotes."""
    joints = list(_joints(text, table))
    if not joints:
        return []
    limits = [joint.call_start for joint in joints[1:]] + [len(text)]
    quotes = Quotes(text)
    answered: list[AnsweredCall] = []
    for (form, call_start, match), limit in zip(joints, limits, strict=True):
        opening, closing = form.result
        output_end = _output_end(text, form, match.end(), limit)
        end = min(output_end + len(closing), limit)
        around = quotes.open_at(call_start)
        is_fence = opening.startswith(closing)  # whose last closing mark need not be a result's
        if quotes.close_after(around, end) if is_fence else quotes.close_after_last(around, closing, end):
            continue
        quotes.restart(end)
        call = _call(form.call[0], text[call_start : match.start()])
        output = text[match.end() : output_end].strip("\n")
        answered.append(AnsweredCall(call, output, match.end() - len(opening), end))
    return answered


def without_results(text: str, answered: list[AnsweredCall]) -> str:
    """A text with a blank line in place of each result."""
    starts = [0, *(result.end for result in answered)]
    ends = [*(result.start for result in answered), len(text)]
    return "\n\n".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _joints(text: str, table: Table) -> Iterator[_Joint]:
    first = cache(text.find)
    position = 0
    for match in table.text_joint.finditer(text):
        form = table.text_forms[(match.lastindex or 1) - 1]
        opening = form.call[0]
        if 0 <= first(opening) < match.start():
            call_start = text.rfind(opening, position, match.start())
            yield _Joint(form, call_start if call_start >= 0 else match.start(), match)
            position = match.end()


def _output_end(text: str, form: TextForm, start: int, limit: int) -> int:
    """Where a tool's output ends. A tool can print a closing mark, so the last before the next call counts.

    A fence also closes the answer's own code blocks. So the first counts, if the others come in pairs.
    """
    opening, closing = form.result
    are_paired = opening.startswith(closing) and text.count(closing, start, limit) % 2 == 1
    end = text.find(closing, start, limit) if are_paired else text.rfind(closing, start, limit)
    return end if end >= 0 else limit


def _call(opening: str, written: str) -> ToolCall:
    """A call that is named by the word in its opening mark."""
    name = _NAME.search(opening)
    body = written.removeprefix(opening).strip().encode(errors="replace").decode()
    return ToolCall.of(name[0] if name else opening, {"input": body})
