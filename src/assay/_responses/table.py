"""The families' marks, indexed for searching."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from assay._family_settings import LONGEST_MARK, Family, Pair, Syntax
from assay._responses.families import FAMILIES, FRAMEWORKS

# The shapes of most templates' tokens, so that an unlisted one does not spoil an answer either.
_ANY_TOKEN = r"<\|(?:[a-z_0-9]{1,2}|[A-Za-z_0-9]{3,40})\|>|<｜[^｜<>]{1,40}｜>"
_CHANNEL_TOKENS = ("<|channel|>", "<|message|>")
_MOST_HOPS = 6


def is_wordy(mark: str) -> bool:
    """Whether a mark begins with a letter, and so could be prose."""
    return mark[0].isalpha()


def any_of(marks: Iterable[str]) -> str:
    """A pattern for the longest of these texts that fits."""
    return "|".join(map(re.escape, sorted(set(marks), key=lambda mark: (-len(mark), mark)))) or "(?!)"


class Finder:
    """Tells whether a text holds any of some marks, many times quicker than one pattern for them all."""

    def __init__(self, marks: Iterable[str]) -> None:
        by_initial: dict[str, list[str]] = {}
        for mark in marks:
            by_initial.setdefault(mark[0], []).append(mark)
        self._groups = [(initial, group, re.compile(any_of(group))) for initial, group in by_initial.items()]

    def is_in(self, text: str) -> bool:
        for initial, group, pattern in self._groups:
            if initial not in text:
                continue
            found = group[0] in text if len(group) == 1 else _hop_to(pattern, initial, text)
            if found:
                return True
        return False


def _hop_to(pattern: re.Pattern[str], initial: str, text: str) -> bool:
    """Look for a pattern at each `initial`. `find` outruns a pattern's own search while these are few."""
    position = -1
    for _ in range(_MOST_HOPS):
        position = text.find(initial, position + 1)
        if position < 0:
            return False
        if pattern.match(text, position):
            return True
    return pattern.search(text, position) is not None


@dataclass(slots=True)
class CallForm:
    """What may follow one opening of a call, in all the families that use it."""

    opening: str
    closing: str | None
    syntaxes: list[Syntax] = field(default_factory=list)
    result_openings: set[str] = field(default_factory=set)


class TextForm(NamedTuple):
    """The marks of a call in plain text, and of the result that follows it."""

    call: Pair
    result: Pair


