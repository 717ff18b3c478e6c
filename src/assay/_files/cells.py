"""What a table's cells hold. They stay text, unless their column can only be a list or an object."""

import ast
import re
import warnings
from typing import Any

from assay import _json
from assay._files.names import GROUPS, ROLES, plain

_NESTING = frozenset({"metadata", "options", "reward_model", "extra_info", "details", "components"})
_STRUCTURED = GROUPS | _NESTING | {"messages", "test_list", "test_imports", "challenge_test_list"}
_RESPONSES = frozenset(name for tier in ROLES["response"] for name in tier) - GROUPS
_PROMPTS = frozenset(name for tier in ROLES["prompt"] for name in tier)
_MESSAGES = re.compile(r"""\s*\[\s*\{\s*["'](?:role|content)["']""")
_FORMULA = re.compile(r"('*)(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"-\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")
_STRING = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
_ADJACENT_STRINGS = re.compile(r"'\s*'")


def guarded(text: str) -> str:
    """With a leading apostrophe where a spreadsheet would see a formula. `unguarded` undoes it."""
    start = _FORMULA.match(text)
    if not start or _NUMBER.fullmatch(text):
        return text
    # One apostrophe at each end is a quotation and never a guard, so such a text gets none and no other becomes one.
    added = {0: 2, 1: 0}.get(len(start[1]), 1) if text.endswith("'") else 1
    return "'" * added + text


def unguarded(cell: str) -> str:
    start = _FORMULA.match(cell) if cell.startswith("'") else None
    if not start:
        return cell
    return cell[{1: 0, 2: 2}.get(len(start[1]), 1) if cell.endswith("'") else 1 :]


def structure_in(cell: str) -> Any:
    """A list or an object, written as JSON or as pandas writes one; else None."""
    cell = cell.strip()
    if not cell.startswith(("[", "{")):
        return None
    try:
        return _json.loads(cell.encode(errors="replace"))
    except ValueError:
        pass
    if _ADJACENT_STRINGS.search(_STRING.sub("'", cell)):  # NumPy prints no commas, and Python would join the items
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _json.loads(_json.dumps(ast.literal_eval(cell)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


class Columns:
    """Makes a table's row into what the same row would be in JSON."""

    def __init__(self, names: list[str], response_column: str | None) -> None:
        self._columns = []
        for name in names:
            parent, dot, key = name.partition(".")
            nested = bool(dot) and plain(parent) in _NESTING
            self._columns.append((name, plain(parent) if nested else plain(name), key if nested else None))
        self._responses = _RESPONSES | {plain(response_column or "response")}

    def row(self, cells: dict[str, str]) -> dict[str, Any]:
        """Raises ValueError, naming the column, for a cell that cannot be what its column needs."""
        row: dict[str, Any] = {}
        nested: dict[str, dict[str, Any]] = {}
        for name, kind, key in self._columns:
            cell = cells[name]
            if key is not None:
                if cell:
                    nested.setdefault(kind, {})[key] = _option(cell) if kind == "options" else cell
            elif kind in _STRUCTURED and cell.strip():
                row[name] = structure_in(cell)
                if row[name] is None:
                    raise ValueError(f"`{name}` must hold a JSON {'object' if kind in _NESTING else 'list'}")
            elif kind in _PROMPTS and _MESSAGES.match(cell):
                row[name] = structure_in(cell) or cell
            else:
                row[name] = cell if cell.strip() or kind in self._responses else None
        for kind, values in nested.items():
            name = next((name for name, each, key in self._columns if each == kind and key is None), kind)
            whole = row.get(name)
            row[name] = whole | values if isinstance(whole, dict) else values
        return row


def _option(cell: str) -> Any:
    word = cell.strip()
    try:
        return _json.loads((word.lower() if word.isalpha() else word).encode(errors="replace"))
    except ValueError:
        return word
