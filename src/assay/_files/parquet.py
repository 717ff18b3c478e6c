"""Parquet, in and out."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from assay import _json
from assay._errors import AssayError, missing_extra
from assay._files.json_rows import Row
from assay._files.names import plain

MAGIC = b"PAR1"
_ROWS_READ, _ROWS_WRITTEN = 256, 8192
_NOTE = b"assay"
"""The key of our note in a file's schema: `{"version": 1, "json": [the columns that hold JSON text]}`."""
_TYPED_FIELDS = ("reference", "options")


def load_pyarrow() -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise AssayError(missing_extra("parquet", "A Parquet file")) from None
    return pyarrow


class ParquetRows:
    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name = name
        with self._reading():
            self._file = load_pyarrow().parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        self.total: int = self._file.metadata.num_rows

    def batches(self) -> Iterator[list[Row]]:
        with self._reading():
            schema = self._file.schema_arrow
            encoded = json.loads((schema.metadata or {}).get(_NOTE, "{}")).get("json", [])
            typed = [name for name in schema.names if plain(name) in _TYPED_FIELDS and name not in encoded]
            for batch in self._file.iter_batches(_ROWS_READ, use_threads=False):
                rows = batch.to_pylist()
                for row in rows:
                    row.update({name: _without_nulls(row[name]) for name in typed})
                    row.update({name: _json.loads(row[name].encode()) for name in encoded if row.get(name)})
                yield rows

    def copy(self, kept: Sequence[int], file: IO[bytes]) -> None:
        """Write the rows that are marked, with the types that they have here."""
        pyarrow = load_pyarrow()
        marks = map(bool, kept)
        with pyarrow.parquet.ParquetWriter(file, self._file.schema_arrow) as writer:
            for batch in self._file.iter_batches(_ROWS_WRITTEN, use_threads=False):
                writer.write_batch(batch.filter(pyarrow.array(islice(marks, batch.num_rows), pyarrow.bool_())))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (load_pyarrow().ArrowException, OSError, ValueError, OverflowError) as error:
            raise AssayError(f"{self._name} cannot be read as Parquet: {str(error).strip().rstrip('.')}.") from None


def _without_nulls(value: Any) -> Any:
    """A column gives every row the keys of all rows. Only a test can mean the null that it expects."""
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None or key == "expected"}


def write_parquet(rows: Iterable[Mapping[str, Any]], columns: Mapping[str, set[type]], file: IO[bytes]) -> None:
    """A column whose values are nested, or of several types, holds JSON text."""
    pyarrow = load_pyarrow()
    simple = {
        frozenset(): pyarrow.string(),
        frozenset({str}): pyarrow.string(),
        frozenset({bool}): pyarrow.bool_(),
        frozenset({int}): pyarrow.int64(),
        frozenset({float}): pyarrow.float64(),
        frozenset({int, float}): pyarrow.float64(),
    }
    types = {name: simple.get(frozenset(seen)) for name, seen in columns.items()}
    note = {_NOTE: json.dumps({"version": 1, "json": [name for name, kind in types.items() if kind is None]})}
    schema = pyarrow.schema([(_storable(name), kind or pyarrow.string()) for name, kind in types.items()], note)
    rows = iter(rows)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while batch := list(islice(rows, _ROWS_WRITTEN)):
            cells = [[_cell(row.get(name), as_json=kind is None) for row in batch] for name, kind in types.items()]
            writer.write_batch(pyarrow.record_batch(cells, schema=schema))


def _cell(value: Any, *, as_json: bool) -> Any:
    if as_json and value is not None:
        return _json.dumps(value).decode()
    return _storable(value) if isinstance(value, str) else value


def _storable(text: str) -> str:
    """Half a surrogate pair cannot be stored."""
    return text if text.isascii() else text.encode(errors="replace").decode()
