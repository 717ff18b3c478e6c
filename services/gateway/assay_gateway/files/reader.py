"""Reads JSON Lines as a stream of batches of tasks."""

import codecs
import os
import stat
from collections.abc import Iterator
from typing import Any

from assay import _json
from assay._contract import TASK_FIELDS
from assay._errors import AssayError
from assay._transport import Unreadable

MAX_LINE_MB = 256
BATCH_TASKS = 256
_BLOCK_BYTES = 2**20
_FIELDS = frozenset(TASK_FIELDS)
_OTHER_FORMATS = {b"\x1f\x8b": "gzip data", b"PAR1": "a Parquet file", b"PK\x03\x04": "a zip or Excel file"}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class TaskFile:
    """`-` is standard input. A batch is handed on as soon as it arrives, so a pipe can be answered line by line."""

    def __init__(self, path: str, default_grader: str | None) -> None:
        self.name = "standard input" if path == "-" else path
        self._default_grader = default_grader
        try:
            self._file = open(0 if path == "-" else path, "rb", buffering=0, closefd=path != "-")  # noqa: SIM115
        except OSError as error:
            raise AssayError(f"Cannot read {self.name}: {error.strerror}.") from None
        self.identity = os.fstat(self._file.fileno())
        self.size = self.identity.st_size if stat.S_ISREG(self.identity.st_mode) else None
        self.bytes_read = 0

    def close(self) -> None:
        self._file.close()

    def batches(self) -> Iterator[list[Any]]:
        number, started = 0, False
        for lines in self._lines():
            tasks = []
            for line in lines:
                number += 1
                if line is None:
                    tasks.append(Unreadable(f"Line {number} is longer than {MAX_LINE_MB} MiB."))
                elif line.strip():
                    if not started:
                        self._check_first_line(line)
                        started = True
                    tasks.append(self._task(line, number))
            for start in range(0, len(tasks), BATCH_TASKS):
                yield tasks[start : start + BATCH_TASKS]

    def _task(self, line: bytes, number: int) -> Any:
        try:
            row = _json.loads(line)
        except ValueError as error:
            return Unreadable(f"Line {number} is not valid JSON: {error}.")
        if not isinstance(row, dict):
            return Unreadable(f"Line {number} is not a JSON object.")
        if row.get("grader") is None and self._default_grader:
            row["grader"] = self._default_grader
        if not _FIELDS.issuperset(row) and isinstance(metadata := row.get("metadata"), dict | None):
            metadata = row["metadata"] = metadata or {}
            for column in [column for column in row if column not in _FIELDS]:
                name = column
                while name in metadata:
                    name = f"column_{name}"
                metadata[name] = row.pop(column)
        return row

    def _check_first_line(self, line: bytes) -> None:
        line = line.removeprefix(codecs.BOM_UTF8).strip()
        if line == b"{" or line.startswith(b"["):
            raise AssayError(f"{self.name} is one JSON document. JSON Lines has a whole task on each line.")

    def _lines(self) -> Iterator[list[bytes | None]]:
        """Each block's whole lines; None stands for one that is too long to keep."""
        pending, too_long, split_ending = bytearray(), False, False
        for block in self._utf8_blocks():
            block, split_ending = block.removeprefix(b"\n") if split_ending else block, block.endswith(b"\r")
            first, *others = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
            too_long = too_long or len(pending) + len(first) > MAX_LINE_MB * 2**20
            if too_long:
                pending.clear()
            else:
                pending += first
            if others:
                yield [None if too_long else bytes(pending), *others[:-1]]
                pending, too_long = bytearray(others[-1]), False
        yield [None if too_long else bytes(pending)]

    def _utf8_blocks(self) -> Iterator[bytes]:
        block = self._read()
        for magic, kind in _OTHER_FORMATS.items():
            if block.startswith(magic):
                raise AssayError(f"{self.name} is {kind}, not JSON Lines.")
        encoding = next((name for mark, name in _MARKS.items() if block.startswith(mark)), None)
        if encoding is None and b"\0" in block[:4]:
            raise AssayError(f"{self.name} is not UTF-8 text, nor UTF-16 with a byte-order mark.")
        decode = codecs.getincrementaldecoder(encoding)("replace").decode if encoding else None
        block = block.removeprefix(codecs.BOM_UTF8) or self._read()
        while block:
            yield decode(block).encode() if decode else block
            block = self._read()

    def _read(self) -> bytes:
        try:
            block = self._file.read(_BLOCK_BYTES)
        except OSError as error:
            raise AssayError(f"Cannot read {self.name}: {error.strerror}.") from None
        self.bytes_read += len(block)
        return block
