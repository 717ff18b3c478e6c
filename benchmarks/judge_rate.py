"""Judged responses a second, against a server with a fixed latency, as a share of what the concurrency allows."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import assay

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))
from servers import Cluster  # noqa: E402

LATENCY_S, CONCURRENCY, WAVES, ROUNDS = 0.5, 64, 20, 3
SERVER = f"""
import sys
from stand_in import Slow, StandIn
print(StandIn(lambda asked: Slow({LATENCY_S}, "correct")).url, flush=True)
sys.stdin.read()
"""
WORKING = "We weigh each reading of the question, and settle on the one that the evidence supports. " * 22  # 2 kB


def share_of_limit(client: assay.Client) -> float:
    def run(waves: int) -> float:
        responses = [f"{WORKING}{time.time()} {at}" for at in range(waves * CONCURRENCY)]
        tasks = [
            {"grader": "judge", "reference": "7", "responses": responses[at : at + 8]}
            for at in range(0, len(responses), 8)
        ]
        began = time.perf_counter()
        assert all(result.correct for result in client.score(tasks))
        return waves * LATENCY_S / (time.perf_counter() - began)

    run(1)
    return statistics.median(run(WAVES) for _ in range(ROUNDS))


def main() -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=TESTS, text=True, **pipes) as server:
        url, limit = server.stdout.readline().strip(), f"of the {CONCURRENCY / LATENCY_S:.0f}/s that concurrency allows"
        with assay.Client(config={"judge_url": url, "judge_model": "m"}) as client:
            print(f"Judge, embedded: {share_of_limit(client):.2f} {limit}")
        with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
            cluster.worker("rm", ASSAY_JUDGE_URL=url, ASSAY_JUDGE_MODEL="m")
            with assay.Client(cluster.gateway().url) as client:
                print(f"Judge, through HTTP and the queue: {share_of_limit(client):.2f} {limit}")


if __name__ == "__main__":
    main()
