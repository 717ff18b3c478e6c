"""A gateway's account of one pool: what waits, what is out, and what must be sent again. It does no I/O."""

import uuid
from collections import deque
from dataclasses import dataclass, field

from assay_engine.queue.messages import SILENCE_S, Progress
from assay_engine.work import GraderEntry, Item, Outcome
from assay_engine.work.backlog import Backlog

CHUNK_S = 0.1
"""The work that a chunk should hold: a Celery message costs about 3 ms."""
CHUNK_ITEMS = 256
GROUP_ITEMS = 16
"""So many responses to one task stay together even when they are slow, since they share its tests and set-up."""
OUT_PER_SLOT = 4
SUSPECT_AFTER = 2
"""A response that was out when this many workers died is sent by itself, so that no other shares its fate."""
MOST_LOSSES = 4


@dataclass(slots=True)
class Flight:
    """A chunk that is out."""

    items: list[Item]
    sent_at: float
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started: bool = False
    heard: float | None = None
    """When it was last reported on or, before it starts, first seen to have left the queue."""
    excused: bool = False
    """Redis failed while it was out, so its silence says nothing of its responses."""


class Ledger:
    """The account for graders like this one."""

    def __init__(self, grader: GraderEntry) -> None:
        self.service = grader.service
        self.backlog = Backlog()
        self.flights: dict[str, Flight] = {}
        self.retries = 0
        self._suspects = Backlog()
        self._suspect_out = ""
        self._unserved: deque[tuple[float, list[Item]]] = deque()
        self._asks_models = grader.lane == "model"
        """Then a worker's slot is for a response, not a chunk."""
        self._least_items = GROUP_ITEMS if grader.is_async else 1
        self._item_s = CHUNK_S  # until we know better

    def next_flight(self, slots: int, sent_at: float) -> Flight | None:
        """Make another chunk, if the workers are about to need one."""
        if not self.backlog.size and not self._suspects.size:
            return None
        unstarted = [len(flight.items) for flight in self.flights.values() if not flight.started]
        waiting = sum(unstarted) if self._asks_models else len(unstarted)
        if waiting >= slots or len(self.flights) >= OUT_PER_SLOT * slots:
            return None
        suspect = self._suspects.take(1, 1) if self._suspect_out not in self.flights else []
        if not (items := suspect or self._chunk(slots)):
            return None
        flight = Flight(items, sent_at)
        self.flights[flight.id] = flight
        if suspect:
            self._suspect_out = flight.id
        return flight

    def _chunk(self, slots: int) -> list[Item]:
        """Take about CHUNK_S of work from the backlog, with each task's responses side by side."""
        fitting = round(CHUNK_S / max(self._item_s, 1e-6))
        count = max(self._least_items, min(CHUNK_ITEMS, fitting))
        if self.backlog.size > count:  # spread the last of a large batch over the workers
            count = max(self._least_items, count // 4, min(count, self.backlog.size // slots))
        most = max(count, GROUP_ITEMS)
        items = self.backlog.take(count, most)
        items += self.backlog.take_siblings(items, most - len(items))
        groups: dict[object, list[Item]] = {}
        for item in items:
            groups.setdefault(item.problem, []).append(item)
        return [item for group in groups.values() for item in group]

    def record(self, progress: Progress, now: float) -> list[tuple[Item, Outcome]]:
        """Note news of a chunk. Returns the items that it settles."""
        flight = self.flights[progress.chunk]
        flight.started = True
        flight.heard = now
        if progress.refusal:
            return [(item, Outcome("error", progress.refusal)) for item in flight.items]
        for _, outcome in progress.outcomes:
            # Capped, so that one response that hangs does not shrink the chunks of thousands that are quick.
            self._item_s += (min(outcome.seconds, CHUNK_S) - self._item_s) / 8
        return [(flight.items[at], outcome) for at, outcome in progress.outcomes if 0 <= at < len(flight.items)]

    def close_if_done(self, chunk: str) -> None:
        if chunk in self.flights and all(item.settled for item in self.flights[chunk].items):
            del self.flights[chunk]

    def review(self, now: float, left_queue_before: float) -> tuple[list[str], list[tuple[Item, Outcome]]]:
        """Give up on chunks that are lost or unwanted. Returns their ids, and the responses that are out of tries."""
        dropped = []
        failed = []
        for flight in list(self.flights.values()):
            if flight.heard is None and flight.sent_at < left_queue_before:
                flight.heard = now
            lost = flight.heard is not None and now - flight.heard > SILENCE_S
            if lost or not any(item.open for item in flight.items):
                dropped.append(flight.id)
                failed += self.take_back(flight)
        return dropped, failed

    def take_back(self, flight: Flight) -> list[tuple[Item, Outcome]]:
        """Put a chunk's unfinished items back. Returns those that are out of tries."""
        self.flights.pop(flight.id, None)
        items = [item for item in flight.items if item.open]
        self.retries += len(items)
        if not flight.excused:
            for item in items:
                item.failed_attempts += 1
        self.backlog.put_back(item for item in items if item.failed_attempts < SUSPECT_AFTER)
        self._suspects.put_back(item for item in items if SUSPECT_AFTER <= item.failed_attempts < MOST_LOSSES)
        lost = Outcome("error", f"{MOST_LOSSES} {self.service} workers were lost while they held this response.")
        return [(item, lost) for item in items if item.failed_attempts >= MOST_LOSSES]

    def add(self, items: list[Item], now: float) -> None:
        self.backlog.add(items)
        if self._unserved:
            self._unserved.append((now, items))

    def take_unserved(self, now: float, patience_s: float, *, served: bool) -> list[Item]:
        """Take the items with no worker for `patience_s`. Each waits that long, so workers can be started for it."""
        if served:
            self._unserved.clear()
            return []
        if not self._unserved:
            out = [item for flight in self.flights.values() for item in flight.items]
            self._unserved.append((now, [*out, *self.backlog, *self._suspects]))
        late: list[Item] = []
        while self._unserved and self._unserved[0][0] <= now - patience_s:
            late += self._unserved.popleft()[1]
        return late

    def forget_settled(self) -> None:
        self.backlog.prune()
        self._suspects.prune()

    def abandon(self) -> list[Item]:
        """Give up everything that waits or is out."""
        items = [item for flight in self.flights.values() for item in flight.items]
        self.flights.clear()
        return [*items, *self.backlog, *self._suspects]
