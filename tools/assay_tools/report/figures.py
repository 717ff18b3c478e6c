"""A tally's figures, as the JSON that `assay report --json` prints."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from assay_tools.report.estimates import Mean, Ranking, curve, ranking_of
from assay_tools.report.tally import MAX_FIELDS, NO_VALUE, Cell, Tally, bin_start
from assay_tools.report.voting import Score, majority

_MOST_LENGTH_BINS = 20
_MOST_BARS = 17
_DIGITS = re.compile(r"(\d{1,18})")


def figures(tally: Tally, name: str, score: Score) -> dict[str, Any]:
    rankings: Counter[Ranking] = Counter()
    rewards: Counter[float] = Counter()
    signal = Counter(dict.fromkeys(("all_right", "all_wrong", "same_reward", "mixed"), 0))
    for _, marks in tally.groups.samples():
        rankings[ranking_of(marks)] += 1
        earned = [mark.reward for mark in marks if mark.reward is not None]
        rewards.update(earned)
        if len(earned) > 1:
            verdicts = {mark.correct for mark in marks if mark.reward is not None}
            flat = "all_right" if verdicts == {True} else "all_wrong" if verdicts == {False} else "same_reward"
            signal[flat if min(earned) == max(earned) else "mixed"] += 1
    silent = Mean()
    silent.add(1, signal.total() - signal["mixed"])
    silent.add(0, signal["mixed"])
    return {
        "file": name,
        "tasks": rankings.total(),
        **tally.overall.figures(),
        "curve": curve(rankings),
        "majority": majority(tally.groups.samples(), score),
        "no_signal": (share := silent.as_share()) and share | signal,
        "solved": _solved(rankings),
        "rewards": _histogram(rewards),
        "length": _lengths(tally),
        "components": {name: cell.reward / cell.graded for name, cell in tally.components.items()},
        "versions": {grader: [each for _, each in same] for grader, same in groupby(sorted(tally.versions), _first)},
        "by": _breakdowns(tally),
    }


def _first(pair: tuple[str, str]) -> str:
    return pair[0]


def _breakdowns(tally: Tally) -> dict[str, list[dict[str, Any]]]:
    found = {name: _with_the_rest(cells, tally.overall) for name, cells in tally.fields.items() if cells}
    useful = [name for name, cells in found.items() if len(cells) > 1 and f"metadata.{name}" not in tally.asked]
    metadata = {f"metadata.{name}": found[name] for name in useful[:MAX_FIELDS] if name not in tally.asked}
    return {
        name: [{"value": value, **cells[value].figures()} for value in _in_order(cells)]
        for name, cells in ({"grader": tally.graders} | tally.asked | metadata).items()
    }


def _with_the_rest(cells: Mapping[str, Cell], overall: Cell) -> dict[str, Cell]:
    rest = Cell()
    rest.include(overall)
    for value, cell in cells.items():
        if value != NO_VALUE:
            rest.include(cell, -1)
    return dict(cells) | ({NO_VALUE: rest} if rest.responses else {})


def _in_order(values: Iterable[str]) -> list[str]:
    """Level 2 comes before level 10."""

    def key(value: str) -> tuple[bool, list[Any]]:
        parts = _DIGITS.split(value.casefold())
        return value.startswith("("), [int(part) if at % 2 else part for at, part in enumerate(parts)]

    return sorted(values, key=key)


def _solved(rankings: Counter[Ranking]) -> list[dict[str, Any]]:
    """Tasks by their share of right responses. The first and the last bar hold only those with none and with all."""
    shares: Counter[float] = Counter()
    steps = 1
    for ranking, tasks in rankings.items():
        if (total := sum(count for count, _ in ranking)) > 1:
            shares[sum(right for _, right in ranking) / total] += tasks
            steps = min(max(steps, total), _MOST_BARS - 1)
    bars = [0] * (steps + 1)
    for share, tasks in shares.items():
        bars[int(share) * steps if share in (0, 1) else min(steps - 1, max(1, round(share * steps)))] += tasks
    return [{"share": at / steps, "tasks": tasks} for at, tasks in enumerate(bars)] if shares else []


def _histogram(rewards: Counter[float]) -> list[dict[str, Any]]:
    if len(rewards) > _MOST_BARS:
        low = min(rewards)
        width = max(rewards) / (_MOST_BARS - 1) - low / (_MOST_BARS - 1)
        binned = Counter({low + at * width: 0 for at in range(_MOST_BARS)})
        for reward, number in rewards.items():
            binned[low + round(reward / width - low / width) * width if width else low] += number
        rewards = binned
    return [{"reward": reward, "responses": number} for reward, number in sorted(rewards.items())]


def _lengths(tally: Tally) -> dict[str, Any] | None:
    """In tokens if every response has its count."""
    totals = {unit: sum(cell.graded for cell in bins.values()) for unit, bins in tally.lengths.items()}
    unit = "tokens" if totals["tokens"] == totals["characters"] else "characters"
    if not (bins := tally.lengths[unit]):
        return None
    first = min(bins)
    width = math.ceil((max(bins) - first + 1) / _MOST_LENGTH_BINS)
    rows = []
    for start in range(first, max(bins) + 1, width):
        cell = Cell()
        for number in range(start, start + width):
            cell.include(bins.get(number) or Cell())
        if (least := bin_start(start)) <= (most := bin_start(start + width) - 1) or cell.graded:
            rows.append({"least": least, "most": max(least, most), **cell.figures()})
    return {"unit": unit, "bins": rows}
