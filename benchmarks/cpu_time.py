"""CPU time of processes, from /proc."""

import os
from contextlib import suppress
from pathlib import Path


def cpu_seconds(pid: int, *, descendants: bool = True) -> float:
    """Of a process and, unless told otherwise, its descendants, living or reaped."""
    total = 0.0
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        total += sum(map(int, fields[11 : 15 if descendants else 13])) / os.sysconf("SC_CLK_TCK")
        for listing in Path(f"/proc/{pid}/task").glob("*/children") if descendants else ():
            total += sum(cpu_seconds(int(child)) for child in listing.read_text().split())
    return total
