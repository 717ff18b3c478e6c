"""Dynamic sampling: which groups are worth training on, and how many prompts it takes to find enough of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Literal

from msgspec import Meta, Struct

from assay_trainer.advantages import Outcome, Rule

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

    def keeps(self, group: Sequence[Outcome | None], rule: Rule) -> bool:
        """By default shaping is ignored: small differences in a length penalty make a group look informative."""
        graded = [outcome for outcome in group if outcome is not None]
        if not graded:
            return False
        unshaped = graded
        if all(outcome.correct is not None for outcome in graded):
            unshaped = [Outcome(float(bool(outcome.correct)), outcome.correct) for outcome in graded]
        pass_rate = min(1.0, max(0.0, fmean(outcome.reward for outcome in unshaped)))
        has_signal = any(rule.advantages(unshaped if self.signal == "correct" else graded))
        return has_signal and self.pass_rate[0] <= pass_rate <= self.pass_rate[1]


@dataclass
class Yield:
    """CodeV-R1's estimate of the share of groups that will be kept, so that one round usually fills a batch."""

    lowest_step: float = 1.0
    lowest_round: float = 1.0

    def prompts_for(self, needed: int, max_oversampling: float) -> int:
        share = max(min(self.lowest_step, self.lowest_round), 1 / max_oversampling)
        return math.ceil(round(needed / share, 6))

    def note_round(self, kept: int, graded: int) -> None:
        if graded:
            self.lowest_round = min(self.lowest_round, kept / graded)

    def note_step(self, kept: int, graded: int) -> None:
        if graded:
            self.lowest_step = min(self.lowest_step, kept / graded)
        self.lowest_round = 1.0
