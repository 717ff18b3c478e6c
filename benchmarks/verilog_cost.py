"""What golden mode costs per response, against a bare compile and run of VerilogEval's own testbench.

    python benchmarks/verilog_cost.py VERILOG_EVAL/dataset_spec-to-rtl [--every N]

Each problem is a group of 8 responses: its golden design, with a different comment and an unused wire in each. They are
correct, so each takes every check there is. Assay's figure includes the work on the golden, the jail and the client.
The two are measured in turn, problem by problem, in CPU time summed over all their processes.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import assay
from cpu_time import cpu_seconds

GROUP = 8


def measured(work: Callable[..., bool], *arguments: object) -> float | None:
    """CPU milliseconds per response, if every response passed."""
    cpu = cpu_seconds(os.getpid())
    passed = work(*arguments)
    return (cpu_seconds(os.getpid()) - cpu) * 1000 / GROUP if passed else None


def bare(golden: Path, responses: list[str]) -> bool:
    testbench = golden.with_name(golden.name.replace("_ref", "_test"))
    with tempfile.TemporaryDirectory() as folder:
        for response in responses:
            Path(folder, "design.sv").write_text(response)
            for command in (
                ["iverilog", "-g2012", "-o", "image", "design.sv", testbench, golden],
                ["vvp", "-n", "image"],
            ):
                if subprocess.run(command, cwd=folder, capture_output=True).returncode:
                    return False
    return True


def graded(client: assay.Client, golden: Path, responses: list[str]) -> bool:
    reference = {"top": "TopModule", "golden": golden.read_text()}
    results = client.score([{"grader": "verilog", "reference": reference, "responses": responses}])
    return all(each.correct for each in results)


def group_of(golden: Path) -> list[str]:
    head, _, tail = golden.read_text().replace("RefModule", "TopModule").rpartition("endmodule")
    return [f"// attempt {number}\n{head}wire unused_{number};\nendmodule{tail}" for number in range(GROUP)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth problem")
    arguments = parser.parse_args()
    if not (goldens := sorted(arguments.dataset.resolve().glob("*_ref.sv"))[:: arguments.every]):
        parser.error(f"{arguments.dataset} holds no *_ref.sv")
    rows = []
    with assay.Client(workers=1) as client:
        wide = "module m(input [31:0] a, output y); assign y = ^a; endmodule"  # starts the worker and both jails
        (warm,) = client.score([{"grader": "verilog", "reference": {"top": "m", "golden": wide}, "response": wide}])
        for golden in goldens:
            responses = group_of(golden)
            if (theirs := measured(bare, golden, responses)) and (ours := measured(graded, client, golden, responses)):
                rows.append((theirs, ours))
    print(f"{len(rows)} of {len(goldens)} problems, {warm.details['simulator']}, the {warm.details['sandbox']} jail")
    for summary in (statistics.median, statistics.mean):
        theirs_ms, ours_ms = (summary(row[side] for row in rows) for side in (0, 1))
        ratio = f"{ours_ms / theirs_ms:.1f} times a bare compile and run of the testbench ({theirs_ms:.0f} ms)"
        print(f"Verilog golden mode, {summary.__name__} CPU time per response: {ours_ms:.0f} ms, {ratio}")


if __name__ == "__main__":
    main()
