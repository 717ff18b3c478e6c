"""One service's Celery worker. Its task only hands a chunk to the local pools, and waits until they have room."""

import hashlib
import logging
import math
import signal
import time
import uuid
from contextlib import closing
from typing import Any

import redis
from celery.worker import WorkController, state
from celery.worker.consumer import Consumer

from assay import __version__, _json
from assay._errors import AssayError, OutageError
from assay._settings import Settings
from assay_engine.lanes import Pools
from assay_engine.lanes.machine import usable_cores
from assay_engine.lanes.model_lane import open_models
from assay_engine.lanes.supervisor import STALLED_AFTER_S
from assay_engine.queue import broker, messages
from assay_engine.queue.chunks import Unpacked, Unpacker
from assay_engine.queue.health import HealthFile
from assay_engine.queue.images import ImageLostError, IncomingImages
from assay_engine.queue.messages import Envelope
from assay_engine.queue.reporter import HeldChunk, Reporter
from assay_engine.scoring import Engine
from assay_engine.work import Item, Outcome, dispatch

_RECONNECT_EVERY_S = 0.5
_LOOK_EVERY_S = 0.05

_log = logging.getLogger("assay")


def work(url: str, service: str, settings: Settings) -> None:
    """Take one service's chunks until SIGTERM or SIGINT. `settings.services` names this service alone."""
    pools = Pools(settings)
    health = HealthFile(settings.health_file)
    with closing(Engine(settings, pools)) as engine:
        _try_tools(engine, service)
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
        """Connect with short waits. Celery's own grow to 30 s, which would keep us away long after Redis is back."""
        self.first_connection_attempt = False
        waits = {"interval_start": _RECONNECT_EVERY_S, "interval_step": 0, "interval_max": _RECONNECT_EVERY_S}
        return connection.ensure_connection(callback=state.maybe_shutdown, max_retries=None, **waits)


class _Worker:
    def __init__(
        self, url: str, service: str, settings: Settings, engine: Engine, pools: Pools, health: HealthFile
    ) -> None:
        declared = engine.registry.services[service]
        self._lane = declared.lane
        self._pools = pools
        self._unpacker = Unpacker(engine.registry, settings, IncomingImages(broker.connect(url)))
        if self._lane == "model":
            self._slots = open_models(declared.equipment, settings).responses_at_once
        else:
            self._slots = (settings.workers or usable_cores()) + 1  # one is ready for the next free core
        self.reporter = Reporter(url, service, self._slots, _generation(engine, service, settings), health)
        self.stopping = False

    def stop(self, *_: object) -> None:
        """Take no more chunks."""
        self.stopping = True
        self.reporter.slots = 0
        state.should_stop = 0  # an exit status: Celery's loop ends at its next turn

    def take(self, message: Any) -> None:
        """Start a chunk, and return when there is room for another."""
        envelope = messages.read(Envelope, message)
        if envelope is None:
            _log.error("Dropped a message that is not one of Assay's chunks.")
            return
        try:
            self._start(envelope, self._unpacker.unpack(envelope, message))
        except OutageError as error:
            self.reporter.hold(HeldChunk(envelope, 0, self.reporter, refusal=str(error)))
        except (ImageLostError, redis.RedisError):
            _log.warning("A chunk's images are not in Redis. Its gateway will send it again.")
        with self.reporter.changed:
            while not self.stopping and self._busy_slots() >= self._slots:
                self.reporter.changed.wait(_LOOK_EVERY_S)

    def _start(self, envelope: Envelope, tasks: list[Unpacked]) -> None:
        held = HeldChunk(envelope, sum(len(task.responses) for task in tasks), self.reporter)
        self.reporter.hold(held)
        items = []
        position = 0
        for problem, responses in tasks:
            for response in responses:
                if isinstance(problem, Outcome):
                    held.receive(position, problem)
                else:
                    items.append(Item(problem, response, held, position))
                position += 1
        dispatch(self._pools, items)

    def _busy_slots(self) -> int:
        chunks = self.reporter.chunks
        if self._lane == "model":  # a slot is for a response, since a chunk may hold one or many
            return sum(chunk.unfinished for chunk in chunks)
        # Where work is quick, a chunk that stalls keeps no slot: its pool has moved on to other responses.
        stalled_before = time.monotonic() - STALLED_AFTER_S if self._lane == "compute" else -math.inf
        return len([chunk for chunk in chunks if chunk.unfinished and chunk.taken_at > stalled_before])


def _try_tools(engine: Engine, service: str) -> None:
    """Run the example of each of the service's tools. A worker that cannot must not take chunks from those that can."""
    for tool in engine.tools:
        request = engine.registry.grader_class(tool).example["reference"]
        (result,) = engine.start(engine.plan_tool(tool, request), None).result()
        if not result.correct:
            raise AssayError(f"This machine cannot be a {service} worker. {result.feedback}")


def _generation(engine: Engine, service: str, settings: Settings) -> str:
    """A hash of what decides this worker's grades."""
    versions = {grader["name"]: grader["version"] for grader in engine.graders()}
    deciding = ("plugins", *engine.registry.services[service].deciding_settings)
    values = [getattr(settings, name) for name in deciding]
    return hashlib.sha256(_json.dumps([__version__, versions, values])).hexdigest()[:16]
