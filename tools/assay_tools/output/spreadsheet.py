"""Writes CSV and TSV that a spreadsheet can open without running what a response wrote."""

import csv
import io
import re
from collections.abc import Iterable
from typing import IO, Any

from assay import _json
from assay._files.cells import FORMULA_START

_NEGATIVE_NUMBER = re.compile(r"-\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")


def write_table(rows: Iterable[dict[str, Any]], columns: Iterable[str], file: IO[bytes], delimiter: str) -> None:
    """Write a header and the rows. Nested values become JSON text."""
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    # Text is always quoted, or a spreadsheet that expects semicolons would find a formula after one.
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(guarded, columns))
    writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)
    text.detach()


def guarded(text: str) -> str:
    """Put an apostrophe before text in which a spreadsheet would see a formula. The reader's `unguarded` undoes it."""
    start = FORMULA_START.match(text)
    if not start or _NEGATIVE_NUMBER.fullmatch(text):
        return text
    if text.endswith("'") and start["apostrophes"] == "'":  # a quotation, which is safe and is read as it stands
        return text
    if text.endswith("'") and not start["apostrophes"]:  # one apostrophe would make it look like a quotation
        return f"''{text}"
    return f"'{text}"


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return guarded(value)
    return value if value is None or type(value) in (int, float) else _json.dumps(value).decode()
