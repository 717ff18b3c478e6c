"""Rows from CSV and TSV, as spreadsheets and people save them."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from assay._errors import AssayError
from assay._files import source
from assay._files.cells import unguarded
from assay._files.json_rows import Row
from assay._files.names import KNOWN, TASK_COLUMNS, plain
from assay._text import shorten
from assay._transport import Unreadable

LINES_BEFORE_HEADER = 50
_LONGEST_HEADER = 2**16
_DELIMITERS = ",;\t|"
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Header(NamedTuple):
    line: int
    """Counted from 0."""
    delimiter: str
    cells: list[str]
    known: int
    """How many of its names mean something to us."""


def find_header(lines: Iterable[str], also_known: Collection[str] = ()) -> Header | None:
    """The first line that names two known columns or, failing that, the one that is most like a header."""
    best, best_rank = None, (False, False, 0)
    for number, line in zip(range(LINES_BEFORE_HEADER), lines, strict=False):
        readings = [_as_header(number, line[:_LONGEST_HEADER], delimiter, also_known) for delimiter in _DELIMITERS]
        header = max(readings, key=lambda each: (each.known, len(each.cells)))
        if header.known >= 2:
            return header
        named = sum(bool(cell.strip()) for cell in header.cells)
        if (rank := (header.known > 0, named > 1, named and 1)) > best_rank and not line.startswith("sep="):
            best, best_rank = header, rank
    return best


def _as_header(number: int, line: str, delimiter: str, also_known: Collection[str]) -> Header:
    cells = next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True), [])
    names = {plain(cell.partition(".")[0]) for cell in cells}
    return Header(number, delimiter, cells, sum(name in KNOWN or name in also_known for name in names))


class Table:
    def __init__(self, blocks: Iterable[bytes], name: str, also_known: Collection[str]) -> None:
        csv.field_size_limit(source.MAX_ROW_MB * 2**20)
        self._name = name
        self._also_known = also_known
        self._blocks = source.split_lines(blocks)
        self._waiting: deque[str | None] = deque()
        self._taken: list[str | None] = []
        self._done = 0
        self.line = 0
        """Where the latest row began."""

    def rows(self) -> Iterator[Row]:
        header = find_header((line or "" for line in self._lines()), self._also_known)
        if header is None:
            return
        spaced = f"{header.delimiter} " in (self._taken[header.line] or "") and header.delimiter != "\t"
        self._keep(header.line + 1)
        names = self._names(header)
        # Spreadsheets leave out empty cells at the end of a row, but a row that stops sooner was cut off.
        needed = [at for at, name in enumerate(names) if plain(name) in TASK_COLUMNS - {"metadata", "options"}]
        least = max(needed, default=0) + 1
        own_cells = [cell.strip() for cell in header.cells]
        for cells in self._records(header.delimiter, spaced, len(names)):
            if isinstance(cells, Unreadable):
                yield cells
            elif (
                cells == ["```"] or not "".join(cells).strip() or [cell.strip("\ufeff ") for cell in cells] == own_cells
            ):
                continue  # the end of a Markdown block, a blank row, or the header again where two files were joined
            elif len(cells) < least or any(map(str.strip, cells[len(names) :])):
                yield Unreadable(f"Line {self.line} has {len(cells)} cells, but the header has {len(names)}.")
            elif any(not cell.isascii() and _NOT_UTF8.search(cell) for cell in cells):
                yield Unreadable(f"Line {self.line} is not UTF-8. Save the file as UTF-8 or UTF-16.")
            else:
                cells += [""] * (len(names) - len(cells))
                yield {name: unguarded(cell) for name, cell in zip(names, cells, strict=False)}

    @property
    def is_waiting(self) -> bool:
        """Whether the next row needs more input."""
        return not self._waiting

    def _names(self, header: Header) -> list[str]:
        names: list[str] = []
        for number, cell in enumerate(header.cells, 1):
            name = unguarded(cell).strip() or f"column_{number}"
            if name in names and plain(name) in TASK_COLUMNS:
                raise AssayError(f"{self._name} has two columns named {shorten(name, 60)!r}. Rename one.")
            names.append(f"{name}_{number}" if name in names else name)
        return names

    def _records(self, delimiter: str, spaced: bool, width: int) -> Iterator[list[str] | Unreadable]:
        def new_reader() -> Iterator[list[str]]:
            lines = takewhile(lambda line: line is not None, self._lines())
            return csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)  # type: ignore[arg-type]

        reader = new_reader()
        while True:
            self.line = self._done + 1
            try:
                cells = next(reader, None)
            except csv.Error:
                cells = None
            if not self._taken:
                return
            if cells is not None and (len(cells) == width or not self._next_line_is_a_row(delimiter, width)):
                self._keep(len(self._taken))
                yield cells
                continue
            # A stray quote swallows the lines after it. They are read again, so that it costs only its own.
            first = self._taken[0]
            self._keep(1)
            reader = new_reader()
            if first is None:
                yield Unreadable(source.too_long(self.line))
            elif delimiter == "\t" and first.count("\t") == width - 1:  # many programs never quote TSV
                yield first.removesuffix("\n").split("\t")
            else:
                yield Unreadable(f"Line {self.line} has a quote that is never closed, or text after a closing quote.")

    def _next_line_is_a_row(self, delimiter: str, width: int) -> bool:
        return len(self._taken) > 1 and (self._taken[1] or "").count(delimiter) >= width - 1 > 0

    def _lines(self) -> Iterator[str | None]:
        while self._waiting or self._fill():
            self._taken.append(line := self._waiting.popleft())
            yield line

    def _fill(self) -> bool:
        lines = next(self._blocks, [])
        self._waiting += (None if line is None else line.decode(errors="surrogateescape") + "\n" for line in lines)
        return bool(lines)

    def _keep(self, count: int) -> None:
        """Be done with the first lines taken, and put the others back."""
        self._waiting.extendleft(reversed(self._taken[count:]))
        self._taken.clear()
        self._done += count
