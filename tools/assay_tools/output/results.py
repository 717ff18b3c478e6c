"""Reads results back, from any format that `assay score` writes."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

import msgspec

from assay._contract import RESULT_FIELDS, Result
from assay._errors import AssayError
from assay._files.names import plain
from assay._files.rows import RowFile
from assay._text import shorten
from assay._transport import Unreadable

TEXT_KEY = "scored"
"""Where in its metadata a result keeps the prompt, response and reference that it is about."""
NESTED_FIELDS = ("components", "details", "metadata")
_FIELDS = frozenset(RESULT_FIELDS)
_NUMBERS = ("task", "index", "reward", "seconds")
_REQUIRED = {"id": "", "reward": None, "correct": None, "verdict": None, "feedback": ""}


def same_id(first: str | int, second: str | int) -> bool:
    """As far as a table keeps an id: not its type, spaces around it, or half a surrogate pair."""
    return first == second or len({str(each).strip().encode(errors="replace") for each in (first, second)}) == 1


def keep_text(result: Result, task: Any) -> None:
    if not isinstance(task, Mapping):
        return
    group = task.get("responses")
    response = group[result.index] if isinstance(group, list) and result.index < len(group) else task.get("response")
    text = {"prompt": task.get("prompt"), "response": response, "reference": task.get("reference")}
    if (own := result.metadata.get(TEXT_KEY)) is not None and not (isinstance(own, dict) and own.keys() <= text.keys()):
        result.metadata[f"column_{TEXT_KEY}"] = own
    result.metadata[TEXT_KEY] = text


class ResultFile:
    def __init__(self, path: str) -> None:
        self.file = RowFile(path)
        self.damaged = 0
        self.first_damage = ""

    def results(self) -> Iterator[Result]:
        """Rows that are not results are left out and counted."""
        number = 0
        with closing(self.file):
            for number, row in enumerate(self.file.rows(), 1):
                try:
                    result = self._result(row, number)
                except ValueError as error:
                    self.damaged += 1
                    self.first_damage = self.first_damage or str(error)
                else:
                    yield result
        if number and self.damaged == number:
            raise AssayError(f"{self.file.name} holds no results of `assay score`. {self.first_damage}")

    def _result(self, row: dict[str, Any] | Unreadable, number: int) -> Result:
        if isinstance(row, Unreadable):
            raise ValueError(row.reason)
        if self.file.is_table or row.keys() != _FIELDS or self.file.parquet:
            row = _fields(row, from_text=self.file.is_table)
        try:
            result = msgspec.convert(row, Result, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(f"Row {number}: {shorten(str(error).replace('$.', ''))}.") from None
        if (result.status == "graded") != (result.reward is not None and math.isfinite(result.reward)):
            raise ValueError(f"Row {number}: a result has a `reward` if, and only if, its `status` is `graded`.")
        return result


def _fields(row: dict[str, Any], *, from_text: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {name: {} for name in NESTED_FIELDS}
    for name, value in row.items():
        parent, dot, key = name.partition(".")
        if value is None:
            continue
        if (field := plain(parent)) in nested:
            key = key.lower() if parent.isupper() else key  # the whole header was put in capitals
            nested[field] |= {key: value} if dot else value if isinstance(value, dict) else {}
        elif field in _FIELDS and not dot:
            fields[field] = _typed(field, value) if from_text else value
        else:
            nested["metadata"][name] = value
    if from_text and fields.get("id", "").isdecimal() and fields["id"] == fields.get("task"):  # an id by default
        fields["id"] = int(fields["id"])
    prefix, metadata = f"{TEXT_KEY}.", nested["metadata"]
    if text := {key.removeprefix(prefix): metadata.pop(key) for key in list(metadata) if key.startswith(prefix)}:
        metadata[TEXT_KEY] = text
    return _REQUIRED | fields | nested


def _typed(field: str, cell: str) -> str:
    if field in _NUMBERS:
        return cell.strip().replace(",", ".") if field in ("reward", "seconds") else cell.strip()
    if field in ("status", "verdict", "correct"):
        return cell.strip().lower()
    return cell if field == "feedback" else cell.strip()
