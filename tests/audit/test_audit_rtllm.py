"""RTLLM's testbenches, which are not distributed with Assay."""

import os
import re
import subprocess
from pathlib import PurePosixPath

import pytest

from helpers import ASSAY, as_lines, from_lines

CLONES = os.environ.get("CASE_CLONES")
RTLLM = "41b26896e33b536940116a975626455eed3de65e"
pytestmark = [pytest.mark.heavy, pytest.mark.skipif(not CLONES, reason="needs CASE_CLONES")]
EXPECTED = {
    "adder_16bit": set(),
    "adder_8bit": {"weak_tests"},  # its check overlooks the carry
    "comparator_3bit": {"junk_paid", "weak_tests"},
    "fixed_point_adder": {"weak_tests"},
    "sub_64bit": {"weak_tests"},
    "JC_counter": set(),
    "radix2_div": {"solution_fails"},
}


def git(*arguments):
    command = ["git", f"--git-dir={CLONES}/hkust-zhiyao+RTLLM/repo", *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


def rtllm_tasks():
    paths = [PurePosixPath(path) for path in git("ls-tree", "-r", "--name-only", RTLLM).splitlines()]
    for folder in (path.parent for path in paths if path.name == "testbench.v" and not str(path).startswith("_")):
        files = {path.name: git("show", f"{RTLLM}:{path}") for path in paths if path.parent == folder}
        prompt, testbench = files.pop("design_description.txt"), files["testbench.v"]
        top = re.search(r"Module name:\s*(\w+)", prompt)[1]
        reference = {
            "top": top if re.search(rf"\b{top}\b", testbench) else folder.name,
            "testbench": testbench,
            "pass_pattern": "Your Design Passed",
            "sources": {name: text for name, text in files.items() if name.endswith((".dat", ".txt"))},
        }
        solution = next(text for name, text in files.items() if "verified" in name)
        yield {"id": folder.name, "grader": "verilog", "prompt": prompt, "reference": reference, "solution": solution}


def test_weak_testbenches_are_found_and_strong_ones_pass():
    tasks = as_lines(task for task in rtllm_tasks() if task["id"] in EXPECTED)
    done = subprocess.run([*ASSAY, "audit", "-"], input=tasks, capture_output=True, text=True, timeout=900)
    assert {line["id"]: {each["kind"] for each in line["findings"]} for line in from_lines(done.stdout)} == EXPECTED
