"""pass@k and mean reward over held-out problems."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from assay_trainer.rollouts import Group


def pass_at_k(samples: int, correct: int, k: int) -> float:
    """The chance that k of the samples, drawn without replacement, hold a correct one."""
    return 1 - math.comb(samples - correct, k) / math.comb(samples, k)


def summarise(groups: Sequence[Group], ks: Iterable[int]) -> dict[str, float]:
    """A response with no grade is not a wrong one: pass@k is over the problems that have k graded responses."""
    graded = [group.graded() for group in groups]
    metrics = {"ungraded": fmean(outcome is None for group in groups for outcome in group.outcomes())}
    if rewards := [fmean(outcome.reward for outcome in outcomes) for outcomes in graded if outcomes]:
        metrics["reward"] = fmean(rewards)
    verdicts = [[outcome.correct for outcome in outcomes if outcome.correct is not None] for outcomes in graded]
    for k in sorted(set(ks)):
        if chances := [pass_at_k(len(each), sum(each), k) for each in verdicts if len(each) >= k]:
            metrics[f"pass@{k}"] = fmean(chances)
    return metrics
