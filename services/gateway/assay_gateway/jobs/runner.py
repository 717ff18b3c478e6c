"""Runs jobs, saves their results as they come, and takes over those whose gateway is gone."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import Any

from assay import _json
from assay._contract import Result
from assay._transport import response_count
from assay_engine.scoring.batch import Batch
from assay_gateway.jobs.store import JobState, JobStore, MemoryStore, Order
from assay_gateway.service.refusals import BusyError, NotFoundError, UnavailableError
from assay_gateway.service.service import Service

SAVE_EVERY_S = 0.1
RENEW_EVERY_S = 0.5
"""With nothing to save: this renews the job's claim, and is how its runner learns that it was cancelled."""
_PAGE = 1024


class _Run:
    def __init__(self, order: Order, tasks: list[Any], batch: Batch) -> None:
        self.order, self.batch = order, batch
        self.first_places = _first_places(tasks)
        self.unsaved: deque[Result] = deque()
        self.saved_at = 0.0
        batch.listener = self.unsaved.append


class Jobs:
    def __init__(self, service: Service) -> None:
        self._service, settings = service, service.settings
        self._store: JobStore = MemoryStore(settings)
        if settings.redis:
            from assay_gateway.jobs.redis_store import RedisStore

            self._store = RedisStore(settings.redis, settings.job_ttl_s)
        self._runs: dict[str, _Run] = {}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._tend, name="assay jobs", daemon=True)
        self._thread.start()

    def submit(self, tasks: list[Any], batch: Batch, deadline_s: float | None) -> JobState:
        """No caller is waiting, so by default a job may take as long as it is kept."""
        ttl_s = self._service.settings.job_ttl_s
        ends_at = time.time() + min(deadline_s or ttl_s, ttl_s)
        order = Order(
            uuid.uuid4().hex, _json.dumps(tasks), sum(map(response_count, tasks)), ends_at, " ".join(batch.missing)
        )
        self._service.admit(batch)
        try:
            self._store.create(order)
        except (BusyError, UnavailableError):
            batch.future.cancel()
            raise
        self._start(_Run(order, tasks, batch))
        return JobState(order.id, "running" if order.total else "done", 0, order.total)

    def state(self, job: str) -> JobState:
        if not (job.isascii() and job.isalnum()) or (state := self._store.state(job)) is None:
            ttl_s = self._service.settings.job_ttl_s
            raise NotFoundError(f"There is no such job. A finished one is kept for {ttl_s} s (job_ttl_s).")
        return state

    def results(self, state: JobState) -> Iterator[bytes]:
        """Those that are finished, in the order sent, each in JSON."""
        for start in range(0, state.total, _PAGE):
            yield from filter(None, self._store.results(state.id, range(start, min(start + _PAGE, state.total))))

    def delete(self, job: str) -> JobState:
        """A running job is cancelled, and keeps its results so far. Any other is removed."""
        if (state := self.state(job)).status != "running":
            self._store.delete(job)
            return state
        self._store.cancel(job)
        if run := self._runs.get(job):
            run.batch.future.cancel()
        return self.state(job)

    def close(self) -> None:
        """Leaves unfinished jobs for another gateway."""
        self._closed.set()
        self._thread.join()
        for run in list(self._runs.values()):
            run.batch.future.cancel()
            with suppress(UnavailableError):
                self._save(run)
        self._runs.clear()

    def _start(self, run: _Run) -> None:
        self._runs[run.order.id] = run
        self._service.engine.start(run.batch, round(max(0.0, run.order.ends_at - time.time()), 2))

    def _tend(self) -> None:
        looked = 0.0
        while not self._closed.wait(SAVE_EVERY_S):
            with suppress(UnavailableError):  # results wait in memory until Redis is back
                for run in list(self._runs.values()):
                    if run.unsaved or run.batch.future.done() or time.monotonic() - run.saved_at > RENEW_EVERY_S:
                        self._save(run)
                if time.monotonic() - looked > RENEW_EVERY_S:
                    looked = time.monotonic()
                    self._adopt()

    def _save(self, run: _Run) -> None:
        finished = run.batch.future.done()
        unsaved = iter(list(run.unsaved))
        while True:
            page = list(islice(unsaved, _PAGE))
            results = {run.first_places[each.task] + each.index: _json.dumps(each) for each in page}
            wanted = self._store.save(run.order, results)
            for _ in page:
                run.unsaved.popleft()
            if not wanted or len(page) < _PAGE:
                break
        run.saved_at = time.monotonic()
        if finished or not wanted:
            run.batch.future.cancel()
            self._store.release(run.order.id)
            del self._runs[run.order.id]

    def _adopt(self) -> None:
        for order, saved in self._store.orphans(self._service.services):
            if order.id in self._runs:  # our own claim lapsed during an outage
                continue
            tasks = _json.loads(order.tasks)
            places = _first_places(tasks)
            batch = self._service.engine.plan(
                (at, task) for at, task in enumerate(tasks) if not saved.issuperset(range(places[at], places[at + 1]))
            )
            try:
                self._service.admit(batch)
            except BusyError:
                return  # the claim lapses, and it is offered again
            self._start(_Run(order, tasks, batch))


def _first_places(tasks: list[Any]) -> list[int]:
    return list(accumulate(map(response_count, tasks), initial=0))
