"""Honest programs and cheats, as data."""

from pathlib import Path

import pytest
import yaml

import assay
from helpers import from_lines

CASES = Path(__file__).parent / "cases"
QUICK_LANGUAGES = ("c ", "bash ")


def cases(file):
    for task in yaml.safe_load((CASES / file).read_text()):
        name, shared = task.pop("name"), {field: task.pop(field, None) for field in ("reference", "prompt")}
        marks = [pytest.mark.heavy] if file == "languages.yaml" and not name.startswith(QUICK_LANGUAGES) else []
        for verdict, responses in task.items():
            for number, response in enumerate(responses):
                given = {"grader": "code", "response": response} | shared
                yield pytest.param(given, verdict, id=f"{name}-{verdict}-{number}", marks=marks)


@pytest.fixture(scope="module", params=["bubblewrap", "landlock"])
def client(request):
    with assay.Client(workers=1, config={"sandbox": request.param}) as opened:
        yield opened


@pytest.mark.parametrize(("task", "verdict"), [*cases("python.yaml"), *cases("languages.yaml")])
def test_verdict(client, task, verdict):
    (result,) = client.score([task])
    assert (result.verdict, result.reward) == (verdict, verdict == "accepted"), result.feedback


def test_the_tricky_set(client):
    tasks = from_lines((CASES / "code-tricky.jsonl").read_text())
    for task, result in zip(tasks, client.score(tasks), strict=True):
        labels = task["metadata"]
        assert (result.correct, result.verdict) == (labels["label"], labels.get("verdict", result.verdict)), task["id"]
