"""The example package, installed outside the checkout: a rule grader, a jailed grader and a judge."""

import re
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT, as_lines, from_lines, run_assay
from servers import Cluster
from stand_in import StandIn

PACKAGE = ROOT / "examples" / "own_graders"
CALL = {"id": "1", "type": "function", "function": {"name": "send", "arguments": '{"text": "Go away."}'}}
RUDE_IN_A_CALL = [
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "Sent."},
    {"role": "assistant", "content": "I have written to them."},
]
TASKS = [
    {"grader": "anagram", "reference": "listen", "responses": ["<think>Hm.</think>silent", "listen"]},
    {"grader": "anagram", "reference": "listen", "response": "listen", "options": {"allow_same": True}},
    {"grader": "anagram", "reference": "two words", "response": "a"},
    {
        "grader": "golf",
        "reference": "42",
        "responses": ["```python\nprint(6*7)\n```", "print(41)", "while True: pass", f"open({__file__!r})"],
        "options": {"par": 5},
    },
    {
        "grader": "tone",
        "prompt": "Decline the invitation.",
        "responses": ["Thank you, but I cannot come.", RUDE_IN_A_CALL, "Solution:"],
        "options": {"tone": "gracious"},
    },
    {"grader": "tone", "response": "Hello there.", "options": {"tone": 3}},
]
EXPECTED = [
    *[("accepted", 1), ("wrong_answer", 0), ("accepted", 1), (None, None)],
    *[("accepted", 0.5), ("wrong_answer", 0), ("time_limit", 0), ("runtime_error", 0)],
    *[("accepted", 1), ("wrong_answer", 0), ("no_answer", 0), (None, None)],
]


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    """An environment in which the package is installed, and a judge is running."""
    folder = tmp_path_factory.mktemp("own")
    source = shutil.copytree(PACKAGE, folder / "source")
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", folder / "site", source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, timeout=120)

    def answer(asked):
        assert "Is the assistant gracious throughout?" in asked.text
        return "no" if "Go away" in asked.quoted["response"] else "yes"

    with StandIn(answer) as judge:
        yield {
            "PYTHONPATH": str(folder / "site"),
            "ASSAY_PLUGINS": "",
            "ASSAY_JUDGE_URL": judge.url,
            "ASSAY_JUDGE_MODEL": "m",
        }


def outcomes(results):
    return [(result["verdict"], result["reward"]) for result in results]


def test_embedded(variables):
    assert outcomes(from_lines(run_assay("score", "-", stdin=as_lines(TASKS), **variables).stdout)) == EXPECTED


@pytest.mark.heavy
def test_each_goes_to_its_own_services_workers(variables, tmp_path):
    with Cluster(tmp_path) as cluster:
        gateway = cluster.gateway(**variables)
        for service in ("verifier", "sandbox", "rm"):
            cluster.worker(service, **variables)
        assert outcomes(gateway.score(*TASKS)) == EXPECTED


def test_it_uses_public_names_alone_and_the_manual_shows_it():
    page = (ROOT / "docs" / "own-graders.md").read_text()
    for name in ("anagram", "golf", "tone"):
        source = (PACKAGE / "own_graders" / f"{name}.py").read_text()
        assert set(re.findall(r"^(?:from|import) (\S+)", source, re.M)) <= {"assay.grading", "assay.grading.answers"}
        assert source in page
