"""The grader's figures on labelled sets that are kept beside the repository."""

import json
from pathlib import Path

import pytest

from assay_verifier.math.reading import read

CASES = Path(__file__).resolve().parents[3] / "shared" / "cases"
pytestmark = [pytest.mark.heavy, pytest.mark.skipif(not CASES.is_dir(), reason="the labelled sets are absent")]


def rows(name: str) -> list[dict]:
    with (CASES / name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def errors(grade, labelled: list[dict]) -> tuple[int, int]:
    """Right answers failed, and wrong answers paid."""
    failed = paid = 0
    for row in labelled:
        correct = grade(row["response"], row["reference"], row.get("prompt", ""), **row.get("options", {})).correct
        failed += row["metadata"]["label"] and not correct
        paid += correct and not row["metadata"]["label"]
    return failed, paid


def test_public_answers(grade):
    labelled = rows("math.jsonl")
    failed, paid = errors(grade, labelled)
    assert 1 - (failed + paid) / len(labelled) >= 0.93
    assert paid <= 6


def test_tricky_answers(grade):
    failed, paid = errors(grade, rows("math-tricky.jsonl"))
    assert paid == 0
    assert failed <= 1


def test_references_equal_themselves_and_are_understood(grade):
    references = [row["reference"] for row in rows("math-references.jsonl")]
    assert [text for text in references if not grade(text, text, extract="none").correct] == []
    assert sum(read(text).understood for text in references) >= 0.95 * len(references)
