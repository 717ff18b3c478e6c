"""Rows from JSON Lines, and from a JSON document of any length."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from assay import _json
from assay._errors import AssayError
from assay._files import source
from assay._files.names import TASK_COLUMNS, plain
from assay._transport import Unreadable

Row = dict[str, Any] | Unreadable
_UP_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\\r\n]++|\\.)*+")*+')
_LINE_END = re.compile(rb"[\r\n]")
_CONTENT = re.compile(rb"[^\s,`]")
_FENCE = re.compile(rb"```\w*")
"""Markdown's, around text that was copied from a chat."""


def rows_of_lines(blocks: Iterable[bytes]) -> Iterator[list[Row]]:
    number = 0
    for lines in source.split_lines(blocks):
        rows: list[Row] = []
        for line in lines:
            number += 1
            if line is None:
                rows.append(Unreadable(source.too_long(number)))
            elif (line := line.rstrip(b" \t,\x0c\x1a")) and not _FENCE.fullmatch(line):
                rows += _rows(line, f"Line {number}")
        yield rows


def rows_of_document(blocks: Iterable[bytes], name: str) -> Iterator[list[Row]]:
    """The objects of a list, or objects one after another. Each is parsed alone, so damage seldom spreads."""
    scanner = _Scanner()
    for block in chain(blocks, [None]):
        yield scanner.feed(block)
        if len(scanner.text) > source.MAX_ROW_MB * 2**20:
            raise AssayError(
                f"In {name}, the object at line {scanner.line} is never closed, or is longer than"
                f" {source.MAX_ROW_MB} MiB. Write the rows as a plain list, or as JSON Lines."
            )


class _Scanner:
    def __init__(self) -> None:
        self.text = bytearray()
        """What has not been handed on yet. Inside an object, it starts with that object."""
        self.line = 1
        self._at = 0
        self._depth = 0
        self._in_list = False
        self._wait_for = 0

    def feed(self, block: bytes | None) -> list[Row]:
        """None is the end of the file."""
        text = self.text
        text += block or b""
        rows: list[Row] = []
        if block is not None and len(text) < self._wait_for:
            return rows
        while (stop := _UP_TO_BRACKET.match(text, self._at).end()) < len(text):  # type: ignore[union-attr]
            mark, self._at = text[stop : stop + 1], stop + 1
            if mark == b'"':
                if not (end := _LINE_END.search(text, stop)):
                    self._at, self._wait_for = stop, 2 * len(text)  # so that a long string is not scanned anew
                    break
                self._at = end.end()
            elif self._depth:
                self._depth += 1 if mark in b"[{" else -1
                if not self._depth:
                    rows += _rows(*self._take(self._at, "The item at line"))
            else:
                rows += self._between(stop)
                if mark == b"{" or (mark == b"[" and self._in_list):
                    self._depth = 1
                else:
                    self._in_list = mark == b"[" or (self._in_list and mark == b"}")
                    self._take(1, "")
        else:
            self._at, self._wait_for = stop, 0
        if block is None and self._depth:
            rows.append(Unreadable(f"The item at line {self.line} is never closed, so the rest cannot be read."))
        elif block is None:
            rows += self._between(len(text))
            if self._in_list:
                rows.append(Unreadable(f"The file is cut off at line {self.line}: its list is never closed."))
        return rows

    def _between(self, end: int) -> list[Row]:
        stray = _CONTENT.search(self.text, 0, end)
        start = stray.start() if stray else end
        self._take(start, "")
        return [Unreadable(f"{self._take(end - start, 'The item at line')[1]} is not a JSON object.")] if stray else []

    def _take(self, size: int, label: str) -> tuple[bytes, str]:
        taken, place = bytes(self.text[:size]), f"{label} {self.line}"
        del self.text[:size]
        self._at -= size
        self.line += taken.count(b"\n") or taken.count(b"\r")
        return taken, place


def _rows(text: bytes, place: str) -> list[Row]:
    try:
        value = _json.loads(text)
    except ValueError as error:
        return [Unreadable(f"{place} is not valid JSON: {error}.")]
    if not isinstance(value, dict):
        return [Unreadable(f"{place} is not a JSON object.")]
    return [value]


def unwrapped(row: Row) -> list[Row]:
    """The rows of a file that is one object: `{"tasks": [...]}`, or columns of cells as pandas writes them."""
    if isinstance(row, Unreadable):
        return [row]
    first = next(iter(row.values()), None)
    is_column = isinstance(first, dict) and "0" in first
    if is_column and all(isinstance(cells, dict) and cells.keys() == first.keys() for cells in row.values()):  # type: ignore[union-attr]
        return [{name: cells[key] for name, cells in row.items()} for key in first or ()]
    lists = [value for value in row.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) != 1 or not (TASK_COLUMNS - {"metadata", "id"}).isdisjoint(map(plain, row)):
        return [row]
    return [
        item if isinstance(item, dict) else Unreadable(f"Item {number} is not a JSON object.")
        for number, item in enumerate(lists[0], 1)
    ]
