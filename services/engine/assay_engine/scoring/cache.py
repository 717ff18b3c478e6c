"""Remembers the outcomes of rule graders, in front of a dispatcher."""

import hashlib
import threading
from collections import OrderedDict

import msgspec

from assay import _json
from assay_engine.lanes import Item, Outcome, Problem
from assay_engine.work.backlog import Receiver
from assay_engine.work.dispatcher import Dispatcher

_ENTRY_OVERHEAD_BYTES = 200
_LOAD_DEPENDENT = ("time_limit", "memory_limit")
"""A response near a limit may pass next time, so one bad run is not made permanent."""


class CachingDispatcher:
    def __init__(self, inner: Dispatcher, size_mb: int) -> None:
        self._inner = inner
        self._room = size_mb * 2**20
        self._entries: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()
        self.hits = self.misses = 0

    def submit(self, lane: str, items: list[Item]) -> None:
        service = items[0].problem.grader.service
        if not self._room or (generation := self._inner.generation(service)) is None:
            self._inner.submit(lane, items)
            return
        unknown = []
        problem = filler = None
        for item in items:
            if not item.problem.grader.repeatable:
                unknown.append(item)
                continue
            if item.problem is not problem:
                problem, shared = item.problem, _digest(generation, item.problem)
            key = hashlib.sha256(shared + item.response.encode(errors="surrogatepass")).digest()
            if known := self._get(key):
                item.settle(known)
                continue
            if filler is None or filler.receiver is not item.receiver:
                filler = _Filler(self, item.receiver, service, generation)
            unknown.append(Item(item.problem, item.response, filler, (key, item)))
        if unknown:
            self._inner.submit(lane, unknown)

    def generation(self, service: str) -> str | None:
        return self._inner.generation(service)

    @property
    def retries(self) -> int:
        return self._inner.retries

    def close(self) -> None:
        self._inner.close()

    def _get(self, key: bytes) -> Outcome | None:
        with self._lock:
            if (stored := self._entries.get(key)) is None:
                self.misses += 1
                return None
            self.hits += 1
            self._entries.move_to_end(key)
        return msgspec.convert(_json.loads(stored), Outcome)

    def put(self, key: bytes, outcome: Outcome) -> None:
        stored = _json.dumps(outcome)
        with self._lock:
            if key not in self._entries:
                self._entries[key] = stored
                self._room -= len(stored) + _ENTRY_OVERHEAD_BYTES
            while self._room <= 0 and self._entries:
                self._room += len(self._entries.popitem(last=False)[1]) + _ENTRY_OVERHEAD_BYTES


class _Filler:
    def __init__(self, cache: CachingDispatcher, receiver: Receiver, service: str, generation: str) -> None:
        self._cache, self._service, self._generation = cache, service, generation
        self.receiver = receiver

    @property
    def wanted(self) -> bool:
        return self.receiver.wanted

    def receive(self, ticket: tuple[bytes, Item], outcome: Outcome) -> None:
        key, item = ticket
        lasting = outcome.status == "graded" and outcome.verdict not in _LOAD_DEPENDENT
        if lasting and self._cache.generation(self._service) == self._generation:
            self._cache.put(key, outcome)
        item.settle(outcome)


def _digest(generation: str, problem: Problem) -> bytes:
    return hashlib.sha256(_json.dumps([generation, problem.grader.name, problem.prompt]) + problem.content).digest()
