"""Copies of a program or a design with one small bug each. They are made as text, so one way serves every language."""

import random
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Literal, NamedTuple

from assay.grading import shorten
from assay.grading.audit import Mutant
from assay_sandbox.mutants.rules import Rule, language_named

MAX_SITES = 20_000
"""For each rule."""
_SUBTLE_FAMILIES: dict[str, Literal["subtle", "off_by_one", "dropped_branch"]] = {
    "boundary": "off_by_one",
    "constant": "off_by_one",
    "branch": "dropped_branch",
    "assignment": "subtle",
}
"""The families of change that are often harmless, with their kinds of mutant."""
_FENCED = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[^\n`]*+\n(?P<code>.*?)(?:^[ \t]*+\1|\Z)", re.MULTILINE | re.DOTALL)


class _Edit(NamedTuple):
    start: int
    end: int
    new: str


def mutants_of(source: str, language: str, *, subtle: bool) -> Iterator[Mutant]:
    """Every mutant of a program, or of the code in a response, taking from each family of change in turn.

    The order is always the same. Ask for `subtle` ones only if a survivor can be compared with the source.
    """
    rules, left_alone = language_named(language)
    code = _code_alone(source, left_alone)
    families: dict[str, list[_Edit]] = {}
    for rule in rules:
        if subtle or rule.family not in _SUBTLE_FAMILIES:
            edits = islice(_edits(rule, code, source), MAX_SITES)
            families.setdefault(rule.family, []).extend(edits)
    for edit, family in _in_turn(families).items():
        yield Mutant(
            text=source[: edit.start] + edit.new + source[edit.end :],
            change=_described(edit, source),
            kind=_SUBTLE_FAMILIES.get(family, "blatant"),
        )


def _edits(rule: Rule, code: str, source: str) -> Iterator[_Edit]:
    for match in re.finditer(rule.pattern, code):
        start, end = match.span("site")
        old = source[start:end]
        new = rule.replacement(old)
        if new != old.strip():
            yield _Edit(start, end, new)


def _in_turn(families: dict[str, list[_Edit]]) -> dict[_Edit, str]:
    """Shuffle each family and interleave them. Gives each distinct edit, with its family."""
    for edits in families.values():
        random.Random(0).shuffle(edits)
    ordered = {}
    for turn in zip_longest(*families.values()):
        for family, edit in zip(families, turn, strict=True):
            if edit is not None:
                ordered[edit] = family
    return ordered


def _described(edit: _Edit, source: str) -> str:
    line_start = source.rfind("\n", 0, edit.start) + 1
    before = source[line_start : edit.start]
    after = source[edit.end :].partition("\n")[0]
    old_line = _in_one_line(before + source[edit.start : edit.end] + after)
    new_line = _in_one_line(before + edit.new + after)
    return f"line {_line_number(source, line_start)}, `{old_line}` made `{new_line}`"


def _line_number(source: str, position: int) -> int:
    """Count lines from the start of the code, which in a response is after its fence."""
    fence = source.rfind("```", 0, position)
    if fence < 0:
        return source.count("\n", 0, position) + 1
    return source.count("\n", fence, position)


def _in_one_line(code: str) -> str:
    return shorten(" ".join(code.split()), 120)


def _code_alone(source: str, left_alone: re.Pattern[str]) -> str:
    """Blank out what must not change, and keep the rest at its position."""
    spans = [match.span("code") for match in _FENCED.finditer(source)] or [(0, len(source))]
    parts = []
    done = 0
    for start, end in spans:
        parts.append(" " * (start - done))
        parts.append(left_alone.sub(_blanked, source[start:end]))
        done = end
    return "".join(parts)


def _blanked(match: re.Match[str]) -> str:
    """Underscores for a string, which is still an operand, and spaces for anything else."""
    is_string = match[0].startswith(('"', "'"))
    return ("_" if is_string else " ") * len(match[0])
