"""One service's Celery worker. Its task only hands a chunk to the local pools, and waits until they have room."""

import hashlib
import logging
import signal
import time
import uuid
from contextlib import closing
from typing import Any

from celery.worker import WorkController, state
from celery.worker.consumer import Consumer

from assay import __version__, _json
from assay._errors import AssayError
from assay._settings import Settings
from assay_engine.lanes import Item, Outcome, Pools, Problem
from assay_engine.lanes.machine import usable_cores
from assay_engine.lanes.model_lane import responses_at_once
from assay_engine.lanes.supervisor import SLOW_LANES, STALLED_AFTER_S
from assay_engine.queue import broker, messages
from assay_engine.queue.health import HealthFile
from assay_engine.queue.messages import FORMAT, Chunk, Envelope
from assay_engine.queue.reporter import HeldChunk, Reporter
from assay_engine.registry.graders import MODEL_SERVICE
from assay_engine.scoring import Engine
from assay_engine.work.dispatcher import dispatch
from assay_gateway.service.tools import RUN

_RECONNECT_EVERY_S = 0.5
_LOOK_EVERY_S = 0.05

_log = logging.getLogger("assay")


def work(url: str, service: str, settings: Settings) -> None:
    """Until SIGTERM or SIGINT. `settings.services` names this service alone."""
    pools, health = Pools(settings), HealthFile(settings.health_file)
    with closing(Engine(settings, pools)) as engine:
        _check_jail(engine)
        worker = _Worker(url, service, settings, engine, pools, health)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, worker.stop)
        app = broker.celery_app(url)
        app.set_current()  # Celery's tracing looks tasks up there
        app.task(name=broker.TASK, typing=False, shared=False)(worker.take)
        controller = WorkController(
            app,
            hostname=f"{service}@{uuid.uuid4().hex[:12]}",
            queues=[broker.queue_key(service)],
            pool_cls="solo",
            consumer_cls=_QuickConsumer,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        _log.info("The %s worker is ready.", service)
        controller.start()
        worker.reporter.close(settings.drain_s)
        if not worker.stopping:
            raise AssayError(f"The {service} worker's consumer ended by itself; see the log.")


class _QuickConsumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, connection: Any) -> Any:
        """Celery's own waits grow to 30 s, which would keep a worker away long after Redis is back."""
        self.first_connection_attempt = False
        waits = {"interval_start": _RECONNECT_EVERY_S, "interval_step": 0, "interval_max": _RECONNECT_EVERY_S}
        return connection.ensure_connection(callback=state.maybe_shutdown, max_retries=None, **waits)


class _Worker:
    def __init__(
        self, url: str, service: str, settings: Settings, engine: Engine, pools: Pools, health: HealthFile
    ) -> None:
        self._graders = engine.entries | engine.tools
        self._pools = pools
        self._expects_slow_work = service in SLOW_LANES
        self._slots = (settings.workers or usable_cores()) + 1  # one is ready for the next free core
        self._asks_models = service == MODEL_SERVICE
        if self._asks_models:
            self._slots = responses_at_once(settings)
        self.reporter = Reporter(url, service, self._slots, _generation(engine, settings), health)
        self.stopping = False

    def stop(self, *_: object) -> None:
        self.stopping = True
        self.reporter.slots = 0
        state.should_stop = 0  # an exit status: Celery's loop ends at its next turn

    def take(self, message: Any) -> None:
        if (envelope := messages.read(Envelope, message)) is None:
            _log.error("Dropped a message that is not one of Assay's chunks.")
        elif envelope.format != FORMAT or (chunk := messages.read(Chunk, message)) is None:
            refusal = f"A worker reads queue format {FORMAT}, and cannot read this chunk of format {envelope.format}."
            self.reporter.hold(HeldChunk(envelope, 0, self.reporter, refusal))
        else:
            self._start(chunk)
        with self.reporter.changed:
            while not self.stopping and self._busy() >= self._slots:
                self.reporter.changed.wait(_LOOK_EVERY_S)

    def _start(self, chunk: Chunk) -> None:
        held = HeldChunk(chunk, sum(len(group.responses) for group in chunk.groups), self.reporter)
        self.reporter.hold(held)
        items, first = [], 0
        for group in chunk.groups:
            if entry := self._graders.get(group.grader):
                problem = Problem(entry, group.content.encode(), group.prompt, group.context)
                items += [Item(problem, text, held, at) for at, text in enumerate(group.responses, first)]
            else:
                unknown = f"A worker has no grader {group.grader!r}. Give workers the gateway's release and plug-ins."
                for at in range(first, first + len(group.responses)):
                    held.receive(at, Outcome("error", unknown))
            first += len(group.responses)
        dispatch(self._pools, items)

    def _busy(self) -> int:
        """Where work is quick, a chunk that stalls keeps no place: its pool has moved on to other responses."""
        if self._asks_models:  # a place is for a response, since a chunk may hold one or many
            return sum(chunk.unfinished for chunk in self.reporter.chunks)
        recent = -float("inf") if self._expects_slow_work else time.monotonic() - STALLED_AFTER_S
        return sum(bool(chunk.unfinished) and chunk.taken_at > recent for chunk in self.reporter.chunks)


def _check_jail(engine: Engine) -> None:
    """A worker that cannot run programs must not take chunks that another could grade."""
    if RUN in engine.tools:
        (result,) = engine.start(engine.plan_tool(RUN, {"language": "python", "code": ""}), None).result()
        if not result.correct:
            raise AssayError(f"This machine cannot be a sandbox worker. {result.feedback}")


def _generation(engine: Engine, settings: Settings) -> str:
    versions = {grader["name"]: grader["version"] for grader in engine.graders()}
    ceilings = [settings.sandbox_image, settings.sandbox_packages, settings.max_time_limit_s, settings.plugins]
    ceilings += [settings.max_memory_limit_mb, settings.liberty_file, settings.databases]
    return hashlib.sha256(_json.dumps([__version__, versions, ceilings])).hexdigest()[:16]
