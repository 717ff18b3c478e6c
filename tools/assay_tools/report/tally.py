"""Everything that is counted as the results go by."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

from assay._contract import Result
from assay._errors import InvalidTaskError
from assay._files.names import field_of
from assay._reading import response_text
from assay._text import shorten
from assay_tools.output.results import TEXT_KEY
from assay_tools.report.failures import Failures, as_text, has_failed
from assay_tools.report.groups import Groups, Mark

MAX_FIELDS = 40
MAX_VALUES = 50
"""A metadata field with more values than this is offered only when asked for."""
MAX_VALUES_ASKED_FOR = 1000
NO_VALUE, OTHER_VALUES = "(none)", "(others)"
_BINS_PER_DOUBLING = 8
_FIELDS_TRIED = 200

_mark = lru_cache(maxsize=2**14)(Mark)  # equal marks are then one object


class Cell:
    """The results that have something in common."""

    __slots__ = ("graded", "judged", "outcomes", "reward", "right")

    def __init__(self) -> None:
        self.outcomes: defaultdict[str, int] = defaultdict(int)
        self.graded = self.judged = self.right = 0
        self.reward = 0.0

    def add(self, mark: Mark) -> None:
        reward, correct, outcome, _ = mark
        self.outcomes[outcome] += 1
        if reward is not None:
            self.graded += 1
            self.reward += reward
            if correct is not None:
                self.judged += 1
                self.right += correct

    def include(self, other: "Cell", sign: int = 1) -> None:
        for outcome, number in other.outcomes.items():
            self.outcomes[outcome] += sign * number
        self.graded += sign * other.graded
        self.judged += sign * other.judged
        self.right += sign * other.right
        self.reward += sign * other.reward

    @property
    def responses(self) -> int:
        return sum(self.outcomes.values())

    def figures(self) -> dict[str, Any]:
        return {
            "responses": self.responses,
            "graded": self.graded,
            "mean_reward": self.reward / self.graded if self.graded else None,
            "accuracy": self.right / self.judged if self.judged else None,
            "outcomes": {name: number for name, number in Counter(self.outcomes).most_common() if number},
        }


class Tally:
    """`by` are the fields that were asked for. `for_comparison` keeps a failure's feedback for each group."""

    def __init__(self, results: Iterable[Result], by: Iterable[str] = (), *, for_comparison: bool = False) -> None:
        self.groups = Groups()
        self.failures = Failures()
        self.overall = Cell()
        self.graders: defaultdict[str, Cell] = defaultdict(Cell)
        self.versions: set[tuple[str, str]] = set()
        self.asked: dict[str, defaultdict[str, Cell]] = {name: defaultdict(Cell) for name in by}
        self.fields: dict[str, defaultdict[str, Cell] | None] = {}
        """None for one with too many values."""
        self.lengths: dict[str, defaultdict[int, Cell]] = {unit: defaultdict(Cell) for unit in ("tokens", "characters")}
        self.components: defaultdict[str, Cell] = defaultdict(Cell)
        self.has_text = False
        for run in _runs(results):
            group = self.groups.group_for(run, _problem_of(run[0]))
            for result in run:
                group.marks.append(self._add(result, len(run)))
                if for_comparison and group.feedback is None and has_failed(result):
                    group.feedback = shorten(result.feedback, 300)
        for cell in self.graders.values():
            self.overall.include(cell)

    def _add(self, result: Result, group_size: int) -> Mark:
        answer = None if result.correct is None else answer_in(result.details)
        mark = _mark(result.reward, result.correct, sys.intern(result.verdict or result.status), answer)
        grader = result.grader or NO_VALUE
        self.graders[grader if grader in self.graders or len(self.graders) < MAX_VALUES else OTHER_VALUES].add(mark)
        if result.version:
            self.versions.add((grader, result.version))
        for name, value in result.components.items():
            if name in self.components or len(self.components) < MAX_VALUES:
                self.components[name].add(Mark(value, None, "", None))
        for name, cells in self.asked.items():
            value = field_of(result.to_dict(), name)
            is_per_response = isinstance(value, list) and 0 <= result.index < len(value) == group_size
            label = _label(value[result.index] if is_per_response else value)
            cells[label if label in cells or len(cells) < MAX_VALUES_ASKED_FOR else OTHER_VALUES].add(mark)
        response = self._add_metadata(result.metadata, mark) if result.metadata else None
        if has_failed(result):
            self.failures.add(result, response)
        return mark

    def _add_metadata(self, metadata: dict[str, Any], mark: Mark) -> str | None:
        """Returns the response, if it is there."""
        for name, value in _leaves(metadata, ""):
            if name not in self.fields and len(self.fields) < _FIELDS_TRIED:
                self.fields[name] = defaultdict(Cell)
            if (cells := self.fields.get(name)) is not None:
                cells[_label(value)].add(mark)
                if len(cells) > MAX_VALUES:
                    self.fields[name] = None
        text = metadata.get(TEXT_KEY)
        if not isinstance(text, dict) or (given := text.get("response")) is None:
            return None
        try:
            response = response_text(given)
        except InvalidTaskError:
            return as_text(given)
        self.has_text = True
        if mark.reward is not None:
            self.lengths["characters"][_bin_of(len(response))].add(mark)
            if isinstance(given, dict) and isinstance(tokens := given.get("tokens"), int):
                self.lengths["tokens"][_bin_of(tokens)].add(mark)
        return response


def answer_in(details: dict[str, Any]) -> str | None:
    """What the grader took for the final answer. A recipe keeps each part's details under that part's name."""
    answer = details.get("extracted")
    if answer is None and details:
        nested = (answer_in(part) for part in details.values() if isinstance(part, dict))
        return next(filter(None, nested), None)
    return None if answer is None else as_text(answer)


def bin_start(number: int) -> int:
    """The least length in a bin."""
    return math.ceil(2 ** (number / _BINS_PER_DOUBLING)) - 1


def _bin_of(length: int) -> int:
    return int(math.log2(min(length, 2**40) + 1) * _BINS_PER_DOUBLING)


def _runs(results: Iterable[Result]) -> Iterator[list[Result]]:
    return (list(run) for _, run in groupby(results, lambda result: (result.task, result.id)))


def _problem_of(result: Result) -> int | None:
    text = result.metadata.get(TEXT_KEY)
    if not isinstance(text, dict) or not text.get("prompt"):
        return None
    return hash((as_text(text["prompt"]), as_text(text.get("reference"))))


def _leaves(metadata: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in metadata.items():
        if isinstance(value, dict):
            if prefix.count(".") < 2 and name != TEXT_KEY:
                yield from _leaves(value, f"{prefix}{name}.")
        elif value is not None and not isinstance(value, list):
            yield prefix + name, value


def _label(value: Any) -> str:
    return NO_VALUE if value is None else shorten(as_text(value), 80)
