"""Parts a text that holds a whole exchange with tools into the assistant's turns and what the tools returned."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from assay._responses.calls import BARE_START, Quotes, bare_calls, marked_calls
from assay._responses.dialect import Dialect
from assay._responses.table import is_wordy


class Exchange(NamedTuple):
    """An assistant's turn, and the tools' outputs that follow it."""

    start: int
    end: int
    outputs: list[str]


def exchanges(text: str, dialect: Dialect) -> Iterator[Exchange]:
    """The assistant's turns, in order. A result's marks count only after a call of the same turn."""
    splitter = _Splitter(text, dialect)
    start = 0
    opening = splitter.result_after(0)
    while opening:
        closing = dialect.table.results[opening[0]]
        first = text.find(closing, opening.end())
        if first < 0:
            yield Exchange(start, opening.start(), splitter.outputs(opening, len(text)))
            return
        following = splitter.result_after(first + len(closing))
        limit = splitter.first_call if following else len(text)
        end, resumed = splitter.result_end(closing, first, limit)
        yield Exchange(start, opening.start(), splitter.outputs(opening, end))
        if dialect.table.gap.fullmatch(text, end + len(closing)) and resumed == end + len(closing):
            return
        start = resumed
        opening = following
    yield Exchange(start, len(text), [])


class _Splitter:
    """Moves through a text's calls and result marks once, from left to right."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self._text = text
        self._dialect = dialect
        self._table = dialect.table
        own = {opening for opening, form in self._table.call_forms.items() if dialect.owns(form)}
        spans = marked_calls(text, dialect)
        self._pending = [span for span in reversed(spans) if span.closed and span.form.opening in own]
        self._family_results = {opening for opening, _ in dialect.family.results} if dialect.family else set()
        self.first_call = 0
        """Where the first call begins, in the turn that `result_after` last read."""

    def result_after(self, start: int) -> re.Match[str] | None:
        """The mark that ends the turn which begins at `start`, by opening a tool's output."""
        self.first_call = -1
        quotes = None
        after_call: set[str] = set()
        after_quoted_call: set[str] = set()
        call_end = -1
        is_first = True
        for mark in self._table.result_opening.finditer(self._text, start):
            while self._pending and self._pending[-1].start < mark.start():
                span = self._pending.pop()
                if span.start < start:
                    continue
                if quotes is None:
                    self.first_call = span.start
                    quotes = Quotes(self._text, self._after_thinking(start, span.start))
                allowed = after_quoted_call if quotes.hold(span) else after_call
                allowed |= span.form.result_openings | self._family_results
                call_end = span.end
            if mark.start() < call_end:
                continue  # it is in an argument
            if quotes is None:
                if is_first and self._is_bare_call(start, mark):
                    return mark
                is_first = False
            elif is_wordy(mark[0]):
                if mark[0] in after_call and mark.start() == call_end:
                    return mark
            # A mark with a whole turn's header is a trainer's, even if the policy left a code block open.
            elif mark[0] in after_call or (mark[0] in after_quoted_call and "\n" in mark[0]):
                return mark
        return None

    def _after_thinking(self, start: int, end: int) -> int:
        """Where the text after the thinking begins: a quotation mark in the thinking quotes nothing there."""
        places = [self._text.rfind(mark, start, end) for mark in self._table.thinking_marks]
        return max([start, *places])

    def _is_bare_call(self, start: int, mark: re.Match[str]) -> bool:
        family = self._dialect.family
        writers = [family] if family else self._table.families.values()
        if not any(mark[0] == opening for writer in writers if writer.bare_calls for opening, _ in writer.results):
            return False
        turn = self._text[start : mark.start()]
        # With several outputs in a row, or a closing that the tool printed, the turn begins later.
        closing = self._table.results[mark[0]]
        before, closed, turn = turn.rpartition(closing)
        self.first_call = start + len(before) + len(closed)
        turn = self._table.trimmed(turn.rpartition(self._dialect.reading.thinking_tags[1])[2])
        is_call = BARE_START.match(turn) and bare_calls(turn, self._dialect)[0]
        return bool(is_call)

    def result_end(self, closing: str, first: int, limit: int) -> tuple[int, int]:
        """Where the tools' outputs end, and where the next turn begins.

        A tool can print a closing mark, so the last one counts: the last that a turn's header follows, if any is.
        """
        last = last_with_header = None
        position = first
        while position >= 0:
            after = position + len(closing)
            last = (position, after)
            if header := self._table.next_header.match(self._text, after, limit):
                last_with_header = (position, header.end())
                after = header.end()
            elif gap := self._table.gap.match(self._text, after, limit):
                after = max(after, gap.end() - len(closing))
            if is_wordy(closing) and "\n" not in closing:
                break  # a plain word, which the answer may well use
            position = self._text.find(closing, after, limit)
        return last_with_header or last or (first, first + len(closing))

    def outputs(self, opening: re.Match[str], end: int) -> list[str]:
        """What each tool returned, from a result's opening mark up to its last closing one."""
        closing = self._table.results[opening[0]]
        returned = self._text[opening.end() : end]
        repeated = opening[0].rpartition("\n")[2]
        separator = rf"{re.escape(closing)}\s*+{re.escape(repeated)}" if repeated else re.escape(opening[0])
        outputs = [self._table.trimmed(output).strip("\n") for output in re.split(separator, returned)]
        is_cut_at_opening = not returned and end == len(self._text)
        return [] if is_cut_at_opening else outputs
