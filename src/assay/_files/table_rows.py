"""Rows from CSV and TSV, as spreadsheets and people save them."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from assay._errors import AssayError
from assay._files import source
from assay._files.cells import Columns, unguarded
from assay._files.json_rows import Row
from assay._files.names import KNOWN, TASK_COLUMNS, plain
from assay._text import shorten
from assay._transport import Unreadable

LINES_BEFORE_HEADER = 50
_LONGEST_HEADER = 2**16
_ROWS_AT_ONCE = 256
_DELIMITERS = ",;\t|"
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_NEEDED_COLUMNS = TASK_COLUMNS - {"metadata", "options"}


class Header(NamedTuple):
    """A line read as a table's header."""

    line: int
    """Counted from 0."""
    delimiter: str
    cells: list[str]
    known: int
    """How many of its names mean something to us."""


def find_header(lines: Iterable[str], also_known: Collection[str] = ()) -> Header | None:
    """The first line that names two known columns or, failing that, the one that is most like a header."""
    candidates = []
    for number, line in enumerate(islice(lines, LINES_BEFORE_HEADER)):
        readings = [_as_header(number, line[:_LONGEST_HEADER], delimiter, also_known) for delimiter in _DELIMITERS]
        header = max(readings, key=lambda reading: (reading.known, len(reading.cells)))
        if header.known >= 2:
            return header
        if _named_cells(header) and not line.startswith("sep="):
            candidates.append(header)
    return max(candidates, key=lambda header: (header.known > 0, _named_cells(header) > 1), default=None)


def _named_cells(header: Header) -> int:
    return len([cell for cell in header.cells if cell.strip()])


def _as_header(number: int, line: str, delimiter: str, also_known: Collection[str]) -> Header:
    cells = next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True), [])
    names = {plain(cell.partition(".")[0]) for cell in cells}
    return Header(number, delimiter, cells, len([name for name in names if name in KNOWN or name in also_known]))


class Table:
    """Reads a table's rows. Lines can be put back, so that a damaged row costs only itself."""

    def __init__(self, blocks: Iterable[bytes], name: str, also_known: Collection[str]) -> None:
        csv.field_size_limit(source.MAX_ROW_MB * 2**20)
        self.delimiter = ""
        """Known once a row has been read."""
        self._name = name
        self._also_known = also_known
        self._blocks = source.split_lines(blocks)
        self._waiting: deque[str | None] = deque()
        """Lines that have arrived and are not yet read. None is one that was too long."""
        self._taken: list[str | None] = []
        """Lines of the row that is being read."""
        self._lines_done = 0
        self._line = 0
        """Where the latest row began."""

    def batches(self, fields: Mapping[str, str]) -> Iterator[list[Row]]:
        """The rows, as many at a time as have arrived. `fields` are the columns named for a task's parts."""
        batch: list[Row] = []
        try:
            for row in self._rows(fields):
                batch.append(row)
                if not self._waiting or len(batch) == _ROWS_AT_ONCE:
                    yield batch
                    batch = []
        except AssayError:
            yield batch  # the rows before the damage
            raise
        yield batch

    def _rows(self, fields: Mapping[str, str]) -> Iterator[Row]:
        header = find_header((line or "" for line in self._lines()), self._also_known)
        if header is None:
            return
        self.delimiter = header.delimiter
        header_text = self._taken[header.line] or ""
        spaced = header.delimiter != "\t" and f"{header.delimiter} " in header_text
        self._keep(header.line + 1)
        names = self._names(header)
        columns = Columns(names, fields)
        # Spreadsheets leave out empty cells at the end of a row, but a row that stops sooner was cut off.
        least = max((number for number, name in enumerate(names, 1) if plain(name) in _NEEDED_COLUMNS), default=1)
        header_cells = [cell.strip() for cell in header.cells]
        for cells in self._records(header.delimiter, spaced, len(names)):
            if isinstance(cells, Unreadable):
                yield cells
            elif not _is_filler(cells, header_cells):
                yield self._row(cells, names, least, columns)

    def _row(self, cells: list[str], names: list[str], least: int, columns: Columns) -> Row:
        has_too_many = any(map(str.strip, cells[len(names) :]))
        if has_too_many or len(cells) < least:
            return Unreadable(f"Line {self._line} has {len(cells)} cells, but the header has {len(names)}.")
        if any(not cell.isascii() and _NOT_UTF8.search(cell) for cell in cells):
            return Unreadable(f"Line {self._line} is not UTF-8. Save the file as UTF-8 or UTF-16.")
        cells += [""] * (len(names) - len(cells))
        try:
            return columns.row({name: unguarded(cell) for name, cell in zip(names, cells, strict=False)})
        except ValueError as error:
            return Unreadable(f"On line {self._line}, {error}.")

    def _names(self, header: Header) -> list[str]:
        names: list[str] = []
        for number, cell in enumerate(header.cells, 1):
            name = unguarded(cell).strip() or f"column_{number}"
            if name in names and plain(name) in TASK_COLUMNS:
                raise AssayError(f"{self._name} has two columns named {shorten(name, 60)!r}. Rename one.")
            names.append(f"{name}_{number}" if name in names else name)
        return names

    def _records(self, delimiter: str, spaced: bool, width: int) -> Iterator[list[str] | Unreadable]:
        """Each row's cells. `spaced` is for a table with a space after each delimiter."""

        def new_reader() -> Iterator[list[str]]:
            lines = iter(self._lines().__next__, None)  # up to one that is too long
            return csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)

        reader = new_reader()
        while True:
            self._line = self._lines_done + 1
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
                yield Unreadable(source.too_long(self._line))
            elif delimiter == "\t" and first.count("\t") == width - 1:  # many programs never quote TSV
                yield first.removesuffix("\n").split("\t")
            else:
                yield Unreadable(f"Line {self._line} has a quote that is never closed, or text after a closing quote.")

    def _next_line_is_a_row(self, delimiter: str, width: int) -> bool:
        if width < 2 or len(self._taken) < 2:
            return False
        return (self._taken[1] or "").count(delimiter) >= width - 1

    def _lines(self) -> Iterator[str | None]:
        while self._waiting or self._fill():
            line = self._waiting.popleft()
            self._taken.append(line)
            yield line

    def _fill(self) -> bool:
        lines = next(self._blocks, [])
        self._waiting += (None if line is None else line.decode(errors="surrogateescape") + "\n" for line in lines)
        return bool(lines)

    def _keep(self, count: int) -> None:
        """Be done with the first lines taken, and put the others back."""
        self._waiting.extendleft(reversed(self._taken[count:]))
        self._taken.clear()
        self._lines_done += count


def _is_filler(cells: list[str], header_cells: list[str]) -> bool:
    """Whether a row is blank, the end of a Markdown block, or the header again where two files were joined."""
    if cells == ["```"] or not "".join(cells).strip():
        return True
    return [cell.strip("\ufeff ") for cell in cells] == header_cells
