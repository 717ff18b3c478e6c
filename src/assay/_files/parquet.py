"""Rows from Parquet."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from assay import _json
from assay._errors import AssayError, missing_extra
from assay._files.json_rows import Row
from assay._files.names import RESPONSE_COLUMNS, plain

MAGIC = b"PAR1"
SCHEMA_NOTE = b"assay"
"""The key of our note in a file's schema: `{"version": 1, "json": [the columns that hold JSON text]}`."""
_ROWS_READ = 256
_TYPED_COLUMNS = ("reference", "options")
_CHAT_COLUMNS = RESPONSE_COLUMNS | {"messages"}


def load_pyarrow() -> Any:
    """Import PyArrow, or say how to install it."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise AssayError(missing_extra("parquet", "A Parquet file")) from None
    return pyarrow


class ParquetRows:
    """An open Parquet file."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name = name
        with self._reading():
            self.arrow_file = load_pyarrow().parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        self.total: int = self.arrow_file.metadata.num_rows

    def batches(self) -> Iterator[list[Row]]:
        with self._reading():
            schema = self.arrow_file.schema_arrow
            note = json.loads((schema.metadata or {}).get(SCHEMA_NOTE, "{}"))
            restorers = {name: _without_nulls for name in schema.names if plain(name) in _TYPED_COLUMNS}
            restorers |= {name: _without_null_arguments for name in schema.names if plain(name) in _CHAT_COLUMNS}
            restorers |= dict.fromkeys(note.get("json", []), _from_json)
            for batch in self.arrow_file.iter_batches(_ROWS_READ, use_threads=False):
                rows = batch.to_pylist()
                for row in rows:
                    row.update({name: restore(row[name]) for name, restore in restorers.items() if row.get(name)})
                yield rows

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (load_pyarrow().ArrowException, OSError, ValueError, OverflowError) as error:
            raise AssayError(f"{self._name} cannot be read as Parquet: {str(error).strip().rstrip('.')}.") from None


def _from_json(value: Any) -> Any:
    return _json.loads(value.encode())


def _without_nulls(value: Any) -> Any:
    """Drop the keys that a value has only because other rows have them. A test may mean the null that it expects."""
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None or key == "expected"}


def _without_null_arguments(value: Any) -> Any:
    """Drop from each tool call the arguments that it has only because other calls have them."""
    if isinstance(value, list):
        return [_without_null_arguments(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_nulls(item) if key == "arguments" else _without_null_arguments(item)
        for key, item in value.items()
    }
