"""Where jobs are kept. Tasks and results are JSON; a result's place is its position among the job's responses."""

import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from assay._settings import Settings
from assay_gateway.service.refusals import BusyError


@dataclass
class JobState:
    """`done` and `total` count responses."""

    id: str
    status: Literal["running", "done", "cancelled"]
    done: int
    total: int


class Order(NamedTuple):
    id: str
    tasks: bytes
    total: int
    ends_at: float
    """The deadline, in seconds since the epoch."""
    services: str = ""
    """Those that it needs, with spaces between. A gateway that lacks one would find its tasks invalid."""


class JobStore(Protocol):
    """A store that cannot be reached raises UnavailableError."""

    def create(self, order: Order) -> None: ...

    def state(self, job: str) -> JobState | None: ...

    def results(self, job: str, places: Sequence[int]) -> list[bytes | None]: ...

    def save(self, order: Order, results: Mapping[int, bytes]) -> bool:
        """Keep each place's first result, and renew our claim. Returns whether the job should go on."""

    def release(self, job: str) -> None:
        """We have stopped working on it, finished or not."""

    def cancel(self, job: str) -> None: ...

    def delete(self, job: str) -> None: ...

    def orphans(self, services: Collection[str]) -> Iterator[tuple[Order, set[int]]]:
        """Claim unfinished jobs that nobody is running and we can. Each comes with the places that have results."""


def job_state(job: str, done: int, total: int, *, cancelled: bool) -> JobState:
    return JobState(job, "cancelled" if cancelled else "done" if done >= total else "running", done, total)


@dataclass
class _Kept:
    total: int
    results: dict[int, bytes] = field(default_factory=dict)
    size: int = 1000  # the record itself, so that empty jobs are bounded too
    cancelled: bool = False
    expires_at: float = float("inf")


class MemoryStore:
    def __init__(self, settings: Settings) -> None:
        self._ttl_s, self._most_mb = settings.job_ttl_s, settings.max_backlog_mb
        self._jobs: dict[str, _Kept] = {}
        self._lock = threading.Lock()

    def create(self, order: Order) -> None:
        with self._lock:
            now = time.monotonic()
            self._jobs = {job: kept for job, kept in self._jobs.items() if kept.expires_at > now}
            if sum(kept.size for kept in self._jobs.values()) > self._most_mb * 2**20:
                raise BusyError(f"Jobs' results fill {self._most_mb} MiB (max_backlog_mb). Delete finished jobs.")
            self._jobs[order.id] = _Kept(order.total)

    def state(self, job: str) -> JobState | None:
        kept = self._find(job)
        return job_state(job, len(kept.results), kept.total, cancelled=kept.cancelled) if kept else None

    def results(self, job: str, places: Sequence[int]) -> list[bytes | None]:
        return list(map((self._find(job) or _Kept(0)).results.get, places))

    def save(self, order: Order, results: Mapping[int, bytes]) -> bool:
        if (kept := self._find(order.id)) is None or kept.cancelled:
            return False
        kept.results.update(results)
        kept.size += sum(map(len, results.values()))
        return True

    def release(self, job: str) -> None:
        if kept := self._find(job):
            kept.expires_at = time.monotonic() + self._ttl_s

    def cancel(self, job: str) -> None:
        if kept := self._find(job):
            kept.cancelled = True

    def delete(self, job: str) -> None:
        with self._lock:
            self._jobs.pop(job, None)

    def orphans(self, services: Collection[str]) -> Iterator[tuple[Order, set[int]]]:
        return iter(())

    def _find(self, job: str) -> _Kept | None:
        kept = self._jobs.get(job)
        return kept if kept and kept.expires_at > time.monotonic() else None
