"""A task's database. Every statement, the task's own included, runs in a jail."""

import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from assay.grading import InvalidTaskError, OutageError, Settings, shorten, suggestion
from assay_sandbox.jail import Call, Jail, Limits, Toolchain, open_jail
from assay_sandbox.jobs import JobFailedError, run_job
from assay_sandbox.sql.tables import Table

OUTPUT_MB = 64
"""Of a result, and of a database built by `setup`."""
SETUP_LIMITS = Limits(cpu_s=20, output_mb=OUTPUT_MB)
_JOBS = "assay_sandbox.inside.domains.sql"
_COPY = "database.sqlite"
_LARGEST_COPY = 4 * 2**20
"""A larger file is shown to a jail of its own, which costs less than a copy for each query."""
_SYNTAX_ERRORS = ("syntax error", "no such", "unrecognized token", "incomplete input", "ambiguous", "misuse")


class Database:
    def __init__(self, setup: str | None, name: str | None, settings: Settings, limits: Limits) -> None:
        self._jail = open_jail(settings)
        self._limits = replace(limits, output_mb=OUTPUT_MB)
        self._toolchain = Toolchain(modules=(_JOBS,))
        self._name, self._path, self._files = name, _COPY, {}
        if name is None:
            self._files = {_COPY: _built(self._jail, setup or "")}
            return
        if name not in settings.databases:
            known = suggestion(name, settings.databases) if settings.databases else ""
            raise InvalidTaskError(f"The setting `databases` has no {shorten(name)!r}.{known}")
        path = os.path.realpath(settings.databases[name])
        try:
            if os.path.getsize(path) > _LARGEST_COPY and self._jail.backend.uses_host_tools:
                self._path, self._toolchain = path, Toolchain((path,), modules=(_JOBS,))
            else:
                self._files = {_COPY: Path(path).read_bytes()}
        except OSError as error:
            raise OutageError(f"The database {name!r} cannot be read: {error.strerror}.") from None

    def query(self, text: str, most_rows: int) -> Table:
        """With one row more than `most_rows` if there are too many. Raises JobFailedError."""
        job = Call(_JOBS, "query", (self._path, text, most_rows))
        report = run_job(self._jail, self._toolchain, job, self._limits, self._files)
        if "unreadable" in report:
            raise OutageError(f"The database {self._name or 'of the task'!r} cannot be read: {report['unreadable']}.")
        if report.get("denied"):
            raise JobFailedError("forbidden", "does more than read the database")
        if error := report.get("error"):
            is_malformed = any(words in error for words in _SYNTAX_ERRORS)
            raise JobFailedError("compile_error" if is_malformed else "runtime_error", f"fails: {shorten(error)}")
        return Table(list(map(tuple, report["rows"])), report["width"], frozenset(report["read"]))


@lru_cache(maxsize=4)  # many questions share a database
def _built(jail: Jail, script: str) -> bytes:
    try:
        report = run_job(jail, Toolchain(modules=(_JOBS,)), Call(_JOBS, "build", (script,)), SETUP_LIMITS)
    except JobFailedError as error:
        raise InvalidTaskError(f"`setup` {error}.") from None
    if "error" in report:
        raise InvalidTaskError(f"`setup` fails: {shorten(report['error'])}.")
    return bytes(report["stdout"])
