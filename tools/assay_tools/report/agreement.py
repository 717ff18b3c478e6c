"""How well verdicts agree with labels."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

Z_95 = 1.959964
_RIGHT_WORDS = ("true", "1", "1.0", "yes", "correct", "right", "pass")
_WRONG_WORDS = ("false", "0", "0.0", "no", "incorrect", "wrong", "fail")
_LABEL_WORDS = dict.fromkeys(_RIGHT_WORDS, True) | dict.fromkeys(_WRONG_WORDS, False)


class Rate(NamedTuple):
    """So many out of so many."""

    hits: int
    total: int

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.hits, self.total)


def wilson(hits: float, total: float) -> tuple[float, float]:
    """Wilson's interval, at 95%: unlike the normal approximation, it stays honest at 0 and at small counts."""
    weight = total + Z_95**2
    centre = (hits + Z_95**2 / 2) / weight
    margin = Z_95 * math.sqrt(hits * (total - hits) / total + Z_95**2 / 4) / weight
    return max(0.0, centre - margin), min(1.0, centre + margin)


@dataclass
class Agreement:
    """Counts of the responses labelled right and wrong, and of those among them that the grader misjudged."""

    right: int = 0
    wrong: int = 0
    right_failed: int = 0
    wrong_paid: int = 0

    def add(self, *, label: bool, correct: bool) -> None:
        if label:
            self.right += 1
            if not correct:
                self.right_failed += 1
        else:
            self.wrong += 1
            if correct:
                self.wrong_paid += 1

    @property
    def rates(self) -> dict[str, Rate]:
        total = self.right + self.wrong
        return {
            "accuracy": Rate(total - self.right_failed - self.wrong_paid, total),
            "right_failed": Rate(self.right_failed, self.right),
            "wrong_paid": Rate(self.wrong_paid, self.wrong),
        }


def as_label(value: Any) -> bool | None:
    """Read a label as right or wrong. None for anything that does not plainly say which."""
    if isinstance(value, str):
        return _LABEL_WORDS.get(value.strip().lower())
    return bool(value) if value in (0, 1) else None
