"""The one interface over every back end."""

import marshal
import socket
import time
from contextlib import ExitStack, closing
from dataclasses import replace

from cachetools import LRUCache

from assay.grading import OutageError
from assay_sandbox.inside import messages
from assay_sandbox.jail.backends import Backend
from assay_sandbox.jail.program import Call, Limits, Program, Run
from assay_sandbox.jail.toolchain import Toolchain
from assay_sandbox.jail.warden import SILENCE_LIMIT_S, Running, Warden, WardenLostError, readable

WARM_WARDENS = 8
ATTEMPTS = 3
STARVED_FACTOR = 20
STARVED_GRACE_S = 20.0
"""A program that has not had its CPU time after FACTOR times as long, plus GRACE, is starved and runs again."""
LINGER_S = 1.0
"""How long a program may idle after its partner has ended. Stopped at once, it could lose its own exit status."""


class _StarvedError(OutageError):
    pass


class _WarmWardens(LRUCache[Toolchain, Warden]):
    """Closes each warden that it drops."""

    def popitem(self) -> tuple[Toolchain, Warden]:
        toolchain, warden = super().popitem()
        warden.close()
        return toolchain, warden


class Jail:
    """Raises OutageError when it fails itself; whatever a program does is a `Run`."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._wardens = _WarmWardens(WARM_WARDENS)

    def run(self, program: Program) -> Run:
        return self._with_retries([program])[0]

    def run_linked(self, first: Program, second: Program) -> list[Run]:
        """Run two programs in separate jails, joined by a socket on descriptor 3, until the first has ended."""
        return self._with_retries([first, second])

    def close(self) -> None:
        while self._wardens:
            self._wardens.popitem()

    def _with_retries(self, programs: list[Program]) -> list[Run]:
        for _ in range(ATTEMPTS - 1):
            wardens = [self._warden(program.toolchain) for program in programs]
            try:
                return self._attempt(wardens, programs)
            except (WardenLostError, _StarvedError):
                continue
        return self._attempt([self._warden(program.toolchain) for program in programs], programs)

    def _warden(self, toolchain: Toolchain) -> Warden:
        warden = self._wardens.get(toolchain)
        if warden is None or not warden.alive:
            warden = Warden(self.backend, toolchain)
            self._wardens[toolchain] = warden
        return warden

    def _attempt(self, wardens: list[Warden], programs: list[Program]) -> list[Run]:
        with ExitStack() as stack:
            running = [stack.enter_context(closing(Running(*each))) for each in zip(wardens, programs, strict=True)]
            if len(running) == 1:
                running[0].start(None)
            else:
                one, other = socket.socketpair()
                with one, other:
                    running[0].start(one)
                    running[1].start(other)
            _wait(running)
            runs = [each.result() for each in running]
        for warden, program, run in zip(wardens, programs, runs, strict=True):
            if program.collect and not run.exceeded:
                self._collect(warden, program, run)
        return runs

    def _collect(self, warden: Warden, program: Program, run: Run) -> None:
        """Packing is a confined job too, so a link that the program left leads nowhere."""
        size_mb = program.limits.disk_mb + sum(map(len, program.files.values())) // messages.MB + 1
        job = Call("assay_sandbox.inside.scratch", "pack_files", (list(program.collect),))
        limits = Limits(memory_mb=4 * size_mb, output_mb=size_mb, disk_mb=size_mb)
        (packed,) = self._attempt([warden], [replace(Program(program.toolchain, job), limits=limits)])
        if packed.failure:
            run.exceeded = messages.DISK  # sparse files, which are small only until they are read
        else:
            run.files = marshal.loads(packed.stdout)


def _wait(running: list[Running]) -> None:
    """Wardens enforce CPU time. Idle time is judged here, since one program may rightly wait for the other."""
    most_idle = running[-1].program.limits.idle_s
    began = time.monotonic()
    stopped = False
    while waiting := [each for each in running if not each.ended]:
        for warden in readable([each.warden for each in waiting]):
            next(each for each in waiting if each.warden is warden).hear()
        if not (waiting := [each for each in waiting if not each.ended]):
            return
        quietest = min(waiting, key=lambda each: each.heard)
        if time.monotonic() - quietest.heard > SILENCE_LIMIT_S:
            raise quietest.warden.lost(f"was silent for {SILENCE_LIMIT_S:g} s")
        elapsed = quietest.heard - began
        idle = elapsed - sum(each.report.busy_s for each in running)
        if running[0].ended:
            most_idle = min(most_idle, idle + LINGER_S)
        if not stopped and idle > most_idle:
            stopped = True
            for each in waiting:
                each.warden.send(messages.STOP)
        if elapsed > STARVED_FACTOR * sum(each.program.limits.cpu_s for each in running) + STARVED_GRACE_S:
            raise _StarvedError("The machine is too busy to give the program its CPU time.")
