"""pass@k and best-of-n, without bias, and intervals for means over tasks."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from assay_tools.report.agreement import Z_95, wilson
from assay_tools.report.groups import Mark

LARGEST_K = 1024
Ranking = tuple[tuple[int, int], ...]
"""A group's distinct rewards from the lowest up: how many responses earned each, and how many of those are right."""


class Mean:
    """Of one value per task. Tasks are what is sampled: the responses to one are far from independent."""

    def __init__(self) -> None:
        self.count = 0
        self._sum = self._squares = 0.0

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
        """Wilson's interval, for the number of yes-or-no trials that would vary as these values do."""
        if not self.count:
            return None
        share = min(1.0, max(0.0, self.value))
        spread = share * (1 - share)
        # One imagined yes-or-no task keeps a few tasks that happen to agree from looking certain.
        variance = (self._variance * self.count + spread) / (self.count + 1)
        trials = self.count * spread / variance if variance > 1e-12 else self.count
        return {"value": share, "interval": wilson(share * trials, trials), "tasks": self.count}

    def as_number(self) -> dict[str, Any] | None:
        if not self.count:
            return None
        margin = Z_95 * math.sqrt(self._variance / (self.count - 1)) if self.count > 1 else None
        interval = None if margin is None else (self.value - margin, self.value + margin)
        return {"value": self.value, "interval": interval, "tasks": self.count}


def ranking_of(marks: Iterable[Mark]) -> Ranking:
    """Of the responses that are right or wrong."""
    levels: dict[float, list[int]] = {}
    for reward, correct, _, _ in marks:
        if correct is not None and reward is not None:
            level = levels.setdefault(reward, [0, 0])
            level[0] += 1
            level[1] += correct
    return tuple((levels[reward][0], levels[reward][1]) for reward in sorted(levels))


def pass_at(k: int, ranking: Ranking) -> float:
    """The chance that k responses, drawn without replacement, include a right one."""
    total, right = map(sum, zip(*ranking, strict=True))
    return 1 - _all_among(total, k)[total - right]


def best_of(k: int, ranking: Ranking) -> float:
    """The chance that the best paid of k responses is right, with ties broken at random."""
    chances = _all_among(sum(count for count, _ in ranking), k)
    result, below = 0.0, 0
    for count, right in ranking:
        result += (chances[below + count] - chances[below]) * right / count
        below += count
    return result


@lru_cache(maxsize=256)
def _all_among(total: int, k: int) -> Sequence[float]:
    """Item i is the chance that k of the total all fall among a given i: C(i, k) / C(total, k)."""
    chances = [0.0] * total + [1.0]
    for size in range(total, k, -1):
        chances[size - 1] = chances[size] * (size - k) / size
    return chances


def curve(rankings: Counter[Ranking]) -> list[dict[str, Any]]:
    """Up to the k that half of the tasks reach. Each point is over the tasks with at least k responses."""
    sizes = {ranking: sum(count for count, _ in ranking) for ranking in rankings if ranking}
    tasks: Counter[int] = Counter()
    for ranking, size in sizes.items():
        tasks[size] += rankings[ranking]
    reached, top = 0, 0
    for top in sorted(tasks, reverse=True):
        if 2 * (reached := reached + tasks[top]) >= tasks.total():
            break
    top = min(top, LARGEST_K)
    usual = {*range(1, 9), 10, 100, *(2**power for power in range(11)), top}
    points = []
    for k in sorted(k for k in usual if 0 < k <= top):
        passing, best = Mean(), Mean()
        for ranking, size in sizes.items():
            if size >= k:
                passing.add(pass_at(k, ranking), rankings[ranking])
                best.add(best_of(k, ranking), rankings[ranking])
        points.append({"k": k, "pass": passing.as_share(), "best": best.as_share()})
    return points
