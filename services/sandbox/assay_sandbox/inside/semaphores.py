"""Lets `multiprocessing` work in a jail with no /dev/shm, where it would keep its locks and shared values."""

import ctypes
from importlib import import_module
from typing import Any

from assay_sandbox.inside.syscalls import checked, libc

_SEMAPHORE_BYTES = 64


def do_without_shared_folder() -> None:
    """The imports wait until now, since few programs need them and every fork would pay."""
    mmap, native = import_module("mmap"), import_module("_multiprocessing")
    named, kept = native.SemLock, []

    def unnamed(kind: int, value: int, most: int, *_: object) -> Any:
        kept.append(memory := mmap.mmap(-1, _SEMAPHORE_BYTES))  # shared with forked processes
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        checked(libc.sem_init(ctypes.c_void_p(address), 1, value))
        return named._rebuild(address, kind, most, None)

    vars(unnamed)["SEM_VALUE_MAX"] = named.SEM_VALUE_MAX
    vars(native)["SemLock"] = unnamed
    import_module("multiprocessing.heap").Arena._dir_candidates = []
