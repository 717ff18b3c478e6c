import subprocess
import sys

from helpers import ROOT, TESTS


def printed_by(script):
    return subprocess.run(
        [sys.executable, ROOT / "scripts" / script], capture_output=True, text=True, check=True
    ).stdout


def test_nothing_is_withdrawn_and_nothing_is_offered_by_accident():
    promised = set((TESTS / "public-surface.txt").read_text().splitlines())
    offered = set(printed_by("public-surface").splitlines())
    assert not promised - offered, "Users rely on these. Keep each working, as an alias if need be."
    assert not offered - promised, "If these are meant to be kept for ever, run `make generated`."


def test_the_grader_reference_is_current():
    assert (ROOT / "docs" / "graders.md").read_text() == printed_by("grader-reference"), "Run `make generated`."
