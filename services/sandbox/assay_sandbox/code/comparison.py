"""Compares outputs token by token, as contest judges do."""

import re

from assay.grading import shorten
from assay_sandbox.inside.functions.equality import close

_NUMBER = re.compile(rb"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")


def first_difference(actual: bytes, expected: bytes, tolerance: float | None) -> str | None:
    """None if they match. Any run of white space equals any other."""
    got, wanted = actual.split(), expected.split()
    if got == wanted:
        return None
    for number, (one, other) in enumerate(zip(got, wanted, strict=False), 1):
        if one != other and not (tolerance is not None and _numbers_close(one, other, tolerance)):
            return f"token {number} is {_shown(one)}, not {_shown(other)}"
    return None if len(got) == len(wanted) else f"it has {len(got)} tokens, not {len(wanted)}"


def _numbers_close(actual: bytes, expected: bytes, tolerance: float) -> bool:
    if not (_NUMBER.fullmatch(actual) and _NUMBER.fullmatch(expected)):
        return False
    return abs(float(expected)) < float("inf") and close(float(actual), float(expected), tolerance)


def _shown(token: bytes) -> str:
    return repr(shorten(token.decode(errors="replace"), 60))
