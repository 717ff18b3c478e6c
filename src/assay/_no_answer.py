"""Notices a run in which nearly every response is `no_answer`, which is seldom the policy's doing."""

import threading
from collections import Counter
from collections.abc import Iterable

from assay._contract import Result
from assay._text import shorten

NEARLY_ALL = 0.9
"""The share of the graded responses that must be `no_answer`."""
ENOUGH_MID_RUN = 64
"""How many responses must be graded before a run that goes on is judged. One hard problem's group is no run."""
ENOUGH_AT_END = 5
"""How many must be graded in a run that is over."""
_FEEDBACKS_KEPT = 100

# By `details["unfinished"]`.
_UNFINISHED_CAUSES = {
    "thinking_cut_off": (
        "Most were cut off while thinking: raise the limit on new tokens. If they do finish, the mark that closes"
        " the thinking was lost: decode with `skip_special_tokens=False`, or name the model's `family`."
    ),
    "thinking_missing": (
        "Most show no thinking, though the option `thinking` requires it: set it to `auto` for a model that does not"
        " think, name the model's `family`, or decode with `skip_special_tokens=False` to keep its marks."
    ),
}


class NoAnswerWatch:
    """Counts a run's results, and says once when nearly all are `no_answer`. Threads may share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._graded = 0
        self._unanswered = 0
        self._unfinished: Counter[str] = Counter()
        self._feedbacks: Counter[str] = Counter()
        self._said = False

    def note(self, results: Iterable[Result]) -> str | None:
        """Count the results, and return the warning if it has just become due."""
        self.add(results)
        return self._warning(ENOUGH_MID_RUN)

    def final_note(self) -> str | None:
        """Return the warning for a run that is over, however short, unless it was given already."""
        return self._warning(ENOUGH_AT_END)

    def add(self, results: Iterable[Result]) -> None:
        """Count the results without judging the run, for a caller that waits for `final_note`."""
        if self._said:
            return
        with self._lock:
            for result in results:
                if result.status == "graded":
                    self._graded += 1
                if result.verdict == "no_answer":
                    self._count_unanswered(result)

    def _count_unanswered(self, result: Result) -> None:
        self._unanswered += 1
        cause = result.details.get("unfinished")
        if isinstance(cause, str) and cause in _UNFINISHED_CAUSES:
            self._unfinished[cause] += 1
        elif result.feedback in self._feedbacks or len(self._feedbacks) < _FEEDBACKS_KEPT:
            self._feedbacks[result.feedback] += 1

    def _warning(self, enough: int) -> str | None:
        with self._lock:
            if self._said or self._graded < enough or self._unanswered < NEARLY_ALL * self._graded:
                return None
            self._said = True
            return f"{self._unanswered:,} of {self._graded:,} graded responses are `no_answer`. {self._likely_cause()}"

    def _likely_cause(self) -> str:
        finished = self._unanswered - self._unfinished.total()
        for cause, count in self._unfinished.most_common(1):
            if count >= finished:
                return _UNFINISHED_CAUSES[cause]
        feedback, _ = self._feedbacks.most_common(1)[0]
        return (
            f'The commonest feedback is "{shorten(feedback)}" Check that the prompt asks for the form that the grader'
            " reads (the option `answer_format`), and that the model's marks are known (the option `family`)."
        )