class Table:
    """The marks of some families, together."""

    def __init__(self, families: Mapping[str, Family], frameworks: Iterable[Family]) -> None:
        self.families = families
        members = families.values()
        self._index_thinking()
        self._index_calls()
        self._index_text_calls([*frameworks, *members])
        self.user_turns = dict(pair for family in members for pair in family.user_turns)
        self.results = dict(pair for family in members for pair in family.results) | self.user_turns
        """By its opening mark, what closes a tool's output or a user's turn."""
        self.signatures = {mark: family for family in members for mark in family.signatures}
        self.signature = re.compile(any_of(self.signatures))
        text_results = [form.result[0] for form in self.text_forms]
        self.mark_finder = Finder([*self.call_forms, *self.user_turns, *self.signatures, *text_results])
        """Finds any mark that makes a text more than thinking and an answer."""
        self.result_opening = re.compile(any_of(self.results))
        self.family_by_header = {
            header.rstrip(): name
            for name, family in families.items()
            for header in family.headers
            if not is_wordy(header)
        }
        self.headers = tuple(self.family_by_header)
        self.prompt_endings = (*self.headers, *self.thinking_marks)
        self._index_tokens()

    def _index_tokens(self) -> None:
        end_tokens = {token for family in self.families.values() for token in family.end_tokens}
        token = f"{any_of(end_tokens)}|{_ANY_TOKEN}"
        header = any_of(header for family in self.families.values() for header in family.headers)
        self.gap = re.compile(rf"(?:\s|{token})*+")
        """What may stand between two parts of a turn without being text."""
        self.next_header = re.compile(rf"(?:\s|(?!{header})(?:{token}))*+(?:{header})\n?")

        # A mark with a meaning may have a token's shape, and must outlive the trimming.
        kept_at_end = any_of([*self.thinking_marks, *self._call_closings(), *_CHANNEL_TOKENS])
        kept_at_start = f"{kept_at_end}|{any_of([*self.call_forms, *self.user_turns])}"
        self._leading = re.compile(rf"{any_of(self.headers)}|(?!{kept_at_start})(?:{token})")
        self._trailing = re.compile(rf"(?!{kept_at_end})(?:{_ANY_TOKEN})")
        self._end_tokens = tuple(sorted(end_tokens, key=len, reverse=True))
        self._initials = {"<"} | {mark[0] for mark in (*end_tokens, *self.headers)}
        self._finals = {">"} | {mark[-1] for mark in end_tokens}

    def _index_thinking(self) -> None:
        self.thinking: dict[str, tuple[str, Pair]] = {}
        """By its opening, each pair of thinking marks that tells a family, with that family's name."""
        for name, family in self.families.items():
            for pair in family.thinking:
                if not is_wordy(pair[0]):
                    self.thinking[pair[0].strip()] = (name, pair)
        self.thinking_openings = tuple(self.thinking)
        self.thinking_marks = tuple(mark.strip() for _, pair in self.thinking.values() for mark in pair)

    def _index_calls(self) -> None:
        self.call_forms: dict[str, CallForm] = {}
        self.bare_calls: list[Syntax] = []
        for family in self.families.values():
            self.bare_calls += [syntax for syntax in family.bare_calls if syntax not in self.bare_calls]
            for marks in family.calls:
                if marks.syntax == "text":
                    continue
                form = self.call_forms.setdefault(marks.opening, CallForm(marks.opening, marks.closing))
                form.syntaxes.append(marks.syntax)
                form.result_openings.update(opening for opening, _ in family.results)
        self.call_opening = re.compile(any_of(self.call_forms))

    def _index_text_calls(self, entries: Iterable[Family]) -> None:
        self.text_forms = [
            TextForm((marks.opening, marks.closing), result)
            for entry in entries
            for marks in entry.calls
            if marks.syntax == "text" and marks.closing
            for result in entry.results
        ]
        joints = [rf"{re.escape(form.call[1])}\s*+({re.escape(form.result[0])})" for form in self.text_forms]
        self.text_joint = re.compile("|".join(joints) or "(?!)")
        """Where a call in plain text meets its result. It has one group for each of `text_forms`."""

    def _call_closings(self) -> list[str]:
        return [form.closing for form in self.call_forms.values() if form.closing]

    def all_marks(self) -> list[str]:
        marks = [*self.call_forms, *self._call_closings()]
        for family in self.families.values():
            marks += [*family.headers, *family.end_tokens]
            marks += [mark for pair in (*family.thinking, *family.results, *family.user_turns) for mark in pair]
        return marks

    def trimmed(self, text: str, kept: tuple[str, ...] = ()) -> str:
        """A text without the template's tokens at its ends, but for those in `kept`.

        Tokens inside stay: a program may hold one in a string.
        """
        start, end = self.inside_tokens(text, kept)
        return text[start:end]

    def inside_tokens(self, text: str, kept: tuple[str, ...]) -> tuple[int, int]:
        """Where the template's tokens at a text's start end, and where those at its end begin."""
        start = 0
        if text[:1] in self._initials:
            while not text.startswith(kept, start) and (leading := self._leading.match(text, start)):
                start = leading.end()
        end = len(text)
        probe = len(text.rstrip())
        while probe > start and text[probe - 1] in self._finals:
            token_start = self._token_ending_at(text, start, probe)
            if token_start < 0 or text.endswith(kept, start, probe):
                break
            end = probe = token_start
            while probe > start and text[probe - 1].isspace():
                probe -= 1
        return start, end

    def _token_ending_at(self, text: str, start: int, end: int) -> int:
        """Where the token that ends at `end` begins, or -1."""
        if text.endswith(self._end_tokens, start, end):
            return end - next(len(token) for token in self._end_tokens if text.endswith(token, start, end))
        opening = text.rfind("<", max(start, end - LONGEST_MARK), end)
        return opening if opening >= 0 and self._trailing.fullmatch(text, opening, end) else -1


def table_of(own: Mapping[str, Family]) -> Table:
    """The known families with an operator's own, which win where two use one mark."""
    return _cached_table(tuple(own.items()))


@lru_cache(maxsize=16)
def _cached_table(own: tuple[tuple[str, Family], ...]) -> Table:
    replaced = dict(own)
    known = {name: family for name, family in FAMILIES.items() if name not in replaced}
    frameworks = [entry for name, entry in FRAMEWORKS.items() if name not in replaced]
    return Table(known | replaced, frameworks)
