"""The failures that a page lists: all of them or, past a budget, an even sample that keeps the rare kinds whole."""

from dataclasses import dataclass, field
from typing import Any

from assay import _json
from assay._contract import Result
from assay._errors import InvalidTaskError
from assay._reading import prompt_text
from assay._text import shorten
from assay_tools.output.results import TEXT_KEY

BUDGET_CHARACTERS = 16_000_000
LOW_SCORE = 0.5
"""Where a grader knows no right or wrong, a reward below this is listed."""
_LONGEST = {"response": 4000, "prompt": 1500, "reference": 1000, "feedback": 1500, "metadata": 400}
_ROW_OVERHEAD = 40


def has_failed(result: Result) -> bool:
    return result.reward is None or (result.reward < LOW_SCORE if result.correct is None else not result.correct)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else _json.dumps(value).decode()


@dataclass
class _Kind:
    rows: list[tuple[int, int, list[Any]]] = field(default_factory=list)
    """Each row's number among the failures, its size, and its cells."""
    seen: int = 0
    size: int = 0
    stride: int = 1


class Failures:
    COLUMNS = ("id", "index", "grader", "outcome", "reward", *_LONGEST)

    def __init__(self) -> None:
        self.total = 0
        self._size = 0
        self._kinds: dict[tuple[str | None, str], _Kind] = {}

    def add(self, result: Result, response: str | None) -> None:
        outcome = result.verdict or result.status
        key = (result.grader if result.verdict else None, outcome)
        kind = self._kinds.get(key) or self._kinds.setdefault(key, _Kind())
        self.total += 1
        kind.seen += 1
        if (kind.seen - 1) % kind.stride:
            return
        texts = [
            text and shorten(text, most) for text, most in zip(_texts(result, response), _LONGEST.values(), strict=True)
        ]
        row = [shorten(str(result.id)), result.index, shorten(result.grader or ""), outcome, result.reward, *texts]
        size = _ROW_OVERHEAD + sum(len(cell) for cell in row if isinstance(cell, str))
        kind.rows.append((self.total, size, row))
        kind.size += size
        self._size += size
        if self._size > BUDGET_CHARACTERS:
            self._thin(max(self._kinds.values(), key=lambda each: each.size))

    def _thin(self, kind: _Kind) -> None:
        kind.rows, kind.stride = kind.rows[::2], 2 * kind.stride
        kind.size = sum(size for _, size, _ in kind.rows)
        self._size = sum(each.size for each in self._kinds.values())

    def rows(self) -> list[list[Any]]:
        """In the file's order."""
        return [row for _, _, row in sorted(each for kind in self._kinds.values() for each in kind.rows)]


def _readable(reference: Any) -> str:
    """Programs and designs keep their lines."""
    if not isinstance(reference, dict):
        return as_text(reference)
    texts = {name: as_text(value) for name, value in reference.items()}
    return "\n".join(f"{name}:\n{text}" if "\n" in text else f"{name}: {text}" for name, text in texts.items())


def _texts(result: Result, response: str | None) -> list[str | None]:
    text = result.metadata.get(TEXT_KEY)
    text = text if isinstance(text, dict) else {}
    try:
        prompt = prompt_text(text.get("prompt"))
    except InvalidTaskError:
        prompt = as_text(text["prompt"])
    reference = None if text.get("reference") is None else _readable(text["reference"])
    metadata = {name: value for name, value in result.metadata.items() if name != TEXT_KEY}
    return [response, prompt or None, reference, result.feedback, as_text(metadata) if metadata else None]
