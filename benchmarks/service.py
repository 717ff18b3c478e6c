"""The service beside its baselines: python benchmarks/service.py [queue] [single] [isolation] [memory]

Every response is distinct, so no cache helps. Needs redis-server, and Debian's wrk for `single`.
"""

import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

import assay

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import descendants, wait_until
from servers import Cluster, Gateway, Part, free_port

ROUNDS = 5
WORKING = "We expand the product, collect like terms, and check the result against the conditions. " * 22  # 2 kB
EMPTY_APP = """
import fastapi, uvicorn
app = fastapi.FastAPI()
@app.post("/v1/score")
async def empty(): return {}
uvicorn.run(app, port=%d, access_log=False)
"""
LOAD_SCRIPT = """
local parts, n = {[==[%s]==], [==[%s]==]}, %d
request = function()
  n = n + 1
  return wrk.format("POST", nil, {["Content-Type"] = "application/json"}, parts[1] .. n .. parts[2])
end
"""
_numbers = itertools.count(1)


def math_tasks(responses: int, group: int = 8) -> list[dict]:
    return [
        {
            "grader": "math",
            "reference": rf"\frac{{{n}}}{{7}}",
            "responses": [rf"{WORKING}So \boxed{{\frac{{{2 * n + k}}}{{14}}}}." for k in range(group)],
        }
        for n in itertools.islice(_numbers, responses // group)
    ]


def rate(client: assay.Client, responses: int) -> float:
    tasks = math_tasks(responses)
    began = time.perf_counter()
    results = client.score(tasks)
    seconds = time.perf_counter() - began
    assert sum(result.reward for result in results) == len(tasks)
    return responses / seconds


def compare(what: str, rates: list[tuple[float, float]], baseline: str) -> None:
    ours, theirs = map(statistics.median, zip(*rates, strict=True))
    print(f"{what}: {ours:,.0f}/s, {ours / theirs:.2f} of {baseline} ({theirs:,.0f}/s)")


def queue(folder: Path) -> None:
    for workers in (1, 2):
        with Cluster(folder) as cluster, assay.Client(workers=workers) as embedded:
            cluster.worker(workers=workers)
            with assay.Client(cluster.gateway().url) as remote:
                rates = [(rate(remote, 16_000), rate(embedded, 16_000)) for _ in range(ROUNDS + 1)]
        compare(f"Batched math through HTTP and the queue, --workers {workers}", rates[1:], "the embedded rate")


def single(folder: Path) -> None:
    def load(url: str) -> float:
        task = {"grader": "math", "reference": "1/2", "response": rf"{WORKING}So \boxed{{\frac{{@}}{{14}}}}."}
        script = folder / "load.lua"
        script.write_text(LOAD_SCRIPT % (*json.dumps({"tasks": [task]}).split("@"), next(_numbers) * 10**6))
        report = subprocess.check_output(["wrk", "-t1", "-c64", "-d3s", "-s", script, f"{url}/v1/score"], text=True)
        assert "Non-2xx" not in report, report
        return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])

    port = free_port()
    with Gateway(folder / "log") as gateway, Part(folder / "empty", [sys.executable, "-c", EMPTY_APP % port]) as empty:
        wait_until(lambda: "running" in empty.log.read_text())
        rates = [(load(gateway.url), load(f"http://127.0.0.1:{port}")) for _ in range(ROUNDS + 1)]
    compare("Single-response requests, 64 at a time", rates[1:], "an empty FastAPI route")


def isolation(folder: Path) -> None:
    def latencies_ms() -> tuple[float, float]:
        times = sorted(1000 / rate(client, 8) * 8 for _ in range(400))
        return times[200], times[380]

    tests = {"tests": [{"stdin": "", "stdout": "1"}]}
    busy = [{"grader": "code", "response": f"sum(range(10**7 + {n}))", "reference": tests} for n in range(20_000)]
    with Cluster(folder) as cluster:
        cluster.worker("verifier", 1), cluster.worker("sandbox", 1)
        gateway = cluster.gateway(ASSAY_MAX_BACKLOG=str(len(busy)))
        with assay.Client(gateway.url) as client:
            idle = [latencies_ms() for _ in range(2)][1]
            statuses = [
                httpx.post(f"{gateway.url}/v1/jobs", json={"tasks": busy}, timeout=60).status_code for _ in "ab"
            ]
            assert statuses == [202, 429]
            full = latencies_ms()
    for name, before, after in zip(("median", "95th percentile"), idle, full, strict=True):
        print(
            f"Math latency with the sandbox full, {name}: {after:.1f} ms, {after / before:.2f} of idle ({before:.1f})"
        )


def memory(folder: Path) -> None:
    def peak_mb(pids: set[int]) -> float:
        return (
            sum(int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) for pid in pids) / 1024
        )

    with Cluster(folder) as cluster:
        worker, gateway = cluster.worker().process.pid, cluster.gateway()
        parts = {"gateway": gateway.process.pid, "Redis": cluster.redis.process.pid, "worker": worker}
        with assay.Client(gateway.url) as client:
            for responses in (8, 50_000, 50_000, 200_000):
                rate(client, responses)
                peaks = (f"{name} {peak_mb({pid, *descendants(pid)}):.0f} MB" for name, pid in parts.items())
                print(f"Peak memory after {responses:,} responses of 2 kB at once: {', '.join(peaks)}")


def main() -> None:
    for benchmark in (queue, single, isolation, memory):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with tempfile.TemporaryDirectory() as folder:
                benchmark(Path(folder))


if __name__ == "__main__":
    main()
