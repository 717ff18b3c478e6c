"""Builds a SQLite database, or runs one read-only query on it."""

import random
import sqlite3
from typing import Any
from urllib.parse import quote

from assay_sandbox.inside.domains.report import report

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_DIGITS = 12


def build(script: str) -> None:
    """The database goes to standard output."""
    connection = _connect(":memory:")
    try:
        connection.executescript(script)
        connection.commit()
        connection.execute("PRAGMA user_version = 0")  # a database with no page cannot be serialised
        with open(1, "wb", closefd=False) as output:
            output.write(connection.serialize())
    except (sqlite3.Error, ValueError) as error:
        report(error=str(error))
    else:
        report()


def query(path: str, text: str, most_rows: int) -> None:
    try:
        connection = _connect(f"file:{quote(path)}?mode=ro&immutable=1")
        connection.execute("PRAGMA temp_store = MEMORY")
        tables = {name.lower() for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error as error:
        return report(unreadable=str(error))
    read: set[str] = set()
    denied = []

    def authorise(action: int, subject: str | None, column: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and (subject or "").lower() in tables:
            read.update((f"{subject}.".lower(), f"{subject}.{column}".lower()))
        # json_each and full-text tables ask for these two as they load. The file cannot be written in any case.
        if action in _READING or (action, subject) in (
            (sqlite3.SQLITE_UPDATE, "sqlite_master"),
            (sqlite3.SQLITE_PRAGMA, "data_version"),
        ):
            return sqlite3.SQLITE_OK
        denied.append(action)
        return sqlite3.SQLITE_DENY

    connection.set_authorizer(authorise)
    try:
        cursor = connection.execute(text)
        rows = [[_plain(cell) for cell in row] for row in cursor.fetchmany(most_rows + 1)]
    except (sqlite3.Error, ValueError) as error:
        return report(error=str(error), denied=bool(denied))
    return report(rows=rows, width=len(cursor.description or ()), read=sorted(read))


def _connect(address: str) -> sqlite3.Connection:
    connection = sqlite3.connect(address, uri=True, isolation_level=None)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    seeded = random.Random(0)  # so that a query earns the same reward every time
    connection.create_function("random", 0, lambda: seeded.getrandbits(64) - 2**63)
    return connection


def _plain(cell: Any) -> Any:
    """Sums taken in another order differ in their last digits."""
    if isinstance(cell, float):
        return cell if cell.is_integer() else float(f"{cell:.{_DIGITS}g}")
    return f"\0blob {cell.hex()}" if isinstance(cell, bytes) else cell
