"""Looks for an input on which a Python program and its mutant differ.

This file is never imported. Its text is sent to the code grader as a response, followed by a call of `main`, so
both programs run in the jail. Inputs are the tests' own, changed a little, so that they stay plausible.
"""

import ast
import copy
import io
import math
import random
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from typing import Any

TRIES = 300
STEPS_PER_CALL = 20_000
STEPS_IN_ALL = 1_500_000
_PRELUDE = (
    "from typing import *\nfrom collections import *\nimport math, re, sys, itertools, functools, heapq, bisect\n"
)


class _TooLong(BaseException):
    """Not an Exception, so that the program's own handlers let it by."""


class Runs:
    """Counts lines, not seconds, so that the outcome is the same on any machine."""

    def __init__(self) -> None:
        self.steps = self._limit = 0

    def _count(self, *event: Any) -> Any:
        self.steps += 1
        if self.steps > self._limit:
            raise _TooLong
        return self._count

    def outcome(self, program: Callable[[str | None, Any], Any], case: tuple[str | None, Any], steps: int) -> list[Any]:
        """The value in a list, or an empty one."""
        given = copy.deepcopy(case[1])
        self._limit = self.steps + steps
        sys.settrace(self._count)
        try:
            return [program(case[0], given)]
        except (Exception, _TooLong):  # noqa: BLE001 - any failure of the program is an outcome
            return []
        finally:
            sys.settrace(None)


def loaded(source: str, setup: str) -> Callable[[str | None, Any], Any]:
    code = compile(source, "<program>", "exec")
    names: dict[str, Any] = {"__name__": "solution"}

    def run(function: str | None, given: Any) -> Any:
        with redirect_stdout(output := io.TextIOWrapper(printed := io.BytesIO(), write_through=True)):
            if function is None:
                sys.stdin = io.TextIOWrapper(io.BytesIO(given.encode()))
                try:
                    exec(code, {"__name__": "__main__"})
                except SystemExit as ending:
                    if ending.code:
                        raise RuntimeError from None
                output.flush()
                return [_number(word) for word in printed.getvalue().decode().split()]
            if len(names) == 1:
                for part in (_PRELUDE, code, setup):
                    exec(part, names)
            value = (names.get(function) or getattr(names["Solution"](), function))(*given)
            return list(value) if isinstance(value, Iterator) else value

    return run


def _number(word: str) -> Any:
    return float(word) if re.fullmatch(r"-?\d+\.\d+(?:[eE][-+]?\d+)?", word) else word


def same(first: Any, second: Any, tolerance: float, ordered: bool) -> bool:
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        pairs = zip(*((each if ordered else sorted(each, key=repr)) for each in (first, second)), strict=False)
        return len(first) == len(second) and all(same(a, b, tolerance, ordered) for a, b in pairs)
    if isinstance(first, float) and isinstance(second, int | float):
        return math.isclose(first, second, rel_tol=tolerance, abs_tol=tolerance) or repr(first) == repr(second)
    return bool(first == second) or " at 0x" in repr(first)


def leaves(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, list | tuple | set | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)


class Changes:
    """Goes below zero, or to an empty list, only where the tests or the solution show that an input may."""

    def __init__(self, cases: list[tuple[str | None, Any]], solution: str) -> None:
        self.random = random.Random(0)
        seen = [leaf for name, given in cases for leaf in leaves(given if name else list(map(_token, given.split())))]
        tree = list(ast.walk(ast.parse(solution)))
        tested = [each for node in tree if isinstance(node, ast.Compare) for each in ast.walk(node)]
        named = [node.value for node in tested if isinstance(node, ast.Constant)]
        numbers = [each for each in seen if type(each) is int]
        marks = [each + step for each in named if type(each) is int and each < 10_000 for step in (-1, 0, 1)]
        self.least: float = min([1, *numbers])
        if self.least < 0 or re.search(r"(?:<|>=) *0\b|\babs\(\w+\)", solution):
            self.least = -math.inf
        elif re.search(r"\bif \w+ *(?:==|<=) *0\b", solution):
            self.least = 0
        self.numbers = [each for each in [*numbers, *marks, *range(-3, 10)] if each >= self.least]
        self.letters = "".join(each for each in seen + named if isinstance(each, str)) or "a"
        self.shortest = 0 if [] in seen or "" in seen or re.search(r"\bif not \w+:", solution) else 1

    def of(self, value: Any) -> Any:
        choose = self.random.choice
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            near = choose([value + 1, value - 1, value * 2, value // 2, -value, *[choose(self.numbers)] * 3])
            return near if near >= self.least else value + 1
        if isinstance(value, float):
            return choose([value + 1, value / 2, value * 2, -value if self.least < 0 else value + 0.5])
        if isinstance(value, str):
            return "".join(self._sequence(list(value), lambda letter: choose(self.letters)))
        if isinstance(value, list | tuple):
            return type(value)(self._sequence(list(value), self.of, resize=isinstance(value, list)))
        if isinstance(value, dict):
            return dict(zip(value, self._sequence(list(value.values()), self.of, resize=False), strict=True))
        return value

    def _sequence(self, items: list[Any], change: Callable[[Any], Any], *, resize: bool = True) -> list[Any]:
        if items:
            at, move = self.random.randrange(len(items)), self.random.randrange(4) if resize else 0
            if move == 1 and len(items) > self.shortest:
                del items[at]
            elif move == 2:
                items.insert(at, items[at])
            else:
                items[at] = change(items[at])
        return items

    def case(self, function: str | None, given: Any) -> tuple[str | None, Any]:
        for _ in range(self.random.randint(1, 3)):
            if function:
                given = self._sequence(list(given), self.of, resize=False)
            else:
                parts = re.split(r"(\S+)", given)
                parts[1::2] = self._sequence(parts[1::2], lambda word: str(self.of(_token(word))), resize=False)
                given = "".join(parts)
        return function, given


def _token(word: str) -> Any:
    return int(word) if re.fullmatch(r"0|-?[1-9]\d{0,17}", word) else word


def main(solution: str, mutant: str, setup: str, cases: list[Any], tolerance: float, ordered: bool) -> None:
    """Prints `same`, or the input between marks. Exits with 1 if too few inputs could be tried to tell."""
    right, wrong = loaded(solution, setup), loaded(mutant, setup)
    changes, runs, tried = Changes(cases, solution), Runs(), 0
    for _ in range(TRIES):
        case = changes.case(*changes.random.choice(cases))
        if runs.steps > STEPS_IN_ALL or not (expected := runs.outcome(right, case, STEPS_PER_CALL)):
            continue
        tried += 1
        if not same(expected, runs.outcome(wrong, case, 10 * STEPS_PER_CALL), tolerance, ordered):
            shown = f"{case[0]}({repr(case[1])[1:-1]})" if case[0] else f"the input {case[1]!r}"
            print(f"<<{shown[:150]}>>")
            return
    if tried < TRIES // 20:
        sys.exit(1)
    print("same")
