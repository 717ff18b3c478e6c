"""pass@k and best-of-n, without bias, and intervals for means over tasks."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from assay_tools.report.agreement import Z_95, wilson
from assay_tools.report.groups import Mark

LARGEST_K = 1024
_USUAL_KS = frozenset({*range(1, 9), 10, 100, *(2**power for power in range(LARGEST_K.bit_length()))})
_NO_VARIANCE = 1e-12


class Level(NamedTuple):
    """The responses of a group that earned one reward."""

    responses: int
    right: int


Ranking = tuple[Level, ...]
"""A group's levels, from the lowest reward up."""


class Mean:
    """The mean of one value per task. Tasks are what is sampled: the responses to one are far from independent."""

    def __init__(self) -> None:
        self.count = 0
        self._sum = 0.0
        self._squares = 0.0

    def add(self, value: float, times: int = 1) -> None:
        self.count += times
        self._sum += value * times
        self._squares += value * value * times

    @property
    def value(self) -> float:
        return self._sum / self.count

    @property
    def _variance(self) -> float:
        return max(0.0, self._squares / self.count - self.value * self.value)

    def as_share(self) -> dict[str, Any] | None:
        """The mean with Wilson's interval, for the number of yes-or-no trials that would vary as these values do."""
        if not self.count:
            return None
        share = min(1.0, max(0.0, self.value))
        spread = share * (1 - share)
        # One imagined yes-or-no task keeps a few tasks that happen to agree from looking certain.
        variance = (self._variance * self.count + spread) / (self.count + 1)
        trials = self.count * spread / variance if variance > _NO_VARIANCE else self.count
        return {"value": share, "interval": wilson(share * trials, trials), "tasks": self.count}

    def as_number(self) -> dict[str, Any] | None:
        """The mean with the normal interval, which takes two tasks."""
        if not self.count:
            return None
        interval = None
        if self.count > 1:
            margin = Z_95 * math.sqrt(self._variance / (self.count - 1))
            interval = (self.value - margin, self.value + margin)
        return {"value": self.value, "interval": interval, "tasks": self.count}


def ranking_of(marks: Iterable[Mark]) -> Ranking:
    """Rank those of a group's responses that are right or wrong."""
    by_reward: dict[float, list[bool]] = {}
    for mark in marks:
        if mark.correct is not None and mark.reward is not None:
            by_reward.setdefault(mark.reward, []).append(mark.correct)
    return tuple(Level(len(verdicts), verdicts.count(True)) for _, verdicts in sorted(by_reward.items()))


def size_of(ranking: Ranking) -> int:
    return sum(responses for responses, _ in ranking)


def right_in(ranking: Ranking) -> int:
    return sum(right for _, right in ranking)


def pass_at(k: int, ranking: Ranking) -> float:
    """The chance that k responses, drawn without replacement, include a right one."""
    total = size_of(ranking)
    return 1 - _all_among(total, k)[total - right_in(ranking)]


def best_of(k: int, ranking: Ranking) -> float:
    """The chance that the best paid of k responses is right, with ties broken at random."""
    all_among = _all_among(size_of(ranking), k)
    chance = 0.0
    below = 0
    for responses, right in ranking:
        best_is_here = all_among[below + responses] - all_among[below]
        chance += best_is_here * right / responses
        below += responses
    return chance


@lru_cache(maxsize=256)
def _all_among(total: int, k: int) -> Sequence[float]:
    """Item i is the chance that k of the total all fall among a given i: C(i, k) / C(total, k)."""
    chances = [0.0] * total + [1.0]
    for size in range(total, k, -1):
        chances[size - 1] = chances[size] * (size - k) / size
    return chances


def curve(rankings: Counter[Ranking]) -> list[dict[str, Any]]:
    """pass@k and best-of-k, up to the k that half of the tasks reach. Each is over the tasks that reach it."""
    sizes = {ranking: size_of(ranking) for ranking in rankings if ranking}
    tasks_by_size: Counter[int] = Counter()
    for ranking, size in sizes.items():
        tasks_by_size[size] += rankings[ranking]
    largest = min(_size_that_half_reach(tasks_by_size), LARGEST_K)
    points = []
    for k in sorted(k for k in _USUAL_KS | {largest} if 0 < k <= largest):
        passing = Mean()
        best = Mean()
        for ranking, size in sizes.items():
            if size >= k:
                passing.add(pass_at(k, ranking), rankings[ranking])
                best.add(best_of(k, ranking), rankings[ranking])
        points.append({"k": k, "pass": passing.as_share(), "best": best.as_share()})
    return points


def _size_that_half_reach(tasks_by_size: Counter[int]) -> int:
    reached = 0
    for size in sorted(tasks_by_size, reverse=True):
        reached += tasks_by_size[size]
        if 2 * reached >= tasks_by_size.total():
            return size
    return 0
