"""Dynamic sampling: which groups are worth training on, and how many prompts it takes to find enough of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Literal

from msgspec import Meta, Struct

from assay_trainer.advantages import Rule, Score

_Share = Annotated[float, Meta(ge=0, le=1)]


class DynamicSampling(Struct, frozen=True, forbid_unknown_fields=True):
    pass_rate: tuple[_Share, _Share] = (0.0, 1.0)
    signal: Literal["correct", "reward"] = "correct"
    adaptive: bool = True
    max_rounds: Annotated[int, Meta(ge=1, le=1000)] = 8
    max_oversampling: Annotated[float, Meta(ge=1, le=1000)] = 8.0

    def __post_init__(self) -> None:
        if self.pass_rate[0] > self.pass_rate[1]:
            raise ValueError("`pass_rate` is [lowest, highest]")

    def keeps(self, group: Sequence[Score | None], rule: Rule) -> bool:
        """Whether to train on a group. By default shaping is ignored: a length penalty makes any look informative."""
        graded = [score for score in group if score is not None]
        if not graded:
            return False
        unshaped = graded
        if all(score.correct is not None for score in graded):
            unshaped = [Score(1.0 if score.correct else 0.0, score.correct) for score in graded]
        pass_rate = min(1.0, max(0.0, fmean(score.reward for score in unshaped)))
        has_signal = any(rule.advantages(unshaped if self.signal == "correct" else graded))
        return has_signal and self.pass_rate[0] <= pass_rate <= self.pass_rate[1]


@dataclass
class Yield:
    """CodeV-R1's estimate of the share of groups that will be kept, so that one round usually fills a batch."""

    lowest_step: float = 1.0
    lowest_round: float = 1.0

    def prompts_for(self, needed: int, max_oversampling: float) -> int:
        """How many prompts to sample, so that `needed` groups are kept."""
        share = max(min(self.lowest_step, self.lowest_round), 1 / max_oversampling)
        return math.ceil(round(needed / share, 6))

    def note_round(self, kept: int, graded: int) -> None:
        if graded:
            self.lowest_round = min(self.lowest_round, kept / graded)

    def note_step(self, kept: int, graded: int) -> None:
        if graded:
            self.lowest_step = min(self.lowest_step, kept / graded)
        self.lowest_round = 1.0
