"""`assay report` at two sizes of file: its CPU time and memory beside the file's size, and how soon its page opens."""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from streaming import SIZES, measure

GROUP = 8
TIMER = "<script>document.title = `took ${(document.body.offsetHeight, performance.now())}`</script>"


def write_results(path: Path, count: int) -> None:
    dice = random.Random(0)
    with path.open("w") as file:
        for task in range(count // GROUP):
            chance = dice.random()
            for index in range(GROUP):
                correct = dice.random() < chance
                answer = f"{task}/7" if correct else dice.choice([f"{task + 1}/7", f"{2 * task + 2}/14", str(index)])
                response = "We work it out. " * dice.randint(1, 30) + rf"So \boxed{{{answer}}}."
                text = {"prompt": f"Solve 7x = {task}.", "response": response, "reference": f"{task}/7"}
                result = {"id": f"q{task}", "task": task, "index": index, "status": "graded", "reward": float(correct)}
                result |= {"correct": correct, "verdict": "accepted" if correct else "wrong_answer"}
                result |= {"feedback": f"The answer is `{answer}`.", "components": {}, "details": {"extracted": answer}}
                result |= {"grader": "math", "version": "1", "seconds": 0.0001}
                result["metadata"] = {"level": task % 5, "scored": text}
                print(json.dumps(result), file=file)


def seconds_to_open(page: Path) -> float:
    """From navigation until the page is built and laid out. A copy with no security policy reads the clock."""
    timed = page.with_name("timed.html")
    timed.write_text(re.sub("<meta http-equiv.*", "", page.read_text(), count=1) + TIMER)
    flags = ("--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={page.parent}/profile")
    shown = subprocess.run(["chromium", *flags, "--dump-dom", timed.as_uri()], capture_output=True, text=True)
    took = re.search(r"<title>took ([\d.]+)", shown.stdout) or sys.exit("Chromium did not open the page")
    return float(took[1]) / 1000


def main() -> None:
    costs = []
    with tempfile.TemporaryDirectory() as folder:
        results, page = Path(folder, "results.jsonl"), Path(folder, "report.html")
        for count in SIZES:
            write_results(results, count)
            cost = measure("-m", "assay_tools", "report", str(results), "-o", str(page))
            costs.append((size := results.stat().st_size / 2**20, cost.cpu_s, cost.peak_mb))
            opening = f", which opens in {seconds_to_open(page):.1f} s" if shutil.which("chromium") else ""
            print(
                f"{count:>9,} results, {size:.0f} MB: {cost.cpu_s:.1f} s of CPU, {cost.peak_mb:.0f} MB of memory,"
                f" a page of {page.stat().st_size / 2**20:.0f} MB{opening}"
            )
    ratios = [large / small for small, large in zip(*costs, strict=True)]
    print("{:.1f} times the file takes {:.1f} times the CPU and {:.1f} times the memory".format(*ratios))


if __name__ == "__main__":
    main()
