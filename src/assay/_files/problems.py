"""The problems of HumanEval and MBPP as tasks, and a file of problems for samples to be joined to."""

from collections.abc import Collection, Mapping
from contextlib import closing
from typing import Any

from assay._errors import AssayError, InvalidTaskError
from assay._files.names import ROLES, follow, plain
from assay._files.rows import RowFile
from assay._text import shorten
from assay._transport import Unreadable

_ID_COLUMNS = ("task_id", *(name for (name,) in ROLES["id"] if name != "task_id"))
_RESPONSE_COLUMNS = frozenset(name for tier in ROLES["response"] for name in tier)
_UNUSED_TESTS = frozenset({"base_input", "plus_input", "challenge_test_list"})


def benchmark_of(columns: Collection[str]) -> str | None:
    if "test_list" in columns:
        return "MBPP"
    return "HumanEval" if "test" in columns and "entry_point" in columns else None


def code_fields(row: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
    """The reference and the known solution of a row with plain names."""
    if "test_list" in row:
        setup = [*_texts(row, "test_imports"), *_texts(row, "test_setup_code")]
        reference = {"test_code": "\n".join(_texts(row, "test_list"))}
        if "".join(setup).strip():
            reference["setup_code"] = "\n".join(setup)
        solution = "".join(_texts(row, "code"))
    else:
        reference = {"test_code": row["test"], "entry_point": row["entry_point"]}
        body = "".join(_texts(row, "canonical_solution"))
        is_whole = f"def {row['entry_point']}(" in body
        solution = body if is_whole or not body else "".join(_texts(row, "prompt")) + body
    return {"language": row.get("language") or "python"} | reference, solution or None


def _texts(row: Mapping[str, Any], name: str) -> list[str]:
    value = row.get(name) or []
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise InvalidTaskError(f"`{name}` must hold text.")
    return texts


class Problems:
    """Held in memory, unlike the samples."""

    def __init__(self, path: str, id_field: str | None) -> None:
        self._id_fields = (id_field, *_ID_COLUMNS) if id_field else _ID_COLUMNS
        self._rows: dict[str, dict[str, Any]] = {}
        self._damage = ""
        with closing(RowFile(path)) as file:
            for row in file.rows():
                self._add(row, path)
        self.name, self.identity, self.is_table = file.name, file.identity, file.is_table
        if not self._rows:
            raise AssayError(f"{path} has no problem with a `task_id` or an `id`.{self._damage}")

    def _add(self, row: dict[str, Any] | Unreadable, path: str) -> None:
        if isinstance(row, Unreadable):
            self._damage = self._damage or f" In that file: {row.reason}"
        elif (key := self._key(row)) is not None:
            kept = {name: value for name, value in row.items() if plain(name) not in _RESPONSE_COLUMNS | _UNUSED_TESTS}
            if self._rows.setdefault(key, kept) != kept:
                raise AssayError(f"{path} has two different problems with the id {shorten(key, 60)!r}.")

    def joined(self, sample: dict[str, Any]) -> dict[str, Any]:
        """The problem's columns with the sample's. Where both have one, the problem's tests and answer stand."""
        if (key := self._key(sample)) is None:
            raise InvalidTaskError(f"The row has no `task_id` to look for in {self.name}. Name its field with --id.")
        if key not in self._rows:
            raise InvalidTaskError(f"{self.name} has no problem with the id {shorten(key, 60)!r}.{self._damage}")
        problem = self._rows[key]
        own = {plain(name): name for name in sample}
        if _RESPONSE_COLUMNS.isdisjoint(own) and "solution" in own:  # EvalPlus's name for a whole program
            sample = {"completion" if name == own["solution"] else name: value for name, value in sample.items()}
        names = {plain(name): name for name in problem}
        row = dict(problem)
        for name, value in sample.items():
            theirs = names.get(plain(name))
            if theirs is None or plain(name) in (*_ID_COLUMNS, "grader", "options"):
                row[theirs or name] = value
            elif plain(name) == "metadata" and isinstance(value, dict) and isinstance(row[theirs], dict):
                row[theirs] = row[theirs] | value
            elif value != row[theirs]:
                row[f"sample_{name}"] = value
        return row

    def _key(self, row: Mapping[str, Any]) -> str | None:
        value = next((value for field in self._id_fields if (value := follow(row, field)) is not None), None)
        return None if value is None else str(value).strip().removeprefix("Mbpp/")
