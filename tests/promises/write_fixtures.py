"""Has the first release write the fixtures in 18b4de9/. Its README says what each one is.

PYTHONPATH=tests python -m promises.write_fixtures ASSAY [FOLDER...]

ASSAY is the `assay` command of an installation of that release, with its `all` and `train` extras.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx

from helpers import as_lines, environment, from_lines, wait_until
from promises import models
from promises.releases import (
    STORED,
    VARIABLES,
    Release,
    copy_of,
    drawn_problems,
    fill_in,
    score_with_every_key,
    score_with_plugins,
    stored_lines,
)
from servers import Redis
from stand_in import StandIn
from trainer.tiny import save_model

FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "jsonl.gz", "json.gz", "csv.gz", "tsv.gz", "parquet.gz")
FORMATS_WITH_TEXT = ("jsonl", "csv", "parquet")
SERVICES = ("verifier", "sandbox", "rm")
RUN_REQUEST = {"language": "python", "code": "print(int(input()) ** 2)", "stdin": "12"}


def write_plugins(release, folder, stack):
    (STORED / "plugins/results.jsonl").write_text(as_lines(score_with_plugins(release, folder)))


def write_configuration(release, folder, stack):
    redis = stack.enter_context(Redis(folder))
    model_server = stack.enter_context(StandIn(models.answer_if_authorised))
    results = score_with_every_key(release, folder, stack, redis.url, model_server.url)
    (STORED / "configuration/results.jsonl").write_text(as_lines(results))


def write_results(release, folder, stack):
    target = STORED / "results"
    for name in ("tasks.jsonl", "assay.yaml", "outage.yaml"):
        shutil.copy(target / name, folder)
    score = "score", "tasks.jsonl", "--config"
    release.run(folder, *score, "assay.yaml", "-o", "whole.jsonl", status=1)
    for suffix in FORMATS:
        release.run(folder, *score, "outage.yaml", "-o", f"outage.{suffix}", status=1)
    for suffix in FORMATS_WITH_TEXT:
        release.run(folder, *score, "outage.yaml", "-o", f"with-text.{suffix}", "--keep-text", status=1)

    for output, journal in (("killed.jsonl", "killed.jsonl"), ("killed.csv", "killed.csv.partial")):
        _kill_a_run(release, folder, "outage.yaml", output, tasks=5, watched=journal, results=10)
        _kill_a_run(release, folder, "assay.yaml", output, tasks=2, watched=f"{output}.retried", results=2)

    written = sorted(path for stem in ("whole", "outage", "with-text", "killed") for path in folder.glob(f"{stem}.*"))
    written.remove(folder / "outage.yaml")
    reports = []
    for path in written:
        shutil.copy(path, target)
        if path.suffix != ".retried":
            reports.append(json.loads(release.run(folder, "report", path.name, "--by", "metadata.level", "--json")))
    (target / "reports.jsonl").write_text(as_lines(reports))


def _kill_a_run(release, folder, config, output, *, tasks, watched, results):
    """Feed a run its first tasks, and kill it once the watched file has their results."""
    lines = (folder / "tasks.jsonl").read_bytes().splitlines(keepends=True)
    command = [*release.command, "score", "-", "-o", output, "--resume", "--config", config]
    path = folder / watched
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, env=environment(**VARIABLES)) as process:
        process.stdin.writelines(lines[:tasks])
        process.stdin.flush()
        wait_until(lambda: path.exists() and path.read_bytes().count(b"\n") == results)
        process.kill()


def write_queue(release, folder, stack):
    redis, flags = _start_redis_and_models(folder, stack)
    gateway = stack.enter_context(release.gateway(folder, "--port", 0, *flags))
    _pretend_to_be_workers(redis)
    tasks = stored_lines("queue/tasks.jsonl")
    with ThreadPoolExecutor() as threads:
        threads.submit(gateway.score, *tasks)
        threads.submit(httpx.post, f"{gateway.url}/v1/run", json=RUN_REQUEST, timeout=30)
        wait_until(lambda: all(redis.client.llen(f"assay.{service}") for service in SERVICES))
        time.sleep(2)
        gateway.kill()

    messages = {}
    for service in SERVICES:
        messages[service] = [json.loads(message) for message in redis.client.lrange(f"assay.{service}", 0, -1)]
        for message in messages[service]:
            message["headers"]["origin"] = "gen1@gateway"
        (STORED / f"queue/{service}.jsonl").write_text(as_lines(reversed(messages[service])))

    with ExitStack() as workers:  # a worker that is told to stop first finishes what it holds
        for service in SERVICES:
            workers.enter_context(release.worker(folder, service, *flags))
            wait_until(lambda service=service: not redis.client.llen(f"assay.{service}"))
        time.sleep(10)
    (key,) = redis.client.keys("assay:replies:*")
    reports = [json.loads(report) for report in redis.client.lrange(key, 0, -1)]
    answering = [report for report in reports if any(progress["outcomes"] for progress in report["progress"])]
    (STORED / "queue/replies.jsonl").write_text(as_lines(answering))


def _pretend_to_be_workers(redis):
    """A gateway queues chunks only for workers that it believes to be alive."""
    presence = {"format": 1, "at": time.time() + 60, "slots": 64, "generation": "", "taken": 0}
    for service in SERVICES:
        redis.client.hset(f"assay:workers:{service}", "idle", json.dumps(presence))


def write_job(release, folder, stack):
    redis, flags = _start_redis_and_models(folder, stack)
    stack.enter_context(release.worker(folder, "verifier", *flags))
    gateway = stack.enter_context(release.gateway(folder, "--port", 0, *flags))
    job = httpx.post(f"{gateway.url}/v1/jobs", json={"tasks": stored_lines("job/tasks.jsonl")}).json()["id"]
    wait_until(lambda: httpx.get(f"{gateway.url}/v1/jobs/{job}").json()["done"] == 4)
    gateway.kill()
    wait_until(lambda: not redis.client.exists(f"assay:job:{job}:claim"))
    commands = [_command_that_makes(redis.client, key) for key in sorted(redis.client.keys("assay:job*"))]
    (STORED / "job/redis.jsonl").write_text(as_lines(commands))

    for service in ("sandbox", "rm"):
        stack.enter_context(release.worker(folder, service, *flags))
    gateway = stack.enter_context(release.gateway(folder, "--port", 0, *flags))
    wait_until(lambda: httpx.get(f"{gateway.url}/v1/jobs/{job}").json()["status"] == "done")
    results = httpx.get(f"{gateway.url}/v1/jobs/{job}/results").json()["results"]
    (STORED / "job/results.jsonl").write_text(as_lines(results))


def _command_that_makes(client, key):
    kind = client.type(key)
    if kind == b"hash":
        words = [b"HSET", key, *(word for pair in client.hgetall(key).items() for word in pair)]
    elif kind == b"set":
        words = [b"SADD", key, *client.smembers(key)]
    else:
        words = [b"SET", key, client.get(key)]
    return [word.decode() for word in words]


def _start_redis_and_models(folder, stack):
    redis = stack.enter_context(Redis(folder))
    model_server = stack.enter_context(StandIn(models.answer))
    copy_of("queue", folder)
    fill_in(folder, models=model_server.url)
    return redis, ("--redis", redis.url, "--config", "assay.yaml")


def write_training(release, folder, stack):
    target = STORED / "training"
    for name in ("run.yaml", "assay.yaml", "easy.jsonl", "hard.jsonl"):
        shutil.copy(target / name, folder)
    save_model(folder / "model")
    release.run(folder, "train", "run.yaml", "--config", "assay.yaml")

    (target / "out/checkpoint-3").mkdir(parents=True, exist_ok=True)
    for name in ("assay_state.json", "trainer_state.json"):
        shutil.copy(folder / "out/checkpoint-3" / name, target / "out/checkpoint-3")
    metrics = from_lines((folder / "out/metrics.jsonl").read_text())
    shares = [entry["domains/easy/share"] for entry in metrics if "domains/easy/share" in entry]
    (target / "unbroken.json").write_text(json.dumps({"problems": drawn_problems(folder), "shares": shares}) + "\n")


WRITERS = {
    "plugins": write_plugins,
    "configuration": write_configuration,
    "results": write_results,
    "queue": write_queue,
    "job": write_job,
    "training": write_training,
}


def main(command, *names):
    release = Release([Path(command).absolute()])
    for name in names or WRITERS:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            WRITERS[name](release, Path(folder), stack)


if __name__ == "__main__":
    main(*sys.argv[1:])
