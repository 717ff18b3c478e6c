"""The few lines that close a run."""

import re
import time
from collections import Counter

from assay._contract import Result
from assay._no_answer import NoAnswerWatch
from assay._text import shorten
from assay_tools.cli.terminal import count, printable

_REASONS_KEPT = 100
_REASONS_SHOWN = 5
_NUMBER = re.compile(r"\d+")


class Summary:
    """Counts a run's results as they come."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._tasks = 0
        self._outcomes: Counter[str] = Counter()
        self._graded = 0
        self._reward = 0.0
        self._reasons: Counter[str] = Counter()
        self._first_with_reason: dict[str, Result] = {}
        self._no_answer = NoAnswerWatch()

    @property
    def exit_status(self) -> int:
        return 0 if self._graded == self._outcomes.total() else 1

    def add(self, results: list[Result]) -> None:
        self._no_answer.add(results)
        for result in results:
            if result.index == 0:
                self._tasks += 1
            self._outcomes[result.verdict or result.status] += 1
            if result.reward is None:
                self._add_reason(result)
            else:
                self._graded += 1
                self._reward += result.reward

    def closing_text(self) -> str:
        """What to print once the run is over."""
        total = self._outcomes.total()
        seconds = time.monotonic() - self._began
        headline = f"{count(total, 'response')} to {count(self._tasks, 'task')} in {seconds:.1f} s"
        if self._graded:
            headline += f"; mean reward {self._reward / self._graded:.3f}"
        lines = [headline]
        lines += [f"  {name:<14}{number:>10,}{number / total:>8.1%}" for name, number in self._outcomes.most_common()]
        if self._reasons:
            lines.append(f"{count(total - self._graded, 'response')} got no grade, and no reward:")
        for reason, number in self._reasons.most_common(_REASONS_SHOWN):
            first = self._first_with_reason[reason]
            example = f"{number:,} like task {shorten(str(first.id), 40)}: {shorten(first.feedback, 300)}"
            lines.append(f"  {printable(example)}")
        if warning := self._no_answer.final_note():
            lines.append(printable(warning))
        return "\n".join(lines)

    def _add_reason(self, result: Result) -> None:
        # Only for choosing examples: a result with no grade has only its feedback, which may hold a line number.
        reason = _NUMBER.sub("", result.feedback)
        if reason in self._reasons or len(self._reasons) < _REASONS_KEPT:
            self._reasons[reason] += 1
            self._first_with_reason.setdefault(reason, result)
