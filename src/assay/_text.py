"""Small helpers for writing feedback and error messages."""

from collections.abc import Iterable
from typing import Any


def shorten(text: str, limit: int = 200) -> str:
    """Keep both ends of a long text."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} … {text[-(limit // 2) :]}"


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, to follow the complaint about an unknown name."""
    names = sorted(known)
    return did_you_mean(wrong, names) or f" Known: {', '.join(names)}."


def did_you_mean(wrong: str, known: Iterable[str]) -> str:
    """A question, with its leading space, that offers the nearest name. It is empty if none is near."""
    from difflib import get_close_matches  # only mistakes pay for the import

    close = get_close_matches(wrong[:100].lower(), known, n=1, cutoff=0.75)
    return f" Did you mean {close[0]!r}?" if close else ""


def type_name(value: Any) -> str:
    """A value's type in JSON's words."""
    names = {type(None): "null", bool: "true or false", int: "a number", float: "a number", str: "text"}
    return (names | {list: "a list", dict: "an object"}).get(type(value), type(value).__name__)
