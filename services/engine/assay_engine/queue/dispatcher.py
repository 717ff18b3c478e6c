"""The gateway's side of the queue. One thread publishes chunks; another reads reports and keeps watch."""

import logging
import math
import threading
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import msgspec
import redis
from kombu.exceptions import KombuError

from assay._settings import Settings
from assay_engine.lanes import Item, Outcome
from assay_engine.lanes.supervisor import STOPPED
from assay_engine.queue import broker, messages
from assay_engine.queue.ledger import Flight, Ledger
from assay_engine.queue.messages import FORMAT, SILENCE_S, Chunk, Group, Presence, Report

WATCH_EVERY_S = 0.25
_REPORTS_AT_ONCE = 256
_CANCELLATION_KEPT_S = 600
_FORGET_WORKER_AFTER_S = 60

_log = logging.getLogger("assay")


@dataclass(frozen=True)
class Crew:
    """A service's live workers."""

    workers: int = 0
    slots: int = 0
    generation: str | None = None
    """None unless all run the same graders."""


class QueueDispatcher:
    def __init__(self, url: str, services: Iterable[str], settings: Settings) -> None:
        broker.check(url)
        self._redis = broker.connect(url)
        self._celery = broker.celery_app(url)
        self._outage_s = settings.outage_s
        self._id = uuid.uuid4().hex
        self._ledgers: dict[str, Ledger] = {}
        self._changed = threading.Condition()  # also the lock of every ledger
        self._closing = False
        self.connected: bool | None = None
        self.crews = dict.fromkeys(services, Crew())
        self._redis_clock_ahead_s = 0.0
        self._listening_s = 0.0
        """A clock that runs only while we can hear: neither an outage nor a pause of ours is a worker's silence."""
        self._threads = [threading.Thread(target=run, daemon=True) for run in (self._publish, self._listen)]
        for thread in self._threads:
            thread.start()

    def submit(self, lane: str, items: list[Item]) -> None:
        with self._changed:
            if not self._closing:
                if lane not in self._ledgers:
                    self._ledgers[lane] = Ledger(items[0].problem.grader.service)
                self._ledgers[lane].add(items, time.monotonic())
                self._changed.notify()
                return
        _settle((item, Outcome("error", STOPPED)) for item in items)

    def generation(self, service: str) -> str | None:
        return self.crews[service].generation

    @property
    def retries(self) -> int:
        return sum(ledger.retries for ledger in list(self._ledgers.values()))

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
            left = [item for ledger in self._ledgers.values() for item in ledger.abandon()]
        _settle((item, Outcome("error", STOPPED)) for item in left)
        for thread in self._threads:
            thread.join()
        self._redis.close()

    def _publish(self) -> None:
        producer = None
        while due := self._wait_for_flights():
            for ledger, flight in due:
                try:
                    producer = producer or self._celery.amqp.Producer(self._celery.connection_for_write())
                    queue = broker.queue_key(ledger.service)
                    self._celery.send_task(
                        broker.TASK, [self._message(flight)], queue=queue, producer=producer, argsrepr=""
                    )
                except (KombuError, redis.RedisError, OSError) as error:
                    producer = None
                    self._lose_redis(error)
                    with self._changed:
                        ledger.take_back(flight)

    def _wait_for_flights(self) -> list[tuple[Ledger, Flight]]:
        with self._changed:
            while not self._closing:
                stamp = time.monotonic() + self._redis_clock_ahead_s
                due = [
                    (ledger, flight)
                    for ledger in self._ledgers.values()
                    if self.connected and (flight := ledger.next_flight(self.crews[ledger.service].slots, stamp))
                ]
                if due:
                    return due
                self._changed.wait()
        return []

    def _message(self, flight: Flight) -> Any:
        groups = [
            Group(
                problem.grader.name,
                problem.content.decode(),
                problem.prompt,
                [item.response for item in items],
                problem.context,
            )
            for problem, items in groupby(flight.items, lambda item: item.problem)
        ]
        chunk = Chunk(format=FORMAT, id=flight.id, gateway=self._id, sent_at=flight.sent_at, groups=groups)
        return msgspec.to_builtins(chunk)

    def _listen(self) -> None:
        watched = -math.inf
        while not self._closing:
            try:
                drained = self._read_reports() if self.connected else True
                if (now := time.monotonic()) - watched >= WATCH_EVERY_S:
                    self._listening_s += min(now - watched, 2 * WATCH_EVERY_S) if drained else 0
                    watched = now
                    self._watch()
            except redis.RedisError as error:
                self._lose_redis(error)
            if not self.connected:
                self._fail_the_unserved()
                time.sleep(WATCH_EVERY_S)

    def _read_reports(self) -> bool:
        """Whether no more are waiting."""
        key = broker.replies_key(self._id)
        popped: Any = self._redis.lpop(key, _REPORTS_AT_ONCE) or (self._redis.blpop([key], WATCH_EVERY_S) or ())[1:]
        reports = filter(None, (messages.read(Report, each) for each in popped))
        progress = [each for report in reports if report.format == FORMAT for each in report.progress]
        with self._changed:
            known = [(ledger, each) for ledger in self._ledgers.values() for each in progress]
            known = [(ledger, each) for ledger, each in known if each.chunk in ledger.flights]
            outcomes = [pair for ledger, each in known for pair in ledger.record(each, self._listening_s)]
        _settle(outcomes)
        with self._changed:
            for ledger, each in known:
                ledger.close_if_done(each.chunk)
            self._changed.notify()
        return len(popped) < _REPORTS_AT_ONCE

    def _watch(self) -> None:
        with self._redis.pipeline(transaction=False) as pipeline:
            pipeline.time()
            for service in self.crews:
                pipeline.llen(broker.queue_key(service))
                pipeline.hgetall(broker.workers_key(service))
            (seconds, microseconds), *answers = pipeline.execute()
        now = seconds + microseconds / 1e6
        self._redis_clock_ahead_s = now - time.monotonic()
        left_queue_before = {}
        for service, queued, records in zip(self.crews, answers[::2], answers[1::2], strict=True):
            taken = self._muster(service, records, now)
            left_queue_before[service] = taken if queued else now - WATCH_EVERY_S
        dropped, failed = [], []
        with self._changed:
            if not self.connected:
                _log.info("Connected to Redis.")
            self.connected = True
            for ledger in self._ledgers.values():
                its_dropped, its_failed = ledger.review(self._listening_s, left_queue_before[ledger.service])
                dropped += its_dropped
                failed += its_failed
            self._changed.notify()
        _settle(failed)
        self._fail_the_unserved()
        for chunk in dropped:
            self._redis.set(broker.cancelled_key(chunk), 1, ex=_CANCELLATION_KEPT_S)

    def _muster(self, service: str, records: dict[bytes, bytes], now: float) -> float:
        """Note who is alive. Returns when the latest chunk that any of them took was sent."""
        known = {name: presence for name, record in records.items() if (presence := messages.read(Presence, record))}
        if gone := [name for name, presence in known.items() if now - presence.at > _FORGET_WORKER_AFTER_S]:
            self._redis.hdel(broker.workers_key(service), *gone)
        live = [presence for presence in known.values() if now - presence.at <= SILENCE_S]
        generations = {presence.generation for presence in live}
        crew = Crew(len(live), sum(each.slots for each in live), generations.pop() if len(generations) == 1 else None)
        if crew.workers != self.crews[service].workers:
            _log.info("The number of %s workers is now %d.", service, crew.workers)
        self.crews[service] = crew
        return max((presence.taken for presence in known.values()), default=0.0)

    def _lose_redis(self, error: Exception) -> None:
        with self._changed:
            if self.connected is not False:
                _log.warning("Redis cannot be reached: %s", error)
            self.connected = False
            for ledger in self._ledgers.values():
                for flight in ledger.flights.values():
                    flight.excused = True

    def _fail_the_unserved(self) -> None:
        for ledger in list(self._ledgers.values()):
            served = bool(self.connected) and self.crews[ledger.service].workers > 0
            with self._changed:
                late = ledger.take_unserved(time.monotonic(), self._outage_s, served=served)
            cause = f"No {ledger.service} worker has been alive" if self.connected else "Redis has been unreachable"
            _settle((item, Outcome("error", f"{cause} for {self._outage_s:g} s.")) for item in late)
            if late:
                with self._changed:
                    ledger.forget_settled()


def _settle(outcomes: Iterable[tuple[Item, Outcome]]) -> None:
    for item, outcome in outcomes:
        item.settle(outcome)
