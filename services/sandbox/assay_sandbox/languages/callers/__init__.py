"""For tests with `args` in typed languages: source that reads the arguments, calls the function and replies in JSON.

The function's own parameter types say how to read its arguments, so their list travels as bare numbers: a list is
its length and then its items, a string is the list of its UTF-8 bytes, and a boolean is 0 or 1.
"""

from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import Any

from assay.grading import InvalidTaskError


@cache
def template(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text()


def as_numbers(arguments: list[Any]) -> bytes:
    return " ".join(_numbers(arguments)).encode()


def _numbers(value: Any) -> Iterator[str]:
    if isinstance(value, int | float):
        yield repr(value + 0)  # a boolean becomes an integer
    elif isinstance(value, str | list):
        items = value.encode(errors="replace") if isinstance(value, str) else value
        yield str(len(items))
        yield from (number for each in items for number in _numbers(each))
    else:
        raise InvalidTaskError("In this language, `args` hold numbers, booleans, strings and lists. Use `test_code`.")
