"""`assay score`: its start-up beside a bare Python's, and its memory at two sizes of file."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (100_000, 1_000_000)


def write_tasks(path: Path, count: int) -> None:
    with path.open("w") as file:
        for n in range(count):
            task = {
                "grader": "math",
                "response": rf"So \boxed{{\frac{{{2 * n}}}{{14}}}}.",
                "reference": f"{n + n % 2}/7",
            }
            print(json.dumps(task), file=file)


def measure(*arguments: str) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of the largest process, workers included."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tasks = Path(folder, "tasks.jsonl")
        score = ("-m", "assay_gateway", "score", str(tasks))
        write_tasks(tasks, 1)
        ours, bare = (statistics.median(measure(*command)[0] for _ in range(9)) for command in (score, ("-c", "")))
        print(f"One row, start to exit: {ours:.2f} s, {ours / bare:.0f} times a bare Python")
        peaks = []
        for count in SIZES:
            write_tasks(tasks, count)
            seconds, peak = measure(*score)
            peaks.append(peak)
            print(f"{count:>9,} rows: {count / seconds:,.0f} rows/s, {peak:.0f} MB")
        print(f"Ten times the rows take {peaks[1] / peaks[0]:.2f} times the memory")


if __name__ == "__main__":
    main()
