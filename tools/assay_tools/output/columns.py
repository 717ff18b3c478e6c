"""Finds the columns of a table of rows, and spreads a result's nested fields over columns of their own."""

from collections.abc import Iterable, Sequence
from typing import Any

from assay_tools.output.results import TEXT_KEY

MAX_SPREAD_COLUMNS = 200
"""An object with more keys than this, over all rows, stays one column of JSON."""
_EXACT_INTEGERS = range(-(2**53), 2**53)
_TEXT_COLUMN = f"metadata.{TEXT_KEY}"


class TableColumns:
    """The columns that some rows need. `first` come first, and each key of the `nested` fields gets one."""

    def __init__(self, rows: Iterable[dict[str, Any]], first: Sequence[str], nested: Sequence[str]) -> None:
        self.types: dict[str, set[type]] = {name: set() for name in first if name not in nested}
        """The types of each column's values."""
        self._spread: dict[str, dict[str, set[type]]] = {name: {} for name in nested}
        for row in rows:
            self._add(row)
        for types in self._spread.values():
            self.types |= types

    def flat(self, row: dict[str, Any]) -> dict[str, Any]:
        """Spread a row's nested fields over their columns, in place."""
        for name in self._spread:
            row |= _spread_out(name, row.pop(name, None))
        return row

    def _add(self, row: dict[str, Any]) -> None:
        for name, types in list(self._spread.items()):
            _note_types(types, _spread_out(name, row.pop(name, None)))
            if len(types) > MAX_SPREAD_COLUMNS:
                del self._spread[name]
                self.types[name] = {dict}
        _note_types(self.types, row)


def _spread_out(name: str, values: dict[str, Any] | None) -> dict[str, Any]:
    cells = {f"{name}.{key}": value for key, value in (values or {}).items()}
    if isinstance(cells.get(_TEXT_COLUMN), dict):
        cells |= _spread_out(_TEXT_COLUMN, cells.pop(_TEXT_COLUMN))
    return cells


def _note_types(columns: dict[str, set[type]], row: dict[str, Any]) -> None:
    for name, value in row.items():
        if name not in columns:
            columns[name] = set()
        if type(value) is int and value not in _EXACT_INTEGERS:
            columns[name].add(object)  # no column of numbers can hold it
        elif value is not None:
            columns[name].add(type(value))
