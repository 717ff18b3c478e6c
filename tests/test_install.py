"""The project as users get it, outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from helpers import ROOT, from_lines

pytestmark = pytest.mark.heavy


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_scores_a_file(tmp_path, source):
    requirement = f"git+file://{ROOT}"
    if source == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    run("env/bin/pip", "install", requirement, cwd=tmp_path)
    shutil.copy(ROOT / "examples" / "rollouts.jsonl", tmp_path)

    results = from_lines(run("env/bin/assay", "score", "rollouts.jsonl", cwd=tmp_path))
    assert results
    assert [each["correct"] for each in results] == [each["metadata"]["label"][each["index"]] for each in results]
    installed = {line.partition("==")[0].lower() for line in run("env/bin/pip", "freeze", cwd=tmp_path).split()}
    assert not installed & {"torch", "transformers", "grpcio", "protobuf", "celery"}
