"""The gateway's side of the queue. One thread publishes chunks; another reads reports and keeps watch."""

import logging
import math
import threading
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import redis
from kombu.exceptions import KombuError

from assay._settings import Settings
from assay_engine.queue import broker, chunks, messages
from assay_engine.queue.images import OutgoingImages
from assay_engine.queue.ledger import Flight, Ledger
from assay_engine.queue.messages import REPORT_FORMAT, SILENCE_S, Envelope, Presence, Report
from assay_engine.work import STOPPED, Item, Outcome

WATCH_EVERY_S = 0.25
_REPORTS_AT_ONCE = 256
_CANCELLATION_KEPT_S = 600
_FORGET_WORKER_AFTER_S = 60

_log = logging.getLogger("assay")


@dataclass(frozen=True)
class LiveWorkers:
    """A service's live workers."""

    count: int = 0
    slots: int = 0
    generation: str | None = None
    """None unless all run the same graders."""


class QueueDispatcher:
    """Has items graded by the workers of a Redis queue."""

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
        self.workers = dict.fromkeys(services, LiveWorkers())
        self._redis_clock_ahead_s = 0.0
        self._listening_s = 0.0
        """A clock that runs only while we can hear: neither an outage nor a pause of ours is a worker's silence."""
        self._threads = [threading.Thread(target=run, daemon=True) for run in (self._publish, self._listen)]
        for thread in self._threads:
            thread.start()

    def submit(self, pool: str, items: list[Item]) -> None:
        with self._changed:
            if not self._closing:
                if pool not in self._ledgers:
                    self._ledgers[pool] = Ledger(items[0].problem.grader)
                self._ledgers[pool].add(items, time.monotonic())
                self._changed.notify()
                return
        _settle((item, Outcome("error", STOPPED)) for item in items)

    def generation(self, service: str) -> str | None:
        return self.workers[service].generation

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
                        broker.TASK, [self._pack(flight)], queue=queue, producer=producer, argsrepr=""
                    )
                except (KombuError, redis.RedisError, OSError) as error:
                    producer = None
                    self._lose_redis(error)
                    with self._changed:
                        ledger.take_back(flight)

    def _wait_for_flights(self) -> list[tuple[Ledger, Flight]]:
        """Wait until there are chunks to send. Returns none when closing."""
        with self._changed:
            while not self._closing:
                sent_at = time.monotonic() + self._redis_clock_ahead_s
                due = []
                for ledger in self._ledgers.values() if self.connected else ():
                    if flight := ledger.next_flight(self.workers[ledger.service].slots, sent_at):
                        due.append((ledger, flight))
                if due:
                    return due
                self._changed.wait()
        return []

    def _pack(self, flight: Flight) -> dict[str, Any]:
        """Make a flight's message, and see that Redis has its images."""
        envelope = Envelope(format=chunks.FORMAT, id=flight.id, gateway=self._id, sent_at=flight.sent_at)
        images = OutgoingImages()
        message = chunks.pack(envelope, flight.items, images)
        images.store(self._redis)
        return message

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
        """Settle the items that workers have reported on. Returns whether no more reports are waiting."""
        key = broker.replies_key(self._id)
        popped: Any = self._redis.lpop(key, _REPORTS_AT_ONCE)
        if not popped:
            key_and_report: Any = self._redis.blpop([key], WATCH_EVERY_S)
            popped = key_and_report[1:] if key_and_report else []
        reports = filter(None, (messages.read(Report, data) for data in popped))
        news = [progress for report in reports if report.format == REPORT_FORMAT for progress in report.progress]
        with self._changed:
            ledgers = self._ledgers.values()
            known = [(ledger, progress) for ledger in ledgers for progress in news if progress.chunk in ledger.flights]
            outcomes = [pair for ledger, progress in known for pair in ledger.record(progress, self._listening_s)]
        _settle(outcomes)
        with self._changed:
            for ledger, progress in known:
                ledger.close_if_done(progress.chunk)
            self._changed.notify()
        return len(popped) < _REPORTS_AT_ONCE

    def _watch(self) -> None:
        """Count the live workers, and take back the chunks that are lost or unwanted."""
        with self._redis.pipeline(transaction=False) as pipeline:
            pipeline.time()
            for service in self.workers:
                pipeline.llen(broker.queue_key(service))
                pipeline.hgetall(broker.workers_key(service))
            (seconds, microseconds), *answers = pipeline.execute()
        now = seconds + microseconds / 1e6
        self._redis_clock_ahead_s = now - time.monotonic()
        left_queue_before = {}
        for service, queued, records in zip(self.workers, answers[::2], answers[1::2], strict=True):
            taken = self._count_workers(service, records, now)
            left_queue_before[service] = taken if queued else now - WATCH_EVERY_S
        dropped = []
        failed = []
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

    def _count_workers(self, service: str, records: dict[bytes, bytes], now: float) -> float:
        """Note who is alive. Returns when the latest chunk that any of them took was sent."""
        known = {name: presence for name, record in records.items() if (presence := messages.read(Presence, record))}
        if gone := [name for name, presence in known.items() if now - presence.at > _FORGET_WORKER_AFTER_S]:
            self._redis.hdel(broker.workers_key(service), *gone)
        live = [presence for presence in known.values() if now - presence.at <= SILENCE_S]
        generations = {presence.generation for presence in live}
        generation = generations.pop() if len(generations) == 1 else None
        if len(live) != self.workers[service].count:
            _log.info("The number of %s workers is now %d.", service, len(live))
        self.workers[service] = LiveWorkers(len(live), sum(presence.slots for presence in live), generation)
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
        """Make an `error` of each item that has waited out `outage_s` for Redis or a worker."""
        for ledger in list(self._ledgers.values()):
            served = bool(self.connected) and self.workers[ledger.service].count > 0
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
