"""The failures that a page lists: all of them or, past a budget, an even sample that keeps the rare kinds whole."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from assay._contract import Result
from assay._text import shorten
from assay_tools.output.results import TEXT_KEY
from assay_tools.report.texts import as_text, kept_text, shown_prompt, shown_reference

BUDGET_CHARACTERS = 16_000_000
LOW_SCORE = 0.5
"""Where a grader knows no right or wrong, a reward below this is listed."""
_LONGEST = {"response": 4000, "prompt": 1500, "reference": 1000, "feedback": 1500, "metadata": 400}
_ROW_OVERHEAD = 40


def has_failed(result: Result) -> bool:
    """Whether a result is wrong, scored low, or has no grade."""
    if result.reward is None:
        return True
    if result.correct is None:
        return result.reward < LOW_SCORE
    return not result.correct


class _Row(NamedTuple):
    number: int
    """Among all the failures."""
    size: int
    cells: list[Any]


@dataclass
class _Sample:
    """Every `stride`th of the failures that have one grader and outcome."""

    rows: list[_Row] = field(default_factory=list)
    seen: int = 0
    size: int = 0
    stride: int = 1

    def halve(self) -> None:
        self.rows = self.rows[::2]
        self.stride *= 2
        self.size = sum(row.size for row in self.rows)


class Failures:
    """Collects failures as rows of cells."""

    COLUMNS = ("id", "index", "grader", "outcome", "reward", *_LONGEST)

    def __init__(self) -> None:
        self.total = 0
        self._size = 0
        self._samples: defaultdict[tuple[str | None, str], _Sample] = defaultdict(_Sample)

    def add(self, result: Result, response: str | None) -> None:
        grader = result.grader if result.verdict else None  # an invalid task may name anything
        sample = self._samples[grader, result.verdict or result.status]
        is_kept = sample.seen % sample.stride == 0
        self.total += 1
        sample.seen += 1
        if not is_kept:
            return
        cells = _cells(result, response)
        size = _ROW_OVERHEAD + sum(len(cell) for cell in cells if isinstance(cell, str))
        sample.rows.append(_Row(self.total, size, cells))
        sample.size += size
        self._size += size
        if self._size > BUDGET_CHARACTERS:
            self._thin()

    def rows(self) -> list[list[Any]]:
        """The cells of the failures that were kept, in the file's order."""
        kept = sorted(row for sample in self._samples.values() for row in sample.rows)
        return [row.cells for row in kept]

    def _thin(self) -> None:
        largest = max(self._samples.values(), key=lambda sample: sample.size)
        largest.halve()
        self._size = sum(sample.size for sample in self._samples.values())


def _cells(result: Result, response: str | None) -> list[Any]:
    kept = kept_text(result)
    metadata = {name: value for name, value in result.metadata.items() if name != TEXT_KEY}
    texts = {
        "response": response,
        "prompt": shown_prompt(kept.get("prompt")) or None,
        "reference": None if kept.get("reference") is None else shown_reference(kept["reference"]),
        "feedback": result.feedback,
        "metadata": as_text(metadata) if metadata else None,
    }
    return [
        shorten(str(result.id)),
        result.index,
        shorten(result.grader or ""),
        result.verdict or result.status,
        result.reward,
        *(text and shorten(text, _LONGEST[name]) for name, text in texts.items()),
    ]
