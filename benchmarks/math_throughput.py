"""Assay beside Math-Verify on the same distinct rows: python benchmarks/math_throughput.py [TASKS.jsonl]

Each side starts afresh for every round and is warmed on one row from elsewhere, so neither has seen the rows it is
timed on. Assay's time is wall time around `Client(workers=1).score`, validation and the worker's pipe included.
"""

import json
import logging
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import assay

ROUNDS = 3
WARM_UP = {"grader": "math", "response": r"\boxed{\frac{\sqrt{12}}{7}}", "reference": r"\frac{2\sqrt{3}}{7}"}


def distinct_rows(path: Path) -> list[dict]:
    rows = {}
    for task in map(json.loads, filter(str.strip, path.read_text().split("\n"))):
        responses = task.pop("responses", None) or [task["response"]]
        label = task.get("metadata", {}).get("label")
        labels = label if isinstance(label, list) else [label] * len(responses)
        for response, label in zip(responses, labels, strict=True):
            if task["grader"] == "math":
                rows[response, str(task["reference"])] = task | {"response": response, "metadata": {"label": label}}
    return list(rows.values())


def run_assay(rows: list[dict]) -> tuple[float, list[bool]]:
    with assay.Client(workers=1) as client:
        client.score([WARM_UP])
        began = time.perf_counter()
        results = client.score(rows)
        return time.perf_counter() - began, [bool(result.correct) for result in results]


def run_math_verify(rows: list[dict]) -> tuple[float, list[bool]]:
    from math_verify import ExprExtractionConfig, LatexExtractionConfig, parse, verify

    logging.disable()
    box_first = [LatexExtractionConfig(boxed_match_priority=0), ExprExtractionConfig()]

    def grade(row: dict) -> bool:
        bare = row.get("options", {}).get("extract") == "none"
        response = rf"\boxed{{{row['response']}}}" if bare else row["response"]
        return verify(parse(rf"\boxed{{{row['reference']}}}", box_first), parse(response, box_first))

    grade(WARM_UP)
    began = time.perf_counter()
    verdicts = [grade(row) for row in rows]
    return time.perf_counter() - began, verdicts


def main() -> None:
    rows = distinct_rows(
        Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "examples/rollouts.jsonl")
    )
    rates, mistakes = [], []
    for run in (run_assay, run_math_verify):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
            rounds = [fresh.submit(run, rows).result() for _ in range(ROUNDS)]
        rates.append(len(rows) / statistics.median(elapsed for elapsed, _ in rounds))
        pairs = [(row["metadata"]["label"], verdict) for row, verdict in zip(rows, rounds[0][1], strict=True)]
        mistakes.append(f"{pairs.count((True, False))} and {pairs.count((False, True))}")
    ours, theirs = rates
    print(f"Math, {len(rows):,} distinct rows: {ours:,.0f}/s, {ours / theirs:.0f} times Math-Verify ({theirs:,.0f}/s)")
    print(f"Right answers failed and wrong ones paid, of those: {mistakes[0]}; by Math-Verify, {mistakes[1]}")


if __name__ == "__main__":
    main()
