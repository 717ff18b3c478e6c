"""One run from start to end. Whatever can be checked without the model is checked before torch is imported."""

import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from assay._client import Client
from assay._errors import AssayError, missing_extra
from assay._settings import load_settings
from assay_trainer.config import RunConfig, Source, load_config
from assay_trainer.problems import Problem, read_problems
from assay_trainer.records import Records
from assay_trainer.rewards import Rewards
from assay_trainer.run import Run

_STOPPED = 1


def train(run_file: str, *, url: str | None, output: str | None, resume: bool, settings: str | None) -> int:
    """Train as the run's file says, and return the exit status."""
    path = Path(run_file)
    config = load_config(path)
    records = Records(Path(output or config.output or Path("runs", path.stem)).expanduser())
    checkpoint = records.starting_point(resume=resume)
    training = _read(config.data, "data", path.parent, config)
    held_out = _read(config.evaluation.data, "evaluation.data", path.parent, config) if config.evaluation else {}
    everything = [*training.values(), *held_out.values()]
    if len({isinstance(problem.prompt, str) for problems in everything for problem in problems}) > 1:
        raise AssayError("Some prompts are text and some are chat messages. Set `chat: true` to make them all chat.")
    is_main = os.environ.get("RANK", "0") == "0"

    with Client(url or load_settings(settings).url, config=settings) as client:
        rewards = Rewards(client)
        for problems in everything:
            rewards.respell(problems)
            if is_main:
                rewards.probe(problems)
        if not all(map(find_spec, ("torch", "trl", "peft"))):
            raise AssayError(missing_extra("train", "Training"))
        if config.trl.get("use_vllm") and not find_spec("vllm"):
            raise AssayError(missing_extra("vllm", "`trl.use_vllm`"))
        from assay_trainer.grpo.assembly import fit

        stop_reason = fit(Run(config, training, held_out, rewards, records, checkpoint))
    if is_main:
        ending = f"Stopped: {stop_reason}" if stop_reason else f"The model is in {records.folder / 'model'}."
        print(f"assay: {ending}", file=sys.stderr)
    return _STOPPED if stop_reason else 0


def _read(sources: Mapping[str, Source], section: str, folder: Path, config: RunConfig) -> dict[str, list[Problem]]:
    return {
        name: read_problems(name, source, folder, chat=config.chat, section=section) for name, source in sources.items()
    }
