"""Jobs in Redis, where any gateway can read them, and can take one over when its claim lapses."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import redis

from assay_engine.queue import broker
from assay_gateway.jobs.store import JobState, Submission, job_state
from assay_gateway.service.refusals import UnavailableError

FORMAT = 2
"""Format 1 has the same keys. Its gateways would misread today's responses, and so must leave these jobs alone."""
CLAIM_S = 4
_UNFINISHED = "assay:jobs:unfinished"


class _Keys:
    def __init__(self, job: str) -> None:
        self.record = f"assay:job:{job}:record"
        self.tasks = f"assay:job:{job}:tasks"
        self.results = f"assay:job:{job}:results"
        self.claim = f"assay:job:{job}:claim"


class RedisStore:
    """A JobStore that gateways share."""

    def __init__(self, url: str, ttl_s: int) -> None:
        self._redis = broker.connect(url)
        self._ttl_s = ttl_s

    def create(self, submission: Submission) -> None:
        keys = _Keys(submission.id)
        record = {
            "format": FORMAT,
            "total": submission.total,
            "ends_at": submission.ends_at,
            "services": submission.services,
        }
        with self._transaction() as changes:
            changes.hset(keys.record, mapping=record)
            changes.set(keys.tasks, submission.tasks)
            changes.sadd(_UNFINISHED, submission.id)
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

    def save(self, submission: Submission, results: Mapping[int, bytes]) -> bool:
        keys = _Keys(submission.id)
        with self._transaction() as reads:
            total, ended = reads.hmget(keys.record, ["total", "ended"]).execute()[0]
        if ended:
            return False
        if total is None:  # Redis was restarted with nothing on disk
            self.create(submission)
        with self._transaction() as changes:
            for place, result in results.items():
                changes.hsetnx(keys.results, place, result)
            self._renew(changes, keys)
            changes.execute()
        return True

    def release(self, job: str) -> None:
        keys = _Keys(job)
        state = self.state(job)
        with self._transaction() as changes:
            if state is None or state.status != "running":
                changes.delete(keys.tasks).srem(_UNFINISHED, job)
            changes.delete(keys.claim).execute()

    def cancel(self, job: str) -> None:
        keys = _Keys(job)
        with self._transaction() as changes:
            changes.hset(keys.record, "ended", "cancelled").expire(keys.record, self._ttl_s).execute()

    def delete(self, job: str) -> None:
        """Remove a job. Its record stays a while, or its runner could take the absence for a restart of Redis."""
        keys = _Keys(job)
        with self._transaction() as changes:
            changes.hset(keys.record, "ended", "deleted").expire(keys.record, 100 * CLAIM_S)
            changes.delete(keys.tasks, keys.results).execute()

    def orphans(self, services: Collection[str]) -> Iterator[tuple[Submission, set[int]]]:
        for job, needed in self._unclaimed(services):
            keys = _Keys(job)
            with self._transaction() as reads:
                (claimed,) = reads.set(keys.claim, 1, nx=True, ex=CLAIM_S).execute()
                if not claimed:  # another gateway was quicker
                    continue
                record, tasks, places = reads.hgetall(keys.record).get(keys.tasks).hkeys(keys.results).execute()
            is_over = b"total" not in record or b"ended" in record or tasks is None
            if is_over:
                self.release(job)
            else:
                submission = Submission(job, tasks, int(record[b"total"]), float(record[b"ends_at"]), needed)
                yield submission, set(map(int, places))

    def _unclaimed(self, services: Collection[str]) -> Iterator[tuple[str, str]]:
        """Find the unfinished jobs that have no claim and that we can run, each with the services that it needs."""
        with self._transaction() as reads:
            (members,) = reads.smembers(_UNFINISHED).execute()
            jobs = [job.decode() for job in members]
            for keys in map(_Keys, jobs):
                reads.exists(keys.claim).hmget(keys.record, ["format", "services"])
            answers = reads.execute()
        for job, claimed, (its_format, listed) in zip(jobs, answers[::2], answers[1::2], strict=True):
            needed = (listed or b"").decode()
            can_read = int(its_format or FORMAT) <= FORMAT
            can_grade = set(needed.split()).issubset(services)
            if can_read and can_grade and not claimed:
                yield job, needed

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
