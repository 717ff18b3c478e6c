"""Answers the calls that a filter cannot judge alone: the kernel pauses the program and asks the warden."""

import errno
import fcntl
import os
import struct

from assay_sandbox.inside import processes
from assay_sandbox.inside.seccomp import LISTENER_IOCTLS, SIGNALS, SPAWNS
from assay_sandbox.inside.syscalls import NUMBERS

_RECEIVE, _SEND = LISTENER_IOCTLS
_QUESTION = struct.Struct("QIIiIQ6Q")
_ANSWER = struct.Struct("QqiI")
_GO_AHEAD = 1
_CLONE_THREAD = 0x10000
_AT_FDCWD = -100
_PATH_MAX = 4096
_NAMES = {number: name for name, number in NUMBERS.items()}


class Mediator:
    def __init__(self, listener: int, group: int, most_tasks: int, writable: list[str]) -> None:
        self.listener = listener
        self.forked = False
        self._group = group
        self._most_tasks = most_tasks
        self._tasks = 1  # never fewer than there are; counted afresh only when that matters
        self._writable = tuple(folder + "/" for folder in writable)

    def answer(self) -> None:
        question = bytearray(_QUESTION.size)
        try:
            fcntl.ioctl(self.listener, _RECEIVE, question)
            identifier, caller, _, number, _, _, *arguments = _QUESTION.unpack(question)
            try:
                answer = _ANSWER.pack(identifier, 0, 0, self._decide(_NAMES[number], caller, arguments))
            except OSError as refusal:
                answer = _ANSWER.pack(identifier, 0, -(refusal.errno or errno.EPERM), 0)
            fcntl.ioctl(self.listener, _SEND, answer)
        except (FileNotFoundError, InterruptedError):  # the caller was interrupted or killed meanwhile
            return

    def _decide(self, call: str, caller: int, arguments: list[int]) -> int:
        if caller == self._group:  # the zygote
            return _GO_AHEAD
        if call in SPAWNS:
            self._admit_task()
            self.forked |= call != "clone" or not arguments[0] & _CLONE_THREAD
            return _GO_AHEAD
        if call in SIGNALS:
            target = _as_int(arguments[0])
            if target <= 0 or target == self._group or processes.group_of(target) != self._group:
                raise PermissionError
            return _GO_AHEAD
        self._change_file(call, caller, arguments)
        return 0

    def _admit_task(self) -> None:
        if self._tasks >= self._most_tasks:
            self._tasks = processes.sample(processes.followers(self._group)).tasks
            if self._tasks >= self._most_tasks:
                raise BlockingIOError(errno.EAGAIN, "too many processes")
        self._tasks += 1

    def _change_file(self, call: str, caller: int, arguments: list[int]) -> None:
        """We make the change ourselves, on the file that we checked: the program could swap a path after a check."""
        if call == "chmod":
            arguments = [_AT_FDCWD, *arguments]
        elif call == "fchmod":
            arguments = [arguments[0], 0, arguments[1]]
        folder, address, mode = _as_int(arguments[0]), arguments[1], arguments[2]
        start = os.fsencode(f"/proc/{caller}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}")
        target = os.open(os.path.join(start, _string_at(caller, address)) if address else start, os.O_PATH)
        try:
            pinned = f"/proc/self/fd/{target}"
            if not os.readlink(pinned).startswith(self._writable):
                raise PermissionError
            if call == "utimensat":
                os.utime(pinned)
            else:
                os.chmod(pinned, mode & 0o777)
        finally:
            os.close(target)


def _as_int(register: int) -> int:
    return (register + 2**31) % 2**32 - 2**31


def _string_at(pid: int, address: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), _PATH_MAX, address % 2**62).partition(b"\0")[0]
