"""Writes Parquet."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import IO, Any

from assay import _json
from assay._files.parquet import SCHEMA_NOTE, ParquetRows, load_pyarrow

_ROWS_AT_ONCE = 8192


def write_parquet(rows: Iterable[Mapping[str, Any]], columns: Mapping[str, set[type]], file: IO[bytes]) -> None:
    """Write rows, given the types in each column. One whose values are nested, or of several types, holds JSON text."""
    pyarrow = load_pyarrow()
    simple_types = {
        frozenset(): pyarrow.string(),
        frozenset({str}): pyarrow.string(),
        frozenset({bool}): pyarrow.bool_(),
        frozenset({int}): pyarrow.int64(),
        frozenset({float}): pyarrow.float64(),
        frozenset({int, float}): pyarrow.float64(),
    }
    types = {name: simple_types.get(frozenset(seen)) for name, seen in columns.items()}
    note = json.dumps({"version": 1, "json": [name for name, kind in types.items() if kind is None]})
    fields = [(_storable(name), kind or pyarrow.string()) for name, kind in types.items()]
    schema = pyarrow.schema(fields, {SCHEMA_NOTE: note})
    rows = iter(rows)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            cells = [[_cell(row.get(name), as_json=kind is None) for row in batch] for name, kind in types.items()]
            writer.write_batch(pyarrow.record_batch(cells, schema=schema))


def copy_parquet(source: ParquetRows, kept: Sequence[int], file: IO[bytes]) -> None:
    """Write the rows of a Parquet file that are marked in `kept`, with the types that they have there."""
    pyarrow = load_pyarrow()
    marks = map(bool, kept)
    with pyarrow.parquet.ParquetWriter(file, source.arrow_file.schema_arrow) as writer:
        for batch in source.arrow_file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
            mask = pyarrow.array(islice(marks, batch.num_rows), pyarrow.bool_())
            writer.write_batch(batch.filter(mask))


def _cell(value: Any, *, as_json: bool) -> Any:
    if as_json and value is not None:
        return _json.dumps(value).decode()
    return _storable(value) if isinstance(value, str) else value


def _storable(text: str) -> str:
    """Replace half a surrogate pair, which cannot be stored."""
    return text if text.isascii() else text.encode(errors="replace").decode()
