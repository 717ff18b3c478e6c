"""Cuts a solution into steps, and turns their scores into rewards."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

MAX_STEPS = 128
"""With more, neighbours are joined: every character is still checked."""
PURE_TEMPERATURE = 0.1
Split = Literal["auto", "paragraphs", "lines"]
_LINE = re.compile(r"\S(?:[^\n]*\S)?")


def spans(text: str, split: Split) -> list[tuple[int, int]]:
    lines = [line.span() for line in _LINE.finditer(text)]
    paragraphs = lines[:1]
    for before, line in pairwise(lines):
        if text.count("\n", before[1], line[0]) > 1:
            paragraphs.append(line)
        else:
            paragraphs[-1] = paragraphs[-1][0], line[1]
    found = paragraphs if split == "paragraphs" or (split == "auto" and len(paragraphs) > 1) else lines
    size = math.ceil(len(found) / MAX_STEPS) or 1
    return [(found[at][0], found[min(at + size, len(found)) - 1][1]) for at in range(0, len(found), size)]


def by_minimum(scores: Sequence[float]) -> tuple[float, list[float]]:
    """The lowest score, and PURE's reward for each step: P(good) − P(bad), weighted towards the worst."""
    signed = [2 * score - 1 for score in scores]
    weights = [math.exp(-each / PURE_TEMPERATURE) for each in signed]
    return min(scores), [weight / sum(weights) * each for weight, each in zip(weights, signed, strict=True)]


def by_clip_and_delta(scores: Sequence[float], threshold: float) -> tuple[float, list[float]]:
    """1 less every shortfall, as a share of the threshold; and each step's Clip-Delta reward (arXiv 2410.15115)."""
    clipped = [min(score - threshold, 0.0) for score in scores]
    deltas = [this - following for this, following in pairwise([*clipped[:-1], 0.0])]
    return max(0.0, 1 + sum(clipped) / threshold), [*deltas, 0.0]
