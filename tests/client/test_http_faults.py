"""The remote client against a stand-in that fails on request."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

import assay
from helpers import math_task


@pytest.fixture
def flaky(url):
    """Gives the scripted replies first, then passes requests on to a real server."""
    script = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers["content-length"]))
            status, body = script.pop(0) if script else (200, httpx.post(url + self.path, content=request).content)
            if status is not None:
                self.send_response(status)
                if status == 429:
                    self.send_header("Retry-After", body.decode())
                self.end_headers()
                self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=[0.01]).start()
        with assay.Client(f"http://user:sesame@127.0.0.1:{stand_in.server_port}", config={"outage_s": 1}) as client:
            yield client, script
        stand_in.shutdown()


def test_a_passing_fault_is_retried(flaky):
    client, script = flaky
    script += [(503, b""), (None, b"")]
    assert client.score([math_task()])[0].reward == 1


@pytest.mark.parametrize(
    "replies",
    [[(502, b"")] * 99, [(None, b"")] * 99, [(200, b"<html>")], [(200, json.dumps({"results": []}).encode())]],
)
def test_an_outage_is_never_a_reward(flaky, replies):
    client, script = flaky
    script += replies
    results = client.score([math_task(id="a", response=None, responses=["1", "2"])])
    assert [(each.id, each.status, each.reward) for each in results] == [("a", "error", None)] * 2
    assert "127.0.0.1" in results[0].feedback
    assert "sesame" not in results[0].feedback


def test_a_busy_server_is_no_outage_and_is_left_alone_as_long_as_it_asks(flaky, monkeypatch):
    client, script = flaky
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: (seconds and waits.append(seconds)) or sleep(seconds / 200))
    script += [(429, b"30")] * 10
    assert client.score([math_task()])[0].reward == 1
    assert len(waits) == 10
    assert min(waits) >= 30


def test_a_wait_beyond_the_deadline_is_not_begun(flaky):
    client, script = flaky
    script.append((429, b"Fri, 01 Jan 2100 00:00:00 GMT"))
    (result,) = client.score([math_task()])
    assert (result.status, result.reward) == ("error", None)
    assert "deadline" in result.feedback


def test_a_reply_that_lacks_one_response_is_refused(flaky, url):
    client, script = flaky
    script.append((200, httpx.post(f"{url}/v1/score", json={"tasks": [math_task()]}).content))
    assert [each.status for each in client.score([math_task(response=None, responses=["1", "2"])])] == ["error"] * 2


def test_a_wrong_address_raises(flaky):
    client, script = flaky
    script.append((404, b""))
    with pytest.raises(assay.AssayError, match="404"):
        client.score([math_task()])


@pytest.mark.parametrize("address", ["localhost:8000", "", "ftp://localhost", "http://"])
def test_a_malformed_url_raises(address):
    with pytest.raises(assay.AssayError, match="http://HOST:PORT"):
        assay.Client(address)
