"""Everything that is counted as the results go by."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

from assay._contract import Result
from assay._files.names import field_of
from assay._text import shorten
from assay_tools.output.results import TEXT_KEY
from assay_tools.report.failures import Failures, has_failed
from assay_tools.report.groups import Groups, Mark
from assay_tools.report.texts import ShownResponse, as_text, kept_text, shown_response

MAX_FIELDS = 40
MAX_VALUES = 50
"""A metadata field with more values than this is offered only when asked for."""
MAX_VALUES_ASKED_FOR = 1000
NO_VALUE = "(none)"
OTHER_VALUES = "(others)"
_BINS_PER_DOUBLING = 8
_FIELDS_TRIED = 200
_DEEPEST_FIELD = 3
_LONGEST_BINNED = 2**40

_mark = lru_cache(maxsize=2**14)(Mark)  # equal marks are then one object


class Cell:
    """The results that have something in common."""

    __slots__ = ("graded", "judged", "outcomes", "reward", "right")

    def __init__(self) -> None:
        self.outcomes: defaultdict[str, int] = defaultdict(int)
        self.graded = 0
        self.judged = 0
        """How many are right or wrong, and not only scored."""
        self.right = 0
        self.reward = 0.0

    def add(self, mark: Mark) -> None:
        self.outcomes[mark.outcome] += 1
        if mark.reward is None:
            return
        self.graded += 1
        self.reward += mark.reward
        if mark.correct is not None:
            self.judged += 1
        if mark.correct:
            self.right += 1

    def include(self, other: "Cell", sign: int = 1) -> None:
        """Add another cell's counts or, with the sign -1, take them away."""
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
    """Counts results in one pass.

    `by` are the fields that were asked for. `for_comparison` keeps a failure's feedback for each group.
    """

    def __init__(self, results: Iterable[Result], by: Iterable[str] = (), *, for_comparison: bool = False) -> None:
        self.groups = Groups()
        self.failures = Failures()
        self.overall = Cell()
        self.graders: defaultdict[str, Cell] = defaultdict(Cell)
        self.versions: defaultdict[str, set[str]] = defaultdict(set)
        self.asked: dict[str, defaultdict[str, Cell]] = {name: defaultdict(Cell) for name in by}
        self.fields: dict[str, defaultdict[str, Cell] | None] = {}
        """The metadata's fields. None for one with too many values."""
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
        _cell_for(self.graders, grader, MAX_VALUES).add(mark)
        if result.version:
            self.versions[grader].add(result.version)
        for name, value in result.components.items():
            if name in self.components or len(self.components) < MAX_VALUES:
                self.components[name].add(Mark(value, None, "", None))
        for name, cells in self.asked.items():
            value = field_of(result.to_dict(), name)
            if isinstance(value, list) and len(value) == group_size and result.index in range(group_size):
                value = value[result.index]
            _cell_for(cells, _label(value), MAX_VALUES_ASKED_FOR).add(mark)
        self._add_metadata(result.metadata, mark)
        sent = kept_text(result).get("response")
        response = None if sent is None else shown_response(sent)
        if response:
            self._add_length(response, mark)
        if has_failed(result):
            self.failures.add(result, response.text if response else None)
        return mark

    def _add_metadata(self, metadata: dict[str, Any], mark: Mark) -> None:
        for name, value in _leaves(metadata, ""):
            if name not in self.fields and len(self.fields) < _FIELDS_TRIED:
                self.fields[name] = defaultdict(Cell)
            if (cells := self.fields.get(name)) is not None:
                cells[_label(value)].add(mark)
                if len(cells) > MAX_VALUES:
                    self.fields[name] = None

    def _add_length(self, response: ShownResponse, mark: Mark) -> None:
        if response.characters is None:
            return
        self.has_text = True
        if mark.reward is not None:
            self.lengths["characters"][_bin_of(response.characters)].add(mark)
            if response.tokens is not None:
                self.lengths["tokens"][_bin_of(response.tokens)].add(mark)


def _cell_for(cells: defaultdict[str, Cell], label: str, most: int) -> Cell:
    """A label's cell or, once there are too many, the one that all further labels share."""
    return cells[label if label in cells or len(cells) < most else OTHER_VALUES]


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
    return int(math.log2(min(length, _LONGEST_BINNED) + 1) * _BINS_PER_DOUBLING)


def _runs(results: Iterable[Result]) -> Iterator[list[Result]]:
    """The results, with the consecutive ones of a task together."""
    return (list(run) for _, run in groupby(results, lambda result: (result.task, result.id)))


def _problem_of(result: Result) -> int | None:
    kept = kept_text(result)
    if not kept.get("prompt"):
        return None
    return hash((as_text(kept["prompt"]), as_text(kept.get("reference"))))


def _leaves(metadata: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """The dotted name and the value of each field that holds text, a number or a truth value."""
    for name, value in metadata.items():
        if isinstance(value, dict):
            if prefix.count(".") + 1 < _DEEPEST_FIELD and name != TEXT_KEY:
                yield from _leaves(value, f"{prefix}{name}.")
        elif value is not None and not isinstance(value, list):
            yield prefix + name, value


def _label(value: Any) -> str:
    return NO_VALUE if value is None else shorten(as_text(value), 80)
