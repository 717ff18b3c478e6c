"""The file that probes read, since a worker listens on no port: its text for readiness, its age for liveness."""

import os
from contextlib import suppress
from pathlib import Path

from assay._errors import AssayError


class HealthFile:
    def __init__(self, path: str | None) -> None:
        self._path = path
        try:
            self._replace("not ready")  # an earlier process may have left the opposite
        except OSError as error:
            raise AssayError(f"Cannot write the health_file {path}: {error.strerror}.") from None

    def write(self, *, ready: bool) -> None:
        with suppress(OSError):  # the file then ages, which is the signal
            self._replace("ready" if ready else "not ready")

    def _replace(self, text: str) -> None:
        if self._path:
            draft = Path(f"{self._path}.{os.getpid()}")
            draft.write_text(f"{text}\n")
            draft.replace(self._path)
