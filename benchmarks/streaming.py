"""`assay score`: its start-up beside a bare Python's, and its memory at two sizes of file, in each format."""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SIZES = (100_000, 1_000_000)
FORMATS = ("jsonl", "csv", "json", "parquet")


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    """Workers included."""
    peak_mb: float
    """Of the largest process."""


def write_tasks(path: Path, count: int) -> None:
    tasks = (
        {"grader": "math", "response": rf"So \boxed{{\frac{{{2 * n}}}{{14}}}}.", "reference": f"{n + n % 2}/7"}
        for n in range(count)
    )
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, ("grader", "response", "reference"))
            writer.writeheader()
            writer.writerows(tasks)
        elif path.suffix == ".json":
            file.writelines(("," if number else "[") + json.dumps(task) for number, task in enumerate(tasks))
            file.write("]")
        else:
            file.writelines(json.dumps(task) + "\n" for task in tasks)
    if path.suffix == ".parquet":  # in another process, since a child's peak memory starts from its parent's
        convert = (
            "import sys, pyarrow.json as j, pyarrow.parquet as p; p.write_table(j.read_json(sys.argv[1]), sys.argv[1])"
        )
        measure("-c", convert, str(path))


def measure(*arguments: str) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main(formats: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_tasks(tasks := Path(folder, "tasks.jsonl"), 1)
        score = ("-m", "assay_tools", "score")
        commands = ((*score, str(tasks)), ("-c", ""))
        ours, bare = (statistics.median(measure(*command).wall_s for _ in range(9)) for command in commands)
        print(f"One row, start to exit: {ours:.2f} s, {ours / bare:.0f} times a bare Python")
        for name in formats:
            costs = []
            for count in SIZES:
                write_tasks(tasks := Path(folder, f"tasks.{name}"), count)
                costs.append(measure(*score, str(tasks), "-o", str(Path(folder, f"results.{name}"))))
            small, large = costs
            print(
                f"{name:>7} in and out: {SIZES[1] / large.cpu_s:,.0f} rows per CPU second;"
                f" {small.peak_mb:.0f} MB for {SIZES[0]:,} rows, {large.peak_mb:.0f} MB for {SIZES[1]:,}"
            )


if __name__ == "__main__":
    main(sys.argv[1:] or list(FORMATS))
