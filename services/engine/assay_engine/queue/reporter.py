"""A worker's voice: outcomes and heartbeats to the gateways that sent its chunks, and its presence to all."""

import logging
import math
import threading
import time
import uuid
from collections import deque
from contextlib import suppress

import redis

from assay import _json
from assay_engine.queue import broker
from assay_engine.queue.health import HealthFile
from assay_engine.queue.messages import HEARTBEAT_S, REPORT_FORMAT, Envelope, Presence, Progress, Report
from assay_engine.work import Outcome

REPORT_EVERY_S = 0.02
"""For a chunk's start and its first outcomes. A chunk's end is reported at once."""
_REPLIES_KEPT_S = 120  # a gateway that has not read them by then is gone

_log = logging.getLogger("assay")


class HeldChunk:
    """The receiver of one chunk's items."""

    def __init__(self, envelope: Envelope, size: int, reporter: "Reporter", refusal: str | None = None) -> None:
        self.id = envelope.id
        self.gateway = envelope.gateway
        self.sent_at = envelope.sent_at
        self.refusal = refusal
        self.taken_at = time.monotonic()
        self.unfinished = size
        self.unreported: deque[tuple[int, Outcome]] = deque()
        self.announced = False
        self.wanted = True
        self._reporter = reporter

    def receive(self, ticket: int, outcome: Outcome) -> None:
        with self._reporter.changed:
            self.unreported.append((ticket, outcome))
            self.unfinished -= 1
            if not self.unfinished:
                self._reporter.changed.notify_all()


class Reporter:
    """Reports on the chunks that a worker holds, from a thread of its own."""

    def __init__(self, url: str, service: str, slots: int, generation: str, health: HealthFile) -> None:
        self.changed = threading.Condition()
        self.chunks: list[HeldChunk] = []
        self.slots = slots
        self._redis = broker.connect(url)
        self._presence_key = broker.workers_key(service)
        self._id = uuid.uuid4().hex
        self._generation = generation
        self._health = health
        self._taken = 0.0
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="assay reporter", daemon=True)
        self._thread.start()

    def hold(self, chunk: HeldChunk) -> None:
        """Report on this chunk until it is finished or cancelled."""
        with self.changed:
            self.chunks.append(chunk)
            self._taken = chunk.sent_at
            if len(self.chunks) == 1:
                self.changed.notify_all()

    def close(self, drain_s: float) -> None:
        """Wait for the chunks, then leave. One still held after `drain_s` goes silent, and is sent elsewhere."""
        with self.changed:
            self.changed.wait_for(lambda: not self.chunks, drain_s)
            self._closing = True
            self.changed.notify_all()
        self._thread.join()
        with suppress(redis.RedisError), self._redis:
            self._redis.hdel(self._presence_key, self._id)

    def _run(self) -> None:
        last_beat = -math.inf
        failing = False
        while self._wait(last_beat):
            beat = time.monotonic() - last_beat >= HEARTBEAT_S
            try:
                self._report(beat)
                if beat:
                    last_beat = time.monotonic()
                    self._announce()
                    self._health.write(ready=self.slots > 0)
                failing = False
            except redis.RedisError as error:
                if not failing:
                    _log.warning("Redis cannot be reached: %s", error)
                failing = True
                self._health.write(ready=False)
                time.sleep(HEARTBEAT_S)

    def _wait(self, last_beat: float) -> bool:
        """Wait until there may be something to report. Returns whether to go on."""
        with self.changed:
            if not self.chunks and not self._closing:
                self.changed.wait(max(0.0, last_beat + HEARTBEAT_S - time.monotonic()))
            if self.chunks:
                self.changed.wait_for(lambda: any(not chunk.unfinished for chunk in self.chunks), REPORT_EVERY_S)
            return not self._closing

    def _report(self, beat: bool) -> None:
        with self.changed:
            due = [
                (chunk, list(chunk.unreported))
                for chunk in self.chunks
                if beat or chunk.unreported or not chunk.announced
            ]
        if not due:
            return
        reports: dict[str, list[Progress]] = {}
        for chunk, outcomes in due:
            reports.setdefault(chunk.gateway, []).append(Progress(chunk.id, outcomes, chunk.refusal))
        with self._redis.pipeline(transaction=False) as pipeline:
            for gateway, progress in reports.items():
                key = broker.replies_key(gateway)
                pipeline.rpush(key, _json.dumps(Report(REPORT_FORMAT, progress)))
                pipeline.expire(key, _REPLIES_KEPT_S)
            pipeline.mget([broker.cancelled_key(chunk.id) for chunk, _ in due])
            cancelled = pipeline.execute()[-1]
        with self.changed:
            for (chunk, outcomes), unwanted in zip(due, cancelled, strict=True):
                chunk.announced = True
                chunk.wanted = not unwanted
                for _ in outcomes:
                    chunk.unreported.popleft()
            self.chunks = [chunk for chunk in self.chunks if chunk.wanted and (chunk.unfinished or chunk.unreported)]
            self.changed.notify_all()

    def _announce(self) -> None:
        seconds, microseconds = self._redis.time()
        presence = Presence(REPORT_FORMAT, seconds + microseconds / 1e6, self.slots, self._generation, self._taken)
        self._redis.hset(self._presence_key, self._id, _json.dumps(presence))
