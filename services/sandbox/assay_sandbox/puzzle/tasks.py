"""From a generator's name to tasks."""

import dataclasses
import hashlib
import random
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import msgspec

from assay import AssayError
from assay.grading import missing_extra, shorten, suggestion
from assay_sandbox.puzzle import catalogue
from assay_sandbox.puzzle.generators import Arithmetic, Sat, gym_stream

MAX_MISSES = 1000
"""Repeated or unusable problems in a row, after which a generator is taken to have run dry."""
_OWN: dict[str, type[Arithmetic | Sat]] = {"arithmetic": Arithmetic, "sat": Sat}


def names() -> list[str]:
    return [*_OWN, *sorted(catalogue.PUZZLES)]


def defaults(name: str) -> dict[str, Any]:
    """A generator's settings."""
    if name in _OWN:
        return msgspec.structs.asdict(_OWN[name]())
    if name not in catalogue.PUZZLES:
        raise AssayError(catalogue.why_not_offered(name, tuple(_OWN)))
    if not catalogue.is_installed():
        raise AssayError(missing_extra("puzzles", f"The puzzle {name!r}"))
    config = import_module("reasoning_gym.factory").DATASETS[name][1]()
    return {key: value for key, value in dataclasses.asdict(config).items() if key not in ("seed", "size")}


def generate(name: str, count: int, seed: int, config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Tasks with different prompts, and no responses yet."""
    known = defaults(name)
    for key in config.keys() - known.keys():
        raise AssayError(f"{name} has no setting {shorten(key)!r}.{suggestion(key, known)}")
    chance = random.Random(f"{name} {seed}")
    try:
        stream = (
            msgspec.convert(config, _OWN[name]).stream(chance) if name in _OWN else gym_stream(name, config, chance)
        )
    except msgspec.ValidationError as error:
        raise AssayError(f"Wrong setting for {name}: {str(error).replace('$.', '')}.") from None
    seen: set[bytes] = set()
    misses = 0
    while len(seen) < count:
        made = next(stream)
        if made is None or (digest := hashlib.blake2b(made.prompt.encode(), digest_size=16).digest()) in seen:
            if (misses := misses + 1) == MAX_MISSES:
                raise AssayError(f"With these settings, {name} ran out of new tasks after {len(seen):,}.")
            continue
        yield {
            "id": f"{name}-{seed}-{len(seen)}",
            "grader": "math" if name == "arithmetic" else "puzzle",
            "prompt": made.prompt,
            "reference": made.reference,
            "metadata": {"generator": name, "solution": made.solution},
        }
        seen.add(digest)
        misses = 0
