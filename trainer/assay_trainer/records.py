"""What a run leaves in its output folder."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from assay import _json
from assay._errors import AssayError
from assay_trainer.rollouts import Group

CURRICULUM_FILE = "assay_state.json"
_TRAINER_FILE = "trainer_state.json"  # the last that a checkpoint gets


class Records:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._metrics = folder / "metrics.jsonl"

    def starting_point(self, *, resume: bool) -> Path | None:
        """The checkpoint to go on from, if any. An earlier run is never overwritten unasked."""
        checkpoints = [path for path in self.folder.glob("checkpoint-*") if path.name.partition("-")[2].isdecimal()]
        if not resume and (checkpoints or self._metrics.exists()):
            raise AssayError(
                f"{self.folder} holds an earlier run. Pass --resume to go on with it, or another --output."
            )
        whole = [path for path in checkpoints if (path / _TRAINER_FILE).exists() and (path / CURRICULUM_FILE).exists()]
        if not whole and (self.folder / "model").exists():
            raise AssayError(f"{self.folder} holds a model, but no checkpoint to go on from. Pass another --output.")
        return max(whole, key=lambda path: int(path.name.partition("-")[2]), default=None)

    def begin(self, history: Iterable[dict[str, Any]]) -> None:
        """Steps that were logged after the checkpoint are about to be taken again."""
        _write(self._metrics, history)

    def log(self, entry: dict[str, Any]) -> None:
        with self._metrics.open("ab") as file:
            file.write(_json.dumps(entry) + b"\n")

    def save(self, kind: str, step: int, groups: Sequence[Group]) -> None:
        """A file that `assay score` reads, and beside it the one that it would write."""
        tasks = [
            group.task(step=step, trained=group.trained, advantages=group.advantages)
            if group.advantages
            else group.task(step=step)
            for group in groups
        ]
        results = (
            replace(result, task=position, metadata=tasks[position]["metadata"])
            for position, group in enumerate(groups)
            for result in group.results
        )
        _write(self.folder / kind / f"step-{step:06d}.tasks.jsonl", tasks)
        _write(self.folder / kind / f"step-{step:06d}.results.jsonl", results)


def _write(path: Path, rows: Iterable[Any]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(_json.dumps(row) + b"\n" for row in rows)
    except OSError as error:
        raise AssayError(f"Cannot write {path}: {error.strerror}.") from None
