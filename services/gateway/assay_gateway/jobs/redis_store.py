"""Jobs in Redis, where any gateway can read them, and can take one over when its claim lapses."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import redis

from assay_engine.queue import broker
from assay_gateway.jobs.store import JobState, Order, job_state
from assay_gateway.service.refusals import UnavailableError

FORMAT = 1
CLAIM_S = 4
_UNFINISHED = "assay:jobs:unfinished"


class _Keys:
    def __init__(self, job: str) -> None:
        self.record, self.tasks, self.results, self.claim = (
            f"assay:job:{job}:{part}" for part in ("record", "tasks", "results", "claim")
        )


class RedisStore:
    def __init__(self, url: str, ttl_s: int) -> None:
        self._redis = broker.connect(url)
        self._ttl_s = ttl_s

    def create(self, order: Order) -> None:
        keys = _Keys(order.id)
        with self._transaction() as changes:
            changes.hset(keys.record, mapping={"format": FORMAT, "total": order.total, "ends_at": order.ends_at})
            changes.hset(keys.record, "services", order.services)
            changes.set(keys.tasks, order.tasks).sadd(_UNFINISHED, order.id)
            self._renew(changes, keys)
            changes.execute()

    def state(self, job: str) -> JobState | None:
        keys = _Keys(job)
        with self._transaction() as reads:
            (total, ended), done = reads.hmget(keys.record, ["total", "ended"]).hlen(keys.results).execute()
        if total is None or ended == b"deleted":
            return None
        return job_state(job, done, int(total), cancelled=ended == b"cancelled")

    def results(self, job: str, places: Sequence[int]) -> list[bytes | None]:
        with self._transaction() as reads:
            return list(reads.hmget(_Keys(job).results, list(places)).execute()[0])

    def save(self, order: Order, results: Mapping[int, bytes]) -> bool:
        keys = _Keys(order.id)
        with self._transaction() as reads:
            total, ended = reads.hmget(keys.record, ["total", "ended"]).execute()[0]
        if ended:
            return False
        if total is None:  # Redis was restarted with nothing on disk
            self.create(order)
        with self._transaction() as changes:
            for place, result in results.items():
                changes.hsetnx(keys.results, place, result)
            self._renew(changes, keys)
            changes.execute()
        return True

    def release(self, job: str) -> None:
        keys, state = _Keys(job), self.state(job)
        with self._transaction() as changes:
            if state is None or state.status != "running":
                changes.delete(keys.tasks).srem(_UNFINISHED, job)
            changes.delete(keys.claim).execute()

    def cancel(self, job: str) -> None:
        keys = _Keys(job)
        with self._transaction() as changes:
            changes.hset(keys.record, "ended", "cancelled").expire(keys.record, self._ttl_s).execute()

    def delete(self, job: str) -> None:
        """The record stays for a while, or the job's runner could take its absence for a restart of Redis."""
        keys = _Keys(job)
        with self._transaction() as changes:
            changes.hset(keys.record, "ended", "deleted").expire(keys.record, 100 * CLAIM_S)
            changes.delete(keys.tasks, keys.results).execute()

    def orphans(self, services: Collection[str]) -> Iterator[tuple[Order, set[int]]]:
        with self._transaction() as reads:
            jobs = [job.decode() for job in reads.smembers(_UNFINISHED).execute()[0]]
            for job in jobs:
                reads.exists(_Keys(job).claim).hmget(_Keys(job).record, ["format", "services"])
            answers = reads.execute()
        for job, claimed, (its_format, listed) in zip(jobs, answers[::2], answers[1::2], strict=True):
            needs = (listed or b"").decode()
            if claimed or int(its_format or FORMAT) > FORMAT or not set(needs.split()).issubset(services):
                continue  # another gateway's, now or later
            keys = _Keys(job)
            with self._transaction() as reads:
                if not reads.set(keys.claim, 1, nx=True, ex=CLAIM_S).execute()[0]:
                    continue
                record, tasks, places = reads.hgetall(keys.record).get(keys.tasks).hkeys(keys.results).execute()
            if b"total" not in record or b"ended" in record or tasks is None:
                self.release(job)
            else:
                order = Order(job, tasks, int(record[b"total"]), float(record[b"ends_at"]), needs)
                yield order, set(map(int, places))

    def _renew(self, changes: Any, keys: _Keys) -> None:
        changes.set(keys.claim, 1, ex=CLAIM_S)
        for key in (keys.record, keys.tasks, keys.results):
            changes.expire(key, self._ttl_s)

    @contextmanager
    def _transaction(self) -> Iterator[Any]:
        try:
            with self._redis.pipeline() as pipeline:
                yield pipeline
        except redis.RedisError as error:
            raise UnavailableError(f"Jobs are kept in Redis, which failed: {error}") from None
