"""Real servers for tests and benchmarks, each on a free loopback port."""

import json
import re
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import httpx
import redis
from prometheus_client.parser import text_string_to_metric_families

from helpers import ASSAY, environment, wait_until


class Part:
    """A process that can be killed, and started again as it was."""

    ready = ""

    def __init__(self, log, command, **variables):
        self.log, self.command, self.variables = log, list(map(str, command)), variables
        self.start()

    def start(self):
        with open(self.log, "w") as output:
            self.process = subprocess.Popen(
                self.command, stdout=output, stderr=output, env=environment(**self.variables)
            )
        wait_until(lambda: self.ready in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(20)
        self.kill()


class Gateway(Part):
    ready = "listening"

    def __init__(self, log, *arguments, **variables):
        super().__init__(log, [*ASSAY, "serve", "--port", free_port(), "--workers", 2, *arguments], **variables)
        self.url, self.grpc_url, *_ = *re.findall(r"(?:http|grpc)s?://[\d.:]+", log.read_text()), None

    def score(self, *tasks, **fields):
        reply = httpx.post(f"{self.url}/v1/score", json={"tasks": tasks, **fields}, timeout=100)
        assert reply.status_code == 200, reply.text
        return reply.json()["results"]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(httpx.get(f"{self.url}/metrics", timeout=30).text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


class Worker(Part):
    ready = "worker is ready"


class Redis(Part):
    ready = "Ready to accept"

    def __init__(self, folder, *arguments):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        self.client = redis.Redis(port=port, host="127.0.0.1")
        options = ["--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", "", *arguments]
        super().__init__(folder / "redis.log", ["redis-server", *options])


class Cluster(ExitStack):
    def __init__(self, folder, *redis_arguments):
        super().__init__()
        self._folder = folder
        self.redis = self.enter_context(Redis(folder, *redis_arguments))

    def gateway(self, *arguments, **variables):
        return self.enter_context(Gateway(self._log("gateway"), "--redis", self.redis.url, *arguments, **variables))

    def worker(self, services="verifier", workers=2, **variables):
        command = [*ASSAY, "worker", "--redis", self.redis.url, "--workers", workers]
        command += ["--services", services] if services else []
        return self.enter_context(Worker(self._log("worker"), command, **variables))

    def pretend_to_be_a_worker(self, service, slots=1):
        """So that gateways send chunks, which nobody takes."""
        presence = {"format": 1, "at": time.time() + 60, "slots": slots, "generation": "", "taken": 0}
        self.redis.client.hset(f"assay:workers:{service}", "idle", json.dumps(presence))

    def _log(self, kind):
        return self._folder / f"{kind}-{len(list(self._folder.glob('*.log')))}.log"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
