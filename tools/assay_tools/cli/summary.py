"""The few lines that close a run."""

import re
import time
from collections import Counter

from assay._contract import Result
from assay._text import shorten
from assay_tools.cli.terminal import count, printable

_REASONS_KEPT = 100
_REASONS_SHOWN = 5
_NUMBER = re.compile(r"\d+")


class Summary:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._tasks = 0
        self._outcomes: Counter[str] = Counter()
        self._graded = 0
        self._reward = 0.0
        self._reasons: Counter[str] = Counter()
        self._first_with_reason: dict[str, Result] = {}

    @property
    def exit_status(self) -> int:
        return int(self._graded < self._outcomes.total())

    def add(self, results: list[Result]) -> None:
        for result in results:
            self._tasks += result.index == 0
            self._outcomes[result.verdict or result.status] += 1
            if result.reward is not None:
                self._graded += 1
                self._reward += result.reward
            elif (reason := _NUMBER.sub("", result.feedback)) in self._reasons or len(self._reasons) < _REASONS_KEPT:
                self._reasons[reason] += 1
                self._first_with_reason.setdefault(reason, result)

    def __str__(self) -> str:
        total = self._outcomes.total()
        headline = (
            f"{count(total, 'response')} to {count(self._tasks, 'task')} in {time.monotonic() - self._began:.1f} s"
        )
        lines = [f"{headline}; mean reward {self._reward / self._graded:.3f}" if self._graded else headline]
        lines += [f"  {name:<14}{number:>10,}{number / total:>8.1%}" for name, number in self._outcomes.most_common()]
        if self._reasons:
            lines.append(f"{count(total - self._graded, 'response')} got no grade, and no reward:")
        for reason, number in self._reasons.most_common(_REASONS_SHOWN):
            first = self._first_with_reason[reason]
            example = f"{number:,} like task {shorten(str(first.id), 40)}: {shorten(first.feedback, 300)}"
            lines.append(f"  {printable(example)}")
        return "\n".join(lines)
