"""Writes rows in the format that the file's name asks for.

JSON Lines goes straight to its file. Any other format cannot be added to, and a table's columns are known only at
the end, so its rows wait as JSON Lines in NAME.partial. Either way, what was written survives a kill.
"""

import csv
import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from assay import _json
from assay._errors import AssayError
from assay._files import parquet
from assay._files.cells import guarded
from assay._files.rows import suffix_of
from assay_tools.output.results import NESTED_FIELDS, TEXT_KEY

MAX_SPREAD_COLUMNS = 200
"""An object with more keys than this, over all rows, stays one column of JSON."""
_DELIMITERS = {"csv": ",", "tsv": "\t"}
_UNWRITABLE = ("xlsx", "xls", "zip", "zst", "bz2", "xz", "arrow", "feather")
_EXACT_INTEGERS = range(-(2**53), 2**53)


def refuse_to_overwrite(path: str, inputs: Iterable[os.stat_result]) -> None:
    with suppress(OSError):  # no such file yet
        target = os.stat(1 if path == "-" else path)
        if any(stat.S_ISREG(each.st_mode) and os.path.samestat(target, each) for each in inputs):
            name = "standard output" if path == "-" else path
            raise AssayError(f"The input and {name} are the same file. Write to another.")


@contextmanager
def writing(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AssayError(f"Cannot write to {name}: {error.strerror or error}.") from None


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all."""
    with writing(path):
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device
            with open(path, "wb") as file:
                yield file
            return
        target = os.path.realpath(path)
        draft = f"{target}.{os.getpid()}.tmp"
        try:
            with open(draft, "wb") as file:
                with suppress(FileNotFoundError):
                    os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
                yield file
            os.replace(draft, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)


class Output:
    """`-` is standard output. An existing file is touched only when there is something to write, or at `finish`.

    With `spread`, a table gives each key of a result's nested fields a column. `columns` are those of an empty one.
    """

    def __init__(
        self, path: str, inputs: Sequence[os.stat_result], *, columns: Sequence[str] = (), spread: bool = False
    ) -> None:
        self.path = path
        self.format = suffix_of(path)
        self._zipped = path.lower().endswith(".gz")
        self.is_direct = not self._zipped and self.format not in (*_DELIMITERS, "json", "parquet")
        self.journal = path if self.is_direct else f"{path}.partial"
        """The JSON Lines that `write` adds to."""
        self._name = "standard output" if path == "-" else path
        self._columns, self._spread = columns, spread
        self._file: io.FileIO | None = None
        self.started = False
        """Whether the journal holds rows of this run, or rows that this run goes on from."""
        if self.format in _UNWRITABLE:
            raise AssayError(
                f"Cannot write {path}: Assay writes .jsonl, .json, .csv, .tsv and .parquet, and .gz of each."
            )
        if self.format == "parquet":
            parquet.load_pyarrow()
        if os.path.isdir(path):
            raise AssayError(f"Cannot write to {path}: it is a folder.")
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise AssayError(f"Cannot write to {path}: its folder does not exist.")
        for each in {path, self.journal}:
            refuse_to_overwrite(each, inputs)

    def write(self, rows: Iterable[Any]) -> None:
        data = memoryview(b"".join([_json.dumps(row) + b"\n" for row in rows]))
        with writing(self._name):
            if self._file is None:
                target = 1 if self.path == "-" else self.journal
                self._file = io.FileIO(target, "a" if self.started else "w", closefd=self.path != "-")
                self.started = True
            while data:
                data = data[self._file.write(data) :]

    def close(self) -> None:
        if self._file:
            self._file.close()

    def finish(self, convert: Callable[[IO[bytes]], None] | None = None) -> None:
        """`convert` writes the file in place of the journal's rows."""
        if self._file is None:
            self.write([])
        self.close()
        if not self.is_direct:
            with replacing(self.path) as file, ExitStack() as stack:
                if self._zipped:
                    from gzip import GzipFile  # slow to import

                    file = stack.enter_context(GzipFile("", "wb", 6, file, mtime=0))  # type: ignore[arg-type]
                (convert or self._convert)(file)
            os.unlink(self.journal)

    def _convert(self, file: IO[bytes]) -> None:
        if self.format == "parquet":
            parquet.write_parquet(*self._table(), file)
        elif self.format in _DELIMITERS:
            _write_table(*self._table(), file, _DELIMITERS[self.format])
        elif self.format == "json":
            file.write(b"[")
            file.writelines((b",\n" if at else b"\n") + line.rstrip() for at, line in enumerate(self._lines()))
            file.write(b"\n]\n")
        else:
            file.writelines(self._lines())

    def _lines(self) -> Iterator[bytes]:
        with open(self.journal, "rb") as file:
            yield from file

    def _table(self) -> tuple[Iterator[dict[str, Any]], dict[str, set[type]]]:
        """The rows, flat, and the types in each column."""
        spread = list(NESTED_FIELDS) if self._spread else []
        columns: dict[str, set[type]] = {name: set() for name in self._columns if name not in spread}
        keys: dict[str, dict[str, set[type]]] = {name: {} for name in spread}
        for row in map(_json.loads, self._lines()):
            for name in list(keys):
                _note_types(keys[name], _spread_out(name, row.pop(name, None)))
                if len(keys[name]) > MAX_SPREAD_COLUMNS:
                    del keys[name]
                    columns[name] = {dict}
            _note_types(columns, row)

        def flat(row: dict[str, Any]) -> dict[str, Any]:
            for name in keys:
                row |= _spread_out(name, row.pop(name, None))
            return row

        for each in keys.values():
            columns |= each
        return map(flat, map(_json.loads, self._lines())), columns


def _spread_out(name: str, values: dict[str, Any] | None) -> dict[str, Any]:
    cells = {f"{name}.{key}": value for key, value in (values or {}).items()}
    if isinstance(cells.get(text := f"metadata.{TEXT_KEY}"), dict):
        cells |= _spread_out(text, cells.pop(text))
    return cells


def _note_types(columns: dict[str, set[type]], row: dict[str, Any]) -> None:
    for name, value in row.items():
        if name not in columns:
            columns[name] = set()
        if value is not None:
            columns[name].add(object if type(value) is int and value not in _EXACT_INTEGERS else type(value))


def _write_table(rows: Iterable[dict[str, Any]], columns: Iterable[str], file: IO[bytes], delimiter: str) -> None:
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    # Text is always quoted, or a spreadsheet that expects semicolons would find a formula after one.
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(guarded, columns))
    writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)
    text.detach()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return guarded(value)
    return value if value is None or type(value) in (int, float) else _json.dumps(value).decode()
