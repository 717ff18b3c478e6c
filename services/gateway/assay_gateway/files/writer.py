"""Writes JSON Lines."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO
from typing import Any

from assay import _json
from assay._errors import AssayError


class LinesFile:
    """`-` is standard output. An existing file is emptied only when there is something to write, or at `finish`."""

    def __init__(self, path: str, source: os.stat_result) -> None:
        self._path = path
        self._name = "standard output" if path == "-" else path
        self._file: FileIO | None = None
        with suppress(OSError):  # no such file yet
            if stat.S_ISREG(source.st_mode) and os.path.samestat(os.stat(1 if path == "-" else path), source):
                raise AssayError(f"The input and {self._name} are the same file. Write to another.")

    def write(self, rows: Iterable[Any]) -> None:
        data = memoryview(b"".join([_json.dumps(row) + b"\n" for row in rows]))
        try:
            self._file = self._file or FileIO(1 if self._path == "-" else self._path, "w", closefd=self._path != "-")
            while data:
                data = data[self._file.write(data) :]
        except BrokenPipeError:
            raise
        except OSError as error:
            raise AssayError(f"Cannot write to {self._name}: {error.strerror}.") from None

    def finish(self) -> None:
        self.write([])
        if self._file:
            self._file.close()
