"""What a run has ready before its model is loaded."""

from dataclasses import dataclass
from pathlib import Path

from assay_trainer.config import RunConfig
from assay_trainer.problems import Problem
from assay_trainer.records import Records
from assay_trainer.rewards import Rewards


@dataclass
class Run:
    """All that a run needs but the model. The problems are by their source's name."""

    config: RunConfig
    training: dict[str, list[Problem]]
    held_out: dict[str, list[Problem]]
    rewards: Rewards
    records: Records
    checkpoint: Path | None
