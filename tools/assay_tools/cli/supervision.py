"""`assay worker` for several services: a process for each, so that no queue waits on another."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence

from assay_engine.lanes.machine import PARENT_VARIABLE

_LOOK_EVERY_S = 0.2

_log = logging.getLogger("assay")


def supervise(services: Sequence[str], flags: list[str], url: str) -> int:
    """Run a worker for each service. One that is killed is started again; one that exits ends them all."""

    def start(service: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "assay_tools", "worker", *flags, "--services", service]
        # The URL may hold a password, which a command line would show to every user.
        variables = os.environ | {"ASSAY_REDIS": url, PARENT_VARIABLE: str(os.getpid())}
        return subprocess.Popen(command, env=variables, start_new_session=True)

    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    children = {service: start(service) for service in services}
    while not signals:
        statuses = {service: child.poll() for service, child in children.items()}
        ended = {service: status for service, status in statuses.items() if status is not None}
        killed = [service for service, status in ended.items() if status < 0]
        if len(killed) < len(ended):
            break
        for service in killed:
            _log.warning("The %s worker was killed, and is being started again.", service)
            children[service] = start(service)
        time.sleep(_LOOK_EVERY_S)
    for child in children.values():
        child.terminate()
    return max(0, *(child.wait() for child in children.values()))
