"""Text for a terminal."""

import sys
from collections.abc import Sequence

_CLEAR_LINE = "\r\x1b[K"


def printable(text: str) -> str:
    """Escape whatever in a user's text would move the cursor or break a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def show(output: str | bytes) -> None:
    """Print a command's own output. JSON comes as bytes, since it is UTF-8 whatever the terminal can show."""
    data = output.encode(sys.stdout.encoding, "backslashreplace") if isinstance(output, str) else output
    sys.stdout.buffer.write(data + b"\n")
    sys.stdout.buffer.flush()


def note(text: str) -> None:
    """Print a line on standard error. On a terminal, it replaces any progress bar, which is drawn again below."""
    start = _CLEAR_LINE if sys.stderr.isatty() else ""
    print(start + printable(text), file=sys.stderr)


def count(number: int, noun: str) -> str:
    """A number with its noun, such as `1 task` or `1,200 tasks`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows with their cells aligned in columns."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
