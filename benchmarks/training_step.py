"""A mixed training step through HTTP and the queue: python benchmarks/training_step.py [SCALE ...]

A step is 512 prompts of 16 responses, each with 16 kB of thinking, about 4,000 tokens. Of every 8 prompts, 5 are math,
2 are Python with 10 tests, and 1 is Verilog. Half the responses are right, and all differ, so no cache helps.
"The graders' own work" is the CPU time of the processes that run graders, and of their jails.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import assay
from cpu_time import cpu_seconds

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import Cluster

PROMPTS, GROUP = 512, 16
THINKING = 'Wait, let me check that $\\frac{a}{b} \\le 1$ holds, and then try the "other" case again.\n' * 188
PROGRAM = """```python
n = int(input())
best = total = 0
for value in map(int, input().split()):
    total = max(0, total + value)
    best = max(best, total)
print(best + {offset})  # attempt {attempt}
```"""
DESIGN = """module counter(input clk, input reset, input enable, output reg [7:0] count);
  wire unused_{attempt};
  always @(posedge clk) if (reset) count <= 0; else if (enable) count <= count == {top} ? 0 : count + 1;
endmodule"""


def math_task(n: int) -> tuple[str, object, list[str]]:
    answers = [rf"So it is $\boxed{{\frac{{{2 * n + at % 2 * at}\sqrt{{3}}}}{{14}}}}$." for at in range(GROUP)]
    return "math", rf"\frac{{{n}\sqrt{{3}}}}{{7}}", answers


def code_task(n: int) -> tuple[str, object, list[str]]:
    tests = [{"stdin": f"200\n{f'{at + 1} ' * 200}\n", "stdout": f"{200 * (at + 1) + n}\n"} for at in range(10)]
    return "code", {"tests": tests}, [PROGRAM.format(offset=n + at % 2, attempt=at) for at in range(GROUP)]


def verilog_task(n: int) -> tuple[str, object, list[str]]:
    designs = [DESIGN.format(top=9 + n % 200 + at % 2, attempt=at) for at in range(GROUP)]
    golden = DESIGN.format(top=9 + n % 200, attempt=f"golden_{n}")
    return "verilog", {"top": "counter", "golden": golden}, [f"```verilog\n{each}\n```" for each in designs]


def step(first: int, prompts: int) -> list[dict]:
    makers = [math_task] * 5 + [code_task] * 2 + [verilog_task]
    tasks = []
    for n in range(first, first + prompts):
        grader, reference, answers = makers[n % len(makers)](n)
        responses = [f"<think>Try {at}. {THINKING}</think>\n{answer}" for at, answer in enumerate(answers)]
        tasks.append({"grader": grader, "reference": reference, "responses": responses})
    return tasks


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        workers = {name: cluster.worker(name, os.cpu_count()).process.pid for name in ("verifier", "sandbox")}
        gateway = cluster.gateway()
        carriers = {"client": os.getpid(), "gateway": gateway.process.pid, "Redis": cluster.redis.process.pid}

        def readings() -> Counter:
            own = {name: cpu_seconds(pid, descendants=False) for name, pid in (carriers | workers).items()}
            graders = {f"{name} graders": cpu_seconds(pid) - own[name] for name, pid in workers.items()}
            network = cluster.redis.client.info("stats")
            return Counter(
                own | graders | {"bytes": network["total_net_input_bytes"] + network["total_net_output_bytes"]}
            )

        with assay.Client(gateway.url) as client:
            client.score(step(first := 1, 32))
            for scale in map(float, sys.argv[1:] or (1, 10)):
                tasks = step(first := first + 100_000, int(PROMPTS * scale))
                before, began = readings(), time.perf_counter()
                results = client.score(tasks)
                seconds, used = time.perf_counter() - began, readings() - before
                assert all(each.correct is (each.index % 2 == 0) for each in results)
                report(Counter(each.grader for each in results), seconds, used)


def report(counts: Counter, seconds: float, used: Counter) -> None:
    count, traffic = counts.total(), used.pop("bytes")
    share = (used["verifier graders"] + used["sandbox graders"]) / used.total()
    print(f"A mixed step of {count:,} responses: {seconds:.0f} s, {share:.0%} of the CPU time in graders")
    each = {
        "math graders": used["verifier graders"] / counts["math"],
        "code and Verilog graders": used["sandbox graders"] / (count - counts["math"]),
        "queue workers": (used["verifier"] + used["sandbox"]) / count,
    } | {name: used[name] / count for name in ("gateway", "Redis", "client")}
    costs = ", ".join(f"{name} {1000 * value:.2f}" for name, value in each.items())
    print(f"Its CPU milliseconds per response: {costs}; and {traffic / count / 1000:.0f} kB in and out of Redis")


if __name__ == "__main__":
    main()
