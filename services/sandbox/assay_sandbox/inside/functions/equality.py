"""Equality of plain values, with a tolerance for numbers."""

from typing import Any


def close(actual: float, expected: float, tolerance: float) -> bool:
    """Absolutely or relatively. NaN is close to nothing, and an infinity only to itself."""
    try:
        return actual == expected or abs(actual - expected) <= tolerance * max(1, abs(expected)) < float("inf")
    except OverflowError:
        return False


def equal(actual: Any, expected: Any, tolerance: float | None) -> bool:
    if tolerance is not None:
        if isinstance(actual, int | float) and isinstance(expected, int | float):
            return close(actual, expected, tolerance)
        if isinstance(expected, list | tuple) and type(actual) is type(expected) and len(actual) == len(expected):
            return all(equal(one, other, tolerance) for one, other in zip(actual, expected, strict=True))
        if isinstance(expected, dict) and isinstance(actual, dict) and actual.keys() == expected.keys():
            return all(equal(actual[key], value, tolerance) for key, value in expected.items())
    return bool(actual == expected)
