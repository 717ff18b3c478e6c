"""Real workers that hang, die and dawdle."""

import asyncio
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import assay
from helpers import PLUGINS, environment, faulty_task, is_running, math_task, started_pid, wait_until


def open_client(workers=1, **settings):
    return assay.Client(workers=workers, config={"plugins": PLUGINS} | settings)


@pytest.mark.parametrize(
    ("fault", "verdict"),
    [("spin", "time_limit"), ("sleep", "time_limit"), ("die", "runtime_error"), ("hog", "memory_limit")],
)
def test_a_response_that_breaks_its_worker_earns_zero_and_costs_only_itself(fault, verdict):
    with open_client(grader_time_limit_s=5 if fault == "hog" else 0.5, grader_memory_limit_mb=200) as client:
        results = client.score([faulty_task("a"), faulty_task("b", fault, "c"), faulty_task("d")])
        assert client.score([faulty_task("e")])[0].correct
    assert [each.verdict for each in results] == ["accepted", "accepted", verdict, "accepted", "accepted"]
    assert (results[2].status, results[2].reward, results[2].correct, results[2].version) == ("graded", 0, False, "7")


@pytest.mark.parametrize("fault", ["spin", "die"])
def test_a_reference_that_breaks_its_worker_is_an_invalid_task(fault):
    with open_client(grader_time_limit_s=0.5) as client:
        results = client.score([faulty_task("a", "b", reference=fault), faulty_task("c")])
    assert [each.status for each in results] == ["invalid_task", "invalid_task", "graded"]


def test_one_death_is_not_held_against_a_response(tmp_path):
    with open_client() as client:
        assert client.score([faulty_task(f"die-once:{tmp_path}/died")])[0].correct
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_worker_lost_while_idle_is_replaced(number):
    with open_client(grader_time_limit_s=1) as client:
        pid = client.score([faulty_task("a")])[0].details["pid"]
        os.kill(pid, number)
        results = client.score([faulty_task("b", "c" * 10**6)])
    assert [each.correct for each in results] == [True, True]
    assert not is_running(pid)


def test_a_grader_that_raises_is_an_error_for_that_response_alone():
    with open_client() as client:
        results = client.score([faulty_task("a", "raise", "<think>", "b")])
    assert [(each.status, each.reward) for each in results] == [
        ("graded", 1),
        ("error", None),
        ("graded", 0),
        ("graded", 1),
    ]
    assert "the database is down" in results[1].feedback


def test_identical_responses_are_graded_once_and_the_reference_is_read_once(tmp_path):
    first, second, reference = (f"log:{tmp_path}/log#{name}" for name in ("first", "second", "reference"))
    with open_client() as client:
        results = client.score([faulty_task(*[first, second] * 300, reference=reference)])
    assert [each.details["text"] for each in results] == [first, second] * 300
    assert (tmp_path / "log").read_text().split() == [reference, first, second]


def test_slow_work_holds_up_neither_another_call_nor_its_own_chunk(tmp_path):
    gate, log = tmp_path / "gate", tmp_path / "log"
    with open_client(grader_time_limit_s=60) as client, ThreadPoolExecutor() as threads:
        slow = threads.submit(client.score, [faulty_task(f"wait:{gate}"), faulty_task(f"log:{log}")])
        started_pid(gate)
        assert [each.correct for each in client.score([faulty_task("a"), math_task()])] == [True, True]
        wait_until(log.exists)
        assert not slow.done()
        gate.touch()
        assert [each.correct for each in slow.result()] == [True, True]


def test_a_slow_group_is_shared_among_workers():
    with open_client(workers=2) as client:
        results = client.score([faulty_task(*(f"sleep:0.1{'0' * number}" for number in range(30)))])
    assert len({each.details["pid"] for each in results}) >= 2


def test_cancelling_drops_the_work(tmp_path):
    gate, log = tmp_path / "gate", tmp_path / "log"
    waiting = [faulty_task(f"sleep:0.05{'0' * number}") for number in range(100)]

    async def cancel_then_score():
        async with assay.AsyncClient(workers=1, config={"plugins": PLUGINS}) as client:
            call = asyncio.create_task(client.score([faulty_task(f"wait:{gate}"), *waiting, faulty_task(f"log:{log}")]))
            await asyncio.to_thread(started_pid, gate)
            call.cancel()
            gate.touch()
            return await client.score([*waiting[:20], faulty_task("a")])

    assert all(each.correct for each in asyncio.run(cancel_then_score()))
    assert not log.exists()


def test_closing_ends_the_workers_and_answers_who_waits(tmp_path):
    client = open_client()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.score, [faulty_task(f"wait:{tmp_path}/gate")])
        pid = started_pid(tmp_path / "gate")
        client.close()
    assert waiting.result()[0].status == "error"
    assert not is_running(pid)


def test_workers_die_with_their_caller(tmp_path):
    script = f"import assay; assay.grade('faulty', 'wait:{tmp_path}/gate', 'ok')"
    with subprocess.Popen([sys.executable, "-c", script], env=environment()) as caller:
        pid = started_pid(tmp_path / "gate")
        caller.kill()
    assert wait_until(lambda: not is_running(pid))


@pytest.mark.parametrize("python", ["/bin/false", "/nonexistent"])
def test_workers_that_cannot_start_are_an_error(monkeypatch, python):
    with open_client() as client:
        with monkeypatch.context() as patched:
            patched.setattr(sys, "executable", python)
            assert [(each.status, each.reward) for each in client.score([math_task()] * 2)] == [("error", None)] * 2
        assert client.score([math_task()])[0].correct


def test_the_key_never_reaches_a_worker(monkeypatch):
    monkeypatch.setenv("ASSAY_API_KEY", "sesame")
    with open_client() as client:
        assert client.score([faulty_task("a")])[0].details["key"] is None
