"""What columns are called in the files that people have."""

import re
from collections.abc import Mapping
from typing import Any

from assay._contract import RESULT_FIELDS, TASK_FIELDS

# For each part of a task, tiers of names. A name outranks those of later tiers; two of one tier are ambiguous.
ROLES: dict[str, tuple[tuple[str, ...], ...]] = {
    "response": (
        ("response", "responses"),
        (
            *("completion", "completions", "output", "generation", "generations", "generated_text"),
            *("prediction", "predictions", "model_output", "model_response", "model_answer"),
        ),
    ),
    "reference": (
        ("reference",),
        (
            *("answer", "ground_truth", "gold", "solution"),
            *("gold_answer", "expected_answer", "reference_answer", "correct_answer"),
        ),
        ("target", "gt", "gts"),
    ),
    "prompt": (("prompt",), ("question", "problem"), ("input",), ("query",), ("instruction",)),
    "id": (("id",), ("task_id",), ("problem_id",), ("question_id",), ("unique_id",), ("uid",)),
}
GROUPS = frozenset({"responses", "completions", "generations", "predictions"})
PROBLEM_COLUMNS = frozenset(
    {"test", "entry_point", "canonical_solution", "test_list", "test_setup_code", "test_imports"}
    | {"challenge_test_list", "text", "code"}
)
"""Those of HumanEval and MBPP."""
TASK_COLUMNS = frozenset(
    {name for tiers in ROLES.values() for tier in tiers for name in tier}
    | {*TASK_FIELDS, "messages", "data_source", "reward_model"}
)
KNOWN = TASK_COLUMNS | PROBLEM_COLUMNS | frozenset(RESULT_FIELDS)

_WORD_BREAK = re.compile(r"[\s-]+|(?<=[a-z])(?=[A-Z])")


def plain(name: str) -> str:
    """`Ground Truth`, `groundTruth` and `GROUND-TRUTH` are all `ground_truth`."""
    return lowered if (lowered := name.lower()) in KNOWN else _WORD_BREAK.sub("_", name.strip()).lower()


def follow(value: Any, path: str) -> Any:
    """The value at a dotted path, in any letter case, or None. A key may itself hold dots."""
    if not isinstance(value, Mapping):
        return None
    if path in value:
        return value[path]
    first, dot, rest = path.partition(".")
    if dot and first in value:
        return follow(value[first], rest)
    keys = {plain(key): key for key in value}
    if (key := keys.get(plain(path))) is not None:
        return value[key]
    return follow(value[key], rest) if dot and (key := keys.get(plain(first))) is not None else None


def field_of(row: Mapping[str, Any], path: str) -> Any:
    """A field of a task or a result, whose own columns were moved into its metadata."""
    value = follow(row.get("metadata"), path) if path not in row else None
    return follow(row, path) if value is None else value
