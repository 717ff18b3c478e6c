"""What runs inside a worker process."""

import os
import pickle
import socket
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from assay import _json
from assay._settings import Settings
from assay._visible import visible_text
from assay.grading import Grade, Grader, _clock
from assay_engine.lanes import protocol
from assay_engine.lanes.calling import failed, graded, typed_content
from assay_engine.lanes.machine import die_with
from assay_engine.lanes.protocol import FRAME_HEADER, PHASE, POSITION, STOP_AT, Chunk, Outcome, Phase, Problem, Reply
from assay_engine.registry import graders

REPLY_EVERY_S = 0.01
"""Outcomes are gathered this long before they are sent. It is also the most work that a death can waste."""
WORTH_KEEPING_S = 0.005
"""Trainers often send a group one response at a time, so a task that was this slow to prepare is kept."""
KEPT_TASKS = 32
KEPT_BYTES = 64 * 2**20


def main(socket_descriptor: str, page_descriptor: str, parent: str) -> None:
    die_with(int(parent))
    for descriptor in (socket_descriptor, page_descriptor):
        os.set_inheritable(int(descriptor), False)
    with socket.socket(fileno=int(socket_descriptor)) as connection, suppress(ConnectionError):
        Worker(connection, protocol.open_page(int(page_descriptor))).serve()


class Worker:
    def __init__(self, connection: socket.socket, page: "memoryview[float]") -> None:
        self._connection = connection
        self._reader = connection.makefile("rb")
        self._page = page
        _clock.heartbeat = page[protocol.HEARTBEAT :]
        self._settings: Settings = self._receive()
        self._loaded: dict[str, type[Grader[Any, Any]]] = {}
        self._kept: OrderedDict[Problem, Grader[Any, Any]] = OrderedDict()

    def serve(self) -> None:
        self._send(Reply([], idle=True))
        while True:
            outcomes: list[tuple[int, Outcome]] = []
            chunk = self._receive()
            last_reply = began = time.perf_counter()
            for position, outcome in enumerate(self._grade_chunk(chunk)):
                now = time.perf_counter()
                outcome.seconds, began = round(now - began, 6), now
                outcomes.append((position, outcome))
                if now - last_reply > REPLY_EVERY_S:
                    self._page[PHASE] = Phase.IDLE
                    self._send(Reply(outcomes, idle=False))
                    outcomes.clear()
                    last_reply = began = time.perf_counter()
            self._page[PHASE] = Phase.IDLE
            self._send(Reply(outcomes, idle=True))

    def _receive(self) -> Any:
        header = self._reader.read(FRAME_HEADER.size)
        length = FRAME_HEADER.unpack(header)[0] if len(header) == FRAME_HEADER.size else -1
        if len(payload := self._reader.read(max(length, 0))) != length:
            raise ConnectionError
        return pickle.loads(payload)

    def _send(self, reply: Reply) -> None:
        self._connection.sendall(protocol.frame(_json.dumps(reply)))

    def _grade_chunk(self, chunk: Chunk) -> Iterator[Outcome]:
        page, position = self._page, 0
        for problem, responses in chunk:
            outcomes = self._grade_group(problem, responses)
            for _ in responses:
                if position >= page[STOP_AT]:
                    return
                page[POSITION] = position
                yield next(outcomes)
                position += 1

    def _grade_group(self, problem: Problem, responses: list[str]) -> Iterator[Outcome]:
        version = None
        try:
            self._page[PHASE] = Phase.LOADING
            grader_type = self._load(problem.grader)
            version = grader_type.version
            self._page[PHASE] = Phase.PREPARING
            grader = self._prepare(grader_type, problem)
        except Exception as error:  # noqa: BLE001 - classified, and never as a reward
            failure = failed(error, version, preparing=True)
            yield from (msgspec.structs.replace(failure) for _ in responses)
            return
        self._page[PHASE] = Phase.GRADING
        texts = [visible_text(response, problem.prompt, grader.options) for response in responses]
        grades = None
        for index, text in enumerate(texts):
            self._page[PHASE] = Phase.GRADING
            try:
                if isinstance(text, str):
                    grades = grades or grader.grade_group([each for each in texts[index:] if isinstance(each, str)])
                    text = next(grades)
                outcome = graded(text, version)
            except (MemoryError, RecursionError):
                exhausted = Grade.rejected("memory_limit", "Grading this response ran out of memory or stack.")
                grades, outcome = None, graded(exhausted, version)
            except Exception as error:  # noqa: BLE001 - classified, and never as a reward
                grades, outcome = None, failed(error, version)
            yield outcome

    def _load(self, entry: graders.GraderEntry) -> type[Grader[Any, Any]]:
        if entry.name not in self._loaded:
            self._loaded[entry.name] = grader_type = graders.load(entry)
            self._send(Reply([], idle=False, loaded={entry.name: grader_type.version}))
        return self._loaded[entry.name]

    def _prepare(self, grader_type: type[Grader[Any, Any]], problem: Problem) -> Grader[Any, Any]:
        if self._kept and problem in self._kept:
            self._kept.move_to_end(problem)
            return self._kept[problem]
        began = time.perf_counter()
        grader = grader_type(*typed_content(grader_type, problem), problem.prompt, self._settings)
        if time.perf_counter() - began > WORTH_KEEPING_S:
            self._kept[problem] = grader
            while len(self._kept) > KEPT_TASKS or sum(len(kept.content) for kept in self._kept) > KEPT_BYTES:
                self._kept.popitem(last=False)
        return grader
