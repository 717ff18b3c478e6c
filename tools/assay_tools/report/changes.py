"""What differs between two files of results, task by task."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from assay._text import shorten
from assay_tools.report.estimates import Mean
from assay_tools.report.groups import Group
from assay_tools.report.tally import Tally

MAX_TASKS_LISTED = 2000


def changes(before: Tally, after: Tally) -> dict[str, Any]:
    """Tasks are paired by id, and those with the same id in the order that they come."""
    earlier = dict(_keyed(before))
    accuracy, reward = Mean(), Mean()
    counts = Counter(dict.fromkeys(("better", "worse", "same", "ungraded", "only_after"), 0))
    moves: Counter[tuple[str, str]] = Counter()
    changed = []
    for key, new in _keyed(after):
        if (old := earlier.pop(key, None)) is None:
            counts["only_after"] += 1
            continue
        if len(old.marks) == len(new.marks):
            pairs = zip(old.marks, new.marks, strict=True)
            moves.update((was.outcome, now.outcome) for was, now in pairs if was.outcome != now.outcome)
        steps = [
            None if was is None or now is None else now - was for was, now in zip(_means(old), _means(new), strict=True)
        ]
        for mean, step in zip((accuracy, reward), steps, strict=True):
            if step is not None:
                mean.add(step)
        step = next((step for step in steps if step and not math.isclose(step, 0, abs_tol=1e-9)), 0.0)
        counts["ungraded" if steps[1] is None else "better" if step > 0 else "worse" if step < 0 else "same"] += 1
        if step:
            changed.append((step, old, new))
    listed = heapq.nlargest(MAX_TASKS_LISTED, changed, key=lambda each: abs(each[0]))
    return {
        "tasks": dict(counts) | {"only_before": len(earlier)},
        "accuracy": accuracy.as_number(),
        "reward": reward.as_number(),
        "moves": [{"before": was, "after": now, "responses": number} for (was, now), number in moves.most_common()],
        "changed": [
            {"id": shorten(new.id), "step": step, "before": _side(old), "after": _side(new)}
            for step, old, new in sorted(listed, key=lambda each: each[0])
        ],
    }


def _keyed(tally: Tally) -> Iterator[tuple[tuple[str, int], Group]]:
    seen: Counter[str] = Counter()
    for group in tally.groups.all:
        seen[group.id] += 1
        yield (group.id, seen[group.id]), group


def _means(group: Group) -> list[float | None]:
    """The share of right responses, and the mean reward."""
    columns = ([mark.correct for mark in group.marks], [mark.reward for mark in group.marks])
    known = ([value for value in column if value is not None] for column in columns)
    return [sum(values) / len(values) if values else None for values in known]


def _side(group: Group) -> dict[str, Any]:
    right = sum(mark.correct is True for mark in group.marks)
    judged = sum(mark.correct is not None for mark in group.marks)
    return {"right": right, "judged": judged, "reward": _means(group)[1], "feedback": group.feedback}
