"""Chooses the strongest back end that proves itself on this machine."""

import atexit
import sys
import tempfile
import time
from collections.abc import Iterator

from assay.grading import OutageError, Settings
from assay_sandbox.jail.backends import Backend
from assay_sandbox.jail.backends.bubblewrap import Bubblewrap
from assay_sandbox.jail.backends.docker import Docker
from assay_sandbox.jail.backends.landlock import Landlock, Unconfined
from assay_sandbox.jail.jail import Jail
from assay_sandbox.jail.program import Call, Program
from assay_sandbox.jail.toolchain import Toolchain

RETRY_AFTER_S = 10.0
"""How long "no jail works" is believed, so that a large batch fails at once."""
_SELF_TEST = """
import _socket, os, sys
open("written", "w").close()
canary = input()
attempts = {"read a host file": lambda: open(canary), "change a host file": lambda: os.chmod(canary, 0o600),
            "open a socket": _socket.socket, "leave its process group": lambda: os.setpgid(0, 0)}
for name, attempt in attempts.items():
    try:
        attempt()
    except OSError:
        continue
    print(name)
"""

_chosen: dict[tuple[str | None, ...], Jail] = {}
_refused: dict[tuple[str | None, ...], tuple[float, str]] = {}


def open_jail(settings: Settings) -> Jail:
    """This process's jail."""
    key = (settings.sandbox, settings.sandbox_image, settings.sandbox_runtime)
    if key in _chosen:
        return _chosen[key]
    if key not in _refused or time.monotonic() > _refused[key][0]:
        reasons = []
        for backend in candidates(settings):
            jail = Jail(backend)
            if (reason := self_test(jail)) is None:
                atexit.register(jail.close)
                return _chosen.setdefault(key, jail)
            jail.close()
            reasons.append(f"{backend.name}: {reason}")
        remedy = "Install bubblewrap, use Linux 5.13 or later, or set ASSAY_SANDBOX=docker; see `assay doctor`."
        _refused[key] = time.monotonic() + RETRY_AFTER_S, f"No jail works here. {' '.join(reasons)} {remedy}"
    raise OutageError(_refused[key][1])


def candidates(settings: Settings) -> Iterator[Backend]:
    """Strongest first. Containers are tried unasked only if the operator has named an image."""
    docker = Docker(settings.sandbox_image, settings.sandbox_runtime)
    for backend in (Bubblewrap(), docker, Landlock(), Unconfined()):
        unasked = backend.name != "none" and (backend is not docker or settings.sandbox_image)
        if settings.sandbox == backend.name or (settings.sandbox == "auto" and unasked):
            yield backend


def self_test(jail: Jail) -> str | None:
    """Why the jail will not do, if it will not."""
    if sys.platform != "linux":
        return "Jails need Linux."
    script = Call("assay_sandbox.inside.interpreter", "run_script", (True,))
    try:
        with tempfile.NamedTemporaryFile(prefix="assay-") as canary:
            run = jail.run(Program(Toolchain(), script, {"main.py": _SELF_TEST.encode()}, canary.name.encode()))
    except (OutageError, OSError) as error:
        return f"{str(error).removesuffix('.')}."
    if failure := run.failure:
        return f"A test program {failure[1]}."
    if run.stdout and jail.backend.name != "none":
        return f"A test program could {' and '.join(run.stdout.decode().splitlines())}."
    return None
