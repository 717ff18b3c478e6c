"""Tells the marks that a text means from those that it only quotes, in a code block or a string."""

import re
from functools import cache

_FENCES = ("```", '"""', "'''")
_OUTSIDE_STRINGS = re.compile(r"""(?:[^"'`]|(?<=\w)'|"[^"]*+"|'[^']*+'|`[^`]*+`)*+""")
_LONGEST_LINE = 500
"""How far back a quotation mark is looked for."""


class Quotes:
    """Follows a text from left to right, keeping the code blocks and the string that are open."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.last = cache(text.rfind)
        """Where a mark last stands in the text, or -1."""
        self.restart(0)

    def restart(self, position: int) -> None:
        """Go on from a place where nothing is open."""
        self._position = position
        self._fences: set[str] = set()
        self._string = ""

    def open_at(self, position: int) -> set[str]:
        """The quotation marks that are open at a place. Ask in order."""
        before = self._text[self._position : position]
        self._fences ^= {fence for fence in _FENCES if before.count(fence) % 2}
        _, newline, line = before[-_LONGEST_LINE:].rpartition("\n")
        if not newline:
            line = self._string + line
        self._string = _OUTSIDE_STRINGS.sub("", line, count=1)[:1]
        self.skip_to(position)
        return self._fences | set(self._string)

    def skip_to(self, position: int) -> None:
        """Pass over a part whose quotation marks do not count, such as a call."""
        self._position = max(self._position, position)

    def close_after(self, quotes: set[str], position: int) -> bool:
        """Whether the text has one of these quotation marks at a place or later."""
        return any(self.last(quote) >= position for quote in quotes)

    def close_after_last(self, quotes: set[str], mark: str, position: int) -> bool:
        """Whether one of them follows a place, and every `mark`."""
        return self.close_after(quotes, max(position, self.last(mark) + len(mark)))
