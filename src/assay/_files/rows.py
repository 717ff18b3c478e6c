"""A file of any format as a stream of rows. Its content decides the format; its name only settles doubt."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any

from assay import _json
from assay._errors import AssayError
from assay._files import parquet, source
from assay._files.cells import Columns
from assay._files.json_rows import Row, rows_of_document, rows_of_lines, unwrapped
from assay._files.table_rows import Table, find_header
from assay._transport import Unreadable

BATCH_ROWS = 256
_SNIFFED_BYTES = 2**16
_OTHER_FORMATS = {
    b"PK\x03\x04": "an Excel or zip file",
    b"\xd0\xcf\x11\xe0": "an Excel file",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
    b"\xfd7zX": "packed with xz",
    b"BZh9": "packed with bzip2",
    b"\x1f\x8b": "gzipped twice",
    b"ARRO": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow file",
    b"version https://git-lfs": "a Git LFS pointer, not the data that it stands for",
}
_PREAMBLE = re.compile(rb"(?:\s*+(?:```|//|#)[^\r\n]*+(?:\r\n?|\n))++")
_WHOLE_LINE = re.compile(rb"\s*+[^\r\n]++[\r\n]")


def suffix_of(path: str) -> str:
    """The format that a name asks for, whether or not it is gzipped."""
    return path.lower().removesuffix(".gz").rpartition(".")[2]


class RowFile:
    """`also_known` are plain names that help to find a table's header."""

    def __init__(self, path: str, *, name: str | None = None, also_known: Collection[str] = ()) -> None:
        self._source = source.Source(path, name)
        self._also_known = also_known
        self._cleanup = ExitStack()
        self._cleanup.enter_context(self._source.file)
        self.name, self.identity, self.size = self._source.name, self._source.identity, self._source.size
        self.is_table = False
        """Known once a batch has been read."""
        self.parquet: parquet.ParquetRows | None = None
        self._rows_read = 0

    @property
    def bytes_read(self) -> int:
        if self.parquet and self.size:
            return self.size * self._rows_read // max(1, self.parquet.total)
        return self._source.bytes_read

    def close(self) -> None:
        self._cleanup.close()

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches())

    def batches(self, response_column: str | None = None) -> Iterator[list[Row]]:
        for rows in self._all(response_column):
            for start in range(0, len(rows), BATCH_ROWS):
                self._rows_read += len(batch := rows[start : start + BATCH_ROWS])
                yield batch

    def _all(self, response_column: str | None) -> Iterator[list[Row]]:
        start, blocks = source.peek(self._source.blocks(), len(parquet.MAGIC))
        if start.startswith(parquet.MAGIC):
            self.parquet = parquet.ParquetRows(self._seekable(blocks), self.name)
            return self.parquet.batches()
        for magic, kind in _OTHER_FORMATS.items():
            if start.startswith(magic):
                raise AssayError(f"{self.name} is {kind}. Assay reads JSON Lines, JSON, CSV, TSV and Parquet.")
        blocks = source.as_utf8(blocks, self.name)
        start = b""
        while not self._tells_the_format(start) and (block := next(blocks, None)) is not None:
            start += block
        if (preamble := _PREAMBLE.match(start)) and _starts_a_document(start[preamble.end() :]):
            start = b"\n" * len(preamble[0].splitlines()) + start[preamble.end() :]
        blocks = chain([start], blocks)
        if self._starts_a_table(start):
            self.is_table = True
            return _table_batches(Table(blocks, self.name, self._also_known), response_column)
        return _unwrapping(rows_of_document(blocks, self.name) if _starts_a_document(start) else rows_of_lines(blocks))

    def _tells_the_format(self, start: bytes) -> bool:
        """A pipe may have no more than one line to give until that is answered."""
        return len(start) >= _SNIFFED_BYTES or (self.size is None and bool(_WHOLE_LINE.match(start)))

    def _starts_a_table(self, start: bytes) -> bool:
        lines = start[:_SNIFFED_BYTES].decode(errors="replace").lstrip().splitlines()
        lines = [line for line in lines if not line.startswith("```")]
        if not lines or re.match(r'\[?\s*(?:\{\s*(?:"|\}|$)|\]?$)', lines[0]):
            return False
        if suffix_of(self.name) in ("csv", "tsv"):
            return True
        if lines[0].startswith(("{", "[")):
            return False
        header = find_header((line for line in lines if not line.lstrip().startswith("{")), self._also_known)
        return header is not None and header.known > any(line.lstrip().startswith("{") for line in lines)

    def _seekable(self, blocks: Iterator[bytes]) -> IO[bytes]:
        if self.size is not None and not self._source.zipped:
            return self._source.file
        from tempfile import TemporaryFile  # slow to import

        copy = self._cleanup.enter_context(TemporaryFile())  # noqa: SIM115
        copy.writelines(blocks)
        return copy


def _starts_a_document(start: bytes) -> bool:
    """Rather than JSON Lines whose first line may be damaged."""
    first, *others = start.lstrip().splitlines()[:3] or [b""]
    if first.startswith(b"["):
        return bool(re.match(rb"\s*\[\s*(?:[{\]]|\Z)", start)) and not (others and all(map(_is_object, others)))
    if not first.startswith(b"{") or _is_object(first) or (others and all(map(_is_object, others))):
        return False
    return first.rstrip().endswith((b"{", b"[")) or any(line.lstrip().startswith(b'"') for line in others[:1])


def _is_object(line: bytes) -> bool:
    try:
        return isinstance(_json.loads(line), dict)
    except ValueError:
        return False


def _unwrapping(batches: Iterator[list[Row]]) -> Iterator[list[Row]]:
    for first, *others in filter(None, batches):
        yield [*unwrapped(first), *others]
        yield from batches


def _table_batches(table: Table, response_column: str | None) -> Iterator[list[Row]]:
    columns = None
    batch: list[Any] = []
    for row in table.rows():
        if isinstance(row, dict):
            columns = columns or Columns(list(row), response_column)
            try:
                row = columns.row(row)
            except ValueError as error:
                row = Unreadable(f"On line {table.line}, {error}.")
        batch.append(row)
        if len(batch) == BATCH_ROWS or table.is_waiting:
            yield batch
            batch = []
    yield batch
