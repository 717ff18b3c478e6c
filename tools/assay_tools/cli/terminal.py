"""Text for a terminal."""

import sys
from collections.abc import Sequence


def printable(text: str) -> str:
    """Users' text must not move the cursor or break a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def show(output: str | bytes) -> None:
    """A command's own output. JSON comes as bytes, since it is UTF-8 whatever the terminal can show."""
    data = output.encode(sys.stdout.encoding, "backslashreplace") if isinstance(output, str) else output
    sys.stdout.buffer.write(data + b"\n")
    sys.stdout.buffer.flush()


def note(text: str) -> None:
    """On a terminal, it takes the place of any progress bar, which is then drawn again below."""
    print(("\r\x1b[K" if sys.stderr.isatty() else "") + printable(text), file=sys.stderr)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
