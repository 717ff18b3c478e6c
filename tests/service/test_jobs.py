import httpx
import pytest

from helpers import faulty_task, math_task, started_pid, wait_until
from servers import Gateway


def submit(gateway, *tasks, **fields):
    reply = httpx.post(f"{gateway.url}/v1/jobs", json={"tasks": tasks, **fields})
    assert reply.status_code == 202
    return reply.json(), f"{gateway.url}/v1/jobs/{reply.json()['id']}"


def finished(job):
    wait_until(lambda: httpx.get(job).json()["status"] == "done")
    return httpx.get(f"{job}/results").json()["results"]


def test_a_job_shows_its_progress_then_its_results_in_order(either, tmp_path):
    state, job = submit(either, faulty_task(f"wait:{tmp_path / 'gate'}"), math_task(id=2**70), 5)
    assert state == {"id": state["id"], "status": "running", "done": 0, "total": 3}
    wait_until(lambda: httpx.get(job).json() == state | {"done": 2})
    partial = httpx.get(f"{job}/results").json()
    assert (partial["status"], [each["task"] for each in partial["results"]]) == ("running", [1, 2])
    (tmp_path / "gate").touch()
    assert [(each["id"], each["reward"]) for each in finished(job)] == [(0, 1), (2**70, 1), (2, None)]
    assert httpx.delete(job).json()["status"] == "done"
    assert [httpx.get(job).status_code, httpx.get(f"{job}/results").status_code] == [404, 404]


@pytest.mark.parametrize("count", [0, 1500])
def test_a_job_equals_a_request(either, count):
    tasks = [math_task(response=None, responses=[f"#### {number}", "#### 2"]) for number in range(count)]
    ours, theirs = finished(submit(either, *tasks)[1]), either.score(*tasks)
    assert [each | {"seconds": 0} for each in ours] == [each | {"seconds": 0} for each in theirs]


def test_a_cancelled_job_stops_and_keeps_what_it_has(either, tmp_path):
    state, job = submit(either, faulty_task(f"wait:{tmp_path / 'gate'}"), math_task())
    started_pid(tmp_path / "gate")
    wait_until(lambda: httpx.get(job).json()["done"])
    assert httpx.delete(job).json() == state | {"status": "cancelled", "done": 1}
    assert either.metric("assay_backlog") == 0
    (tmp_path / "gate").touch()
    assert [each["task"] for each in httpx.get(f"{job}/results").json()["results"]] == [1]


def test_a_job_keeps_its_deadline(either, tmp_path):
    (result,) = finished(submit(either, faulty_task(f"wait:{tmp_path / 'gate'}"), deadline_s=0.2)[1])
    (tmp_path / "gate").touch()
    assert result["status"] == "error"


def test_a_finished_job_expires(tmp_path):
    with Gateway(tmp_path / "log", ASSAY_JOB_TTL_S="1") as gateway:
        _, job = submit(gateway)
        wait_until(lambda: httpx.get(job).status_code == 404)
        assert "job_ttl_s" in httpx.get(job).json()["detail"]
