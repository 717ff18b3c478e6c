"""Parts a text that holds a whole exchange into the assistant's turns and what tools and users said."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from assay._responses.calls import BARE_START, Span, bare_calls, marked_calls
from assay._responses.dialect import Dialect
from assay._responses.quotes import Quotes

_WORDS = re.compile(r"\w[\w\s#]*")
"""A mark that is all words could be prose."""


class Exchange(NamedTuple):
    """An assistant's turn, and the tools' outputs or the user's message that follow it."""

    start: int
    end: int
    outputs: list[str]
    role: str = "tool"


def exchanges(text: str, dialect: Dialect) -> Iterator[Exchange]:
    """The assistant's turns, in order. A result's marks count only after a call of the same turn."""
    splitter = _Splitter(text, dialect)
    start = 0
    result = splitter.result_after(0)
    while result:
        opening = result.opening
        closing = dialect.table.results[opening[0]]
        role = result.role
        first_closing = text.find(closing, opening.end())
        if first_closing < 0:
            yield Exchange(start, opening.start(), splitter.outputs(opening, len(text)), role)
            return
        result = splitter.result_after(first_closing + len(closing))
        end, resumed = splitter.result_end(closing, first_closing, result.first_call if result else len(text))
        yield Exchange(start, opening.start(), splitter.outputs(opening, end), role)
        has_header = resumed > end + len(closing) or opening[0] in dialect.table.user_turns
        if not has_header and dialect.table.gap.fullmatch(text, resumed):
            return
        start = resumed
    yield Exchange(start, len(text), [])


class _Result(NamedTuple):
    """The mark that opens a tool's output, and where the calls begin that it answers."""

    opening: re.Match[str]
    first_call: int
    role: str = "tool"


class _Splitter:
    """Moves through a text's calls and result marks once, from left to right."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self._text = text
        self._dialect = dialect
        self._table = dialect.table
        own = dialect.own_calls()
        spans = marked_calls(text, dialect)
        self._pending = [span for span in reversed(spans) if span.form.opening in own]
        self._family_results = {opening for opening, _ in dialect.family.results} if dialect.family else set()
        families = [dialect.family] if dialect.family else self._table.families.values()
        self._bare_results = {opening for family in families if family.bare_calls for opening, _ in family.results}
        self._user_openings = tuple(opening for family in families for opening, _ in family.user_turns)
        self._quotes = Quotes(text)

    def result_after(self, start: int) -> _Result | None:
        """The tool's output or the user's message that ends the turn which begins at `start`."""
        self._quotes.restart(start)
        calls = None
        may_be_bare = True
        for mark in self._table.result_opening.finditer(self._text, start):
            for span in self._spans_between(start, mark.start()):
                if calls is None:
                    self._quotes.restart(self._after_thinking(start, span.start))
                    calls = _CallsOfTurn(span.start, self._quotes, self._family_results)
                calls.add(span)
            if calls and mark.start() < calls.sound_end:
                continue  # it is in an argument
            if calls and calls.are_answered_by(mark, self._table.results[mark[0]]):
                return _Result(mark, calls.start)
            if self._begins_user_turn(mark):
                return _Result(mark, calls.start) if calls else _Result(mark, mark.start(), "user")
            if not calls and may_be_bare and mark[0] in self._bare_results:
                may_be_bare = False
                if result := self._after_bare_call(start, mark):
                    return result
        return None

    def _begins_user_turn(self, mark: re.Match[str]) -> bool:
        if not mark[0].startswith(self._user_openings):
            return False
        around = self._quotes.open_at(mark.start())
        return not self._quotes.close_after_last(around, self._table.results[mark[0]].rstrip(), mark.end())

    def _spans_between(self, start: int, end: int) -> Iterator[Span]:
        while self._pending and self._pending[-1].start < end:
            span = self._pending.pop()
            if span.start >= start:
                yield span

    def _after_thinking(self, start: int, end: int) -> int:
        """Where the text after the thinking begins: a quotation mark in the thinking quotes nothing there."""
        places = [self._text.rfind(mark, start, end) for mark in self._table.thinking_marks]
        return max([start, *places])

    def _after_bare_call(self, start: int, mark: re.Match[str]) -> _Result | None:
        """The result that a mark opens, if all that the turn says before it is calls with no marks."""
        closing = self._table.results[mark[0]]
        printed = self._text.rfind(closing, start, mark.start())  # by the tool before
        if printed >= 0:
            start = printed + len(closing)
        _, _, said = self._text[start : mark.start()].rpartition(self._dialect.reading.thinking_tags[1])
        said = self._table.trimmed(said)
        if not BARE_START.match(said):
            return None
        calls, _ = bare_calls(said, self._dialect)
        return _Result(mark, start) if calls else None

    def result_end(self, closing: str, first: int, limit: int) -> tuple[int, int]:
        """Where the tools' outputs end, and where the next turn begins.

        A tool can print a closing mark, so the last before `limit` counts. If some have a turn's header after them,
        it is the last of those.
        """
        last = (first, first + len(closing))
        last_with_header = None
        position = first
        is_plain_word = closing.isalpha()  # which the answer may well use
        while position >= 0 and not is_plain_word:
            after = position + len(closing)
            last = (position, after)
            if header := self._table.next_header.match(self._text, after, limit):
                after = header.end()
                last_with_header = (position, after)
            elif gap := self._table.gap.match(self._text, after, limit):
                after = max(after, gap.end() - len(closing))  # a run of closing marks is crossed once
            position = self._text.find(closing, after, limit)
        return last_with_header or last

    def outputs(self, opening: re.Match[str], end: int) -> list[str]:
        """What each tool returned, from a result's opening mark up to its last closing one."""
        closing = self._table.results[opening[0]]
        returned = self._text[opening.end() : end]
        repeated = opening[0].rpartition("\n")[2]
        separator = rf"{re.escape(closing)}\s*+{re.escape(repeated)}" if repeated else re.escape(opening[0])
        return [self._table.trimmed(output).strip("\n") for output in re.split(separator, returned)]


class _CallsOfTurn:
    """The calls that a turn has made so far, as far as they say which marks may open a result."""

    def __init__(self, start: int, quotes: Quotes, family_results: set[str]) -> None:
        self.start = start
        self.sound_end = start
        """Where the last well-formed call ends."""
        self._end = start
        self._quotes = quotes
        self._around: set[str] = set()
        self._openings = set(family_results)

    def add(self, span: Span) -> None:
        self._openings |= span.form.result_openings
        self._around = self._quotes.open_at(span.start)
        self._end = max(self._end, span.end)
        if not span.problem:
            self._quotes.skip_to(span.end)
            self.sound_end = span.end

    def are_answered_by(self, mark: re.Match[str], closing: str) -> bool:
        """Whether a mark opens their result. A trainer answers a broken call too, and one that looks quoted."""
        if mark[0] not in self._openings:
            return False
        if _WORDS.fullmatch(mark[0]):
            return mark.start() == self._end
        has_header = "\n" in mark[0]
        is_cut_off = self._quotes.last(closing) < mark.end()
        return has_header or is_cut_off or not self._quotes.close_after_last(self._around, closing, mark.end())
