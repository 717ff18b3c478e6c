"""What the first release left in Redis is finished by today's, which answers in a form that it reads."""

import base64
import json
import time
from contextlib import ExitStack
from typing import Any, Literal

import httpx
import msgspec
import pytest
from msgspec import Struct

from helpers import wait_until
from promises import models
from promises.releases import TODAY, copy_of, fill_in, grades, stored_lines
from servers import Redis
from stand_in import StandIn

SERVICES = ("verifier", "sandbox", "rm")


# These four are the types into which the first release's gateway read a worker's messages.
class Outcome(Struct, array_like=True):
    status: Literal["graded", "invalid_task", "error"]
    feedback: str
    verdict: str | None = None
    reward: float | None = None
    correct: bool | None = None
    details: dict[str, Any] = {}
    version: str | None = None
    seconds: float = 0.0
    components: dict[str, float] = {}


class Progress(Struct):
    chunk: str
    outcomes: list[tuple[int, Outcome]] = []
    refusal: str | None = None


class Report(Struct):
    format: Literal[1]
    progress: list[Progress]


class Presence(Struct):
    format: Literal[1]
    at: float
    slots: int
    generation: str
    taken: float


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return copy_of("queue", tmp_path_factory.mktemp("queue"))


@pytest.fixture(scope="module")
def redis(folder):
    """Redis, with one of today's workers for each service."""
    with ExitStack() as stack:
        started = stack.enter_context(Redis(folder))
        fill_in(folder, models=stack.enter_context(StandIn(models.answer)).url)
        for service in SERVICES:
            stack.enter_context(TODAY.worker(folder, service, "--redis", started.url, "--config", "assay.yaml"))
        yield started


def chunk_of(message):
    (chunk,), _, _ = json.loads(base64.b64decode(message["body"]))
    return chunk


def with_chunk(message, chunk):
    _, *rest = json.loads(base64.b64decode(message["body"]))
    body = json.dumps([[chunk], *rest]).encode()
    return message | {"body": base64.b64encode(body).decode()}


def next_progress(redis, gateway):
    data = wait_until(lambda: redis.client.lpop(f"assay:replies:{gateway}"))
    return msgspec.json.decode(data, type=Report).progress


def outcomes_of(redis, service, message):
    """Queue a message, and collect the outcome of each of its responses."""
    chunk = chunk_of(message)
    size = sum(len(group["responses"]) for group in chunk["groups"])
    redis.client.lpush(f"assay.{service}", json.dumps(message))
    outcomes = {}
    while len(outcomes) < size:
        for progress in next_progress(redis, chunk["gateway"]):
            if progress.chunk == chunk["id"]:
                assert progress.refusal is None
                outcomes.update(progress.outcomes)
    return outcomes


def stored_outcomes(message):
    reports = msgspec.convert(stored_lines("queue/replies.jsonl"), list[Report])
    chunk = chunk_of(message)["id"]
    ours = [progress for report in reports for progress in report.progress if progress.chunk == chunk]
    return {place: outcome for progress in ours for place, outcome in progress.outcomes}


def graded(outcomes):
    return {
        place: (outcome.status, outcome.verdict, outcome.reward, outcome.correct) for place, outcome in outcomes.items()
    }


def stored_messages():
    for service in SERVICES:
        for message in stored_lines(f"queue/{service}.jsonl"):
            graders = "+".join(group["grader"] for group in chunk_of(message)["groups"])
            yield pytest.param(service, message, id=graders)


@pytest.mark.parametrize(("service", "message"), list(stored_messages()))
def test_a_queued_chunk_is_graded_as_it_was(redis, service, message):
    outcomes, stored = outcomes_of(redis, service, message), stored_outcomes(message)
    assert graded(outcomes) == graded(stored)
    if chunk_of(message)["groups"][0]["grader"] == "sandbox.run":  # the gateway makes its reply from these
        for field in ("stdout", "stderr", "exit_code"):
            assert outcomes[0].details["run"][field] == stored[0].details["run"][field]


@pytest.mark.parametrize("service", SERVICES)
def test_the_first_releases_gateway_can_tell_that_a_worker_is_alive(redis, service):
    (record,) = wait_until(lambda: redis.client.hvals(f"assay:workers:{service}"))
    assert msgspec.json.decode(record, type=Presence).slots > 0


def test_junk_is_dropped_and_a_later_format_is_refused(redis):
    message = stored_lines("queue/verifier.jsonl")[0]
    later = chunk_of(message) | {"format": 99, "id": "later", "gateway": "later"}
    for chunk in ("junk", later):
        redis.client.lpush("assay.verifier", json.dumps(with_chunk(message, chunk)))

    (progress,) = next_progress(redis, "later")
    assert (progress.chunk, progress.outcomes) == ("later", [])
    assert progress.refusal


def test_a_grader_that_the_worker_lacks_is_an_error_for_its_group_alone(redis):
    message = stored_lines("queue/verifier.jsonl")[0]
    chunk = chunk_of(message)
    unknown = chunk["groups"][0] | {"grader": "unheard-of", "responses": ["a"]}
    changed = chunk | {"id": "mixed", "groups": [*chunk["groups"], unknown]}

    outcomes = outcomes_of(redis, "verifier", with_chunk(message, changed))
    expected = graded(stored_outcomes(message))
    expected[len(expected)] = ("error", None, None, None)
    assert graded(outcomes) == expected


def test_a_half_finished_job_is_finished(redis, folder):
    for command in stored_lines("job/redis.jsonl"):
        redis.client.execute_command(*command)
    job = redis.client.srandmember("assay:jobs:unfinished").decode()
    redis.client.hset(f"assay:job:{job}:record", "ends_at", time.time() + 3600)  # its day ran out long ago
    saved = redis.client.hgetall(f"assay:job:{job}:results")

    with TODAY.gateway(folder, "--port", 0, "--redis", redis.url, "--config", "assay.yaml") as gateway:
        wait_until(lambda: httpx.get(f"{gateway.url}/v1/jobs/{job}").json()["status"] == "done")
        results = httpx.get(f"{gateway.url}/v1/jobs/{job}/results").json()["results"]

    assert grades(results) == grades(stored_lines("job/results.jsonl"))
    assert 0 < len(saved) < len(results)
    for place, result in saved.items():
        assert results[int(place)] == json.loads(result)
