"""Reads search-and-replace blocks and unified diffs, and applies them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from assay.grading import shorten

MAX_EDITS = 500
MAX_GROWTH = 1_000_000
"""Characters that the edits may add to one file."""
_SEARCH, _DIVIDER, _REPLACE = (re.compile(each) for each in (r"<{5,9} SEARCH\s*", r"={5,9}\s*", r">{5,9} REPLACE\s*"))
_PATH_LINE = re.compile(r"[#*`\s]*+(?:[Ff]ile: )?[*`]*+([^\s*`:]++)[*`:\s]*+")
_HUNK_START = re.compile(r"@@ -(\d{1,9})")


class EditError(Exception):
    """Words to follow "The patch"."""


class Replacement(NamedTuple):
    path: str
    search: str
    replacement: str


class Hunk(NamedTuple):
    path: str
    header: str
    lines: list[str]
    deletes_file: bool

    def side(self, sign: str) -> list[str]:
        return [line[1:] for line in self.lines if line[:1] in (sign, " ")]


def read_edits(text: str, files: Mapping[str, str]) -> list[Replacement] | list[Hunk]:
    lines = text.replace("\r\n", "\n").split("\n")
    edits = _replacements(lines, files) or _hunks(lines, files)
    if len(edits) > MAX_EDITS:
        raise EditError(f"has more than {MAX_EDITS} edits")
    return edits


def apply(edits: list[Replacement] | list[Hunk], files: Mapping[str, str]) -> dict[str, str]:
    """The new text of each file that is touched."""
    changed: dict[str, str] = {}
    for edit in edits:
        text = changed.get(edit.path, files.get(edit.path))
        is_new = not (edit.search if isinstance(edit, Replacement) else edit.side("-"))
        if text is None and not is_new:
            raise EditError(f"edits `{shorten(edit.path)}`, which is not one of the task's files")
        if isinstance(edit, Replacement):
            room = MAX_GROWTH + len(files.get(edit.path, "")) - len(text or "")
            changed[edit.path] = _replaced(text or "", edit, room)
        else:
            drift = (text or "").count("\n") - files.get(edit.path, "").count("\n")
            changed[edit.path] = _patched(text or "", edit, drift)
    return changed


def _replacements(lines: list[str], files: Mapping[str, str]) -> list[Replacement]:
    edits: list[Replacement] = []
    path = next(iter(files)) if len(files) == 1 else ""
    sides: list[list[str]] = []
    label = ""
    for line in lines:
        if not sides and _SEARCH.fullmatch(line):
            named = found[1] if (found := _PATH_LINE.fullmatch(label)) else ""
            path = (
                _known(named, files) if named in files or "." in named.strip(".") or "/" in named.strip("</") else path
            )
            sides, label = [[]], ""
        elif len(sides) == 1 and _DIVIDER.fullmatch(line):
            sides.append([])
        elif len(sides) == 2 and _REPLACE.fullmatch(line):
            if not path:
                raise EditError("does not name the file on the line before a search block")
            edits.append(Replacement(path, "\n".join(sides[0]), "\n".join(sides[1])))
            sides = []
        elif sides:
            sides[-1].append(line)
        elif line.strip() and not line.startswith("```"):
            label = line
    if sides:
        raise EditError("has a search block that is never closed")
    return edits


def _hunks(lines: list[str], files: Mapping[str, str]) -> list[Hunk]:
    """Models miscount, so a hunk ends where its lines do, whatever its header says."""
    hunks: list[Hunk] = []
    path, deletes, is_open, at = "", False, False, 0
    while at < len(lines):
        line, following = lines[at], [*lines[at + 1 : at + 3], "", ""]
        if line.startswith("--- ") and following[0].startswith("+++ ") and following[1].startswith("@@"):
            old, new = (each[4:].partition("\t")[0].strip() for each in (line, following[0]))
            deletes, is_open = new == "/dev/null", False
            path = _known(old if deletes or _known(old, files) in files else new, files)
            at += 1
        elif path and line.startswith("@@"):
            hunks.append(Hunk(path, line, [], deletes))
            is_open = True
        elif (
            is_open and line[:1] in ("", " ", "+", "-") and not (line == "-- " and following[0][:1].isdigit())
        ):  # or git signs off
            hunks[-1].lines.append(line)
        elif not line.startswith("\\"):
            is_open = False
        at += 1
    for hunk in hunks:
        while hunk.lines and not hunk.lines[-1]:
            hunk.lines.pop()
        hunk.lines[:] = [line or " " for line in hunk.lines]
    return hunks


def _known(path: str, files: Mapping[str, str]) -> str:
    return path if path in files else re.sub(r"\A[ab.]/", "", path)


def _replaced(text: str, edit: Replacement, room: int) -> str:
    """As in SWE-RL, a search starts at the start of a line, and every match is replaced."""
    if edit.search == edit.replacement:
        raise EditError("replaces a text with itself")
    if not edit.search:
        if text:
            raise EditError(f"has an empty search block for `{shorten(edit.path)}`")
        return edit.replacement
    text, search = f"\n{text}", f"\n{edit.search}"
    if not (matches := text.count(search)):
        raise EditError(f"searches `{shorten(edit.path)}` for text that is not there: `{shorten(edit.search, 80)}`")
    if matches * (len(edit.replacement) - len(edit.search)) > room:
        raise EditError(f"adds more than {MAX_GROWTH:,} characters to a file")
    return text.replace(search, f"\n{edit.replacement}")[1:]


def _patched(text: str, hunk: Hunk, drift: int) -> str:
    """At the place nearest to the one in its header."""
    if hunk.deletes_file:
        return ""
    lines = text.removesuffix("\n").split("\n") if text else []
    old = hunk.side("-")
    stated = (int(found[1]) if (found := _HUNK_START.match(hunk.header)) else 0) + drift - bool(old)
    places = (
        [at for at, line in enumerate(lines) if line == old[0] and lines[at : at + len(old)] == old]
        if old
        else [max(stated, 0)]
    )
    if not places:
        raise EditError(f"has a hunk that does not fit `{shorten(hunk.path)}`: `{shorten(hunk.header, 80)}`")
    at = min(places, key=lambda place: abs(place - stated))
    lines[at : at + len(old)] = hunk.side("+")
    return "".join(f"{line}\n" for line in lines)
