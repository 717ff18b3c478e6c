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
from typing import Any, NamedTuple

TRIES = 300
LEAST_TRIED = 15
"""With fewer inputs that the solution could run, finding no difference says nothing."""
STEPS_PER_CALL = 20_000
MUTANT_STEPS_PER_CALL = 200_000
STEPS_IN_ALL = 1_500_000
LONGEST_SHOWN = 150
FAILED = object()
"""The output of a program that raised, or ran for too long."""
PRELUDE = "from typing import *\nfrom collections import *\nimport math, re, sys, itertools, functools, heapq, bisect\n"


class Case(NamedTuple):
    function: str | None
    """None for a program that reads standard input."""
    given: Any
    """The arguments, or the input."""

    def __str__(self) -> str:
        if self.function:
            return f"{self.function}({', '.join(map(repr, self.given))})"
        return f"the input {self.given!r}"


class Program:
    def __init__(self, source: str, setup: str) -> None:
        self._code = compile(source, "<program>", "exec")
        self._setup = setup
        self._names: dict[str, Any] = {}

    def run(self, case: Case) -> Any:
        """What the function returns, or the words that the program prints."""
        printed = io.BytesIO()
        with redirect_stdout(io.TextIOWrapper(printed, write_through=True)):
            if case.function:
                return self._call(case.function, case.given)
            self._run_script(case.given)
            return [float_or_word(word) for word in printed.getvalue().decode().split()]

    def _call(self, name: str, arguments: list[Any]) -> Any:
        if not self._names:
            self._names["__name__"] = "solution"
            for part in (PRELUDE, self._code, self._setup):
                exec(part, self._names)
        function = self._names.get(name) or getattr(self._names["Solution"](), name)
        value = function(*arguments)
        return list(value) if isinstance(value, Iterator) else value

    def _run_script(self, stdin: str) -> None:
        sys.stdin = io.TextIOWrapper(io.BytesIO(stdin.encode()))
        try:
            exec(self._code, {"__name__": "__main__"})
        except SystemExit as ending:
            if ending.code:
                raise RuntimeError from None


class OutOfSteps(BaseException):
    """Stops a program. It is not an Exception, so that the program's own handlers let it by."""


class Runner:
    """Runs programs within a number of steps. Unlike seconds, those are the same on any machine."""

    def __init__(self) -> None:
        self.steps = 0
        self._limit = 0

    def output(self, program: Program, case: Case, steps: int) -> Any:
        case = copy.deepcopy(case)  # a program may change its arguments
        self._limit = self.steps + steps
        sys.settrace(self._count)
        try:
            return program.run(case)
        except (Exception, OutOfSteps):  # noqa: BLE001 - any failure of the program is an output
            return FAILED
        finally:
            sys.settrace(None)

    def _count(self, *event: Any) -> Any:
        self.steps += 1
        if self.steps > self._limit:
            raise OutOfSteps
        return self._count


def float_or_word(word: str) -> Any:
    return float(word) if re.fullmatch(r"-?\d+\.\d+(?:[eE][-+]?\d+)?", word) else word


def integer_or_word(word: str) -> Any:
    return int(word) if re.fullmatch(r"0|-?[1-9]\d{0,17}", word) else word


def same(first: Any, second: Any, tolerance: float, ordered: bool) -> bool:
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        if len(first) != len(second):
            return False
        if not ordered:
            first = sorted(first, key=repr)
            second = sorted(second, key=repr)
        return all(same(one, other, tolerance, ordered) for one, other in zip(first, second, strict=True))
    if isinstance(first, float) and isinstance(second, int | float):
        both_nan = repr(first) == repr(second) == "nan"
        return both_nan or math.isclose(first, second, rel_tol=tolerance, abs_tol=tolerance)
    # Objects that show only their address cannot be compared.
    return bool(first == second) or " at 0x" in repr(first)


def values_in(case: Case) -> Iterator[Any]:
    """Every value in a case, at any depth."""
    if case.function:
        return nested_values(case.given)
    return nested_values([integer_or_word(word) for word in case.given.split()])


def nested_values(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, list | tuple | set | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from nested_values(item)


def compared_constants(solution: str) -> list[Any]:
    """The constants in the solution's comparisons. Its behaviour changes at those."""
    comparisons = [node for node in ast.walk(ast.parse(solution)) if isinstance(node, ast.Compare)]
    return [node.value for comparison in comparisons for node in ast.walk(comparison) if isinstance(node, ast.Constant)]


def least_number(numbers: list[int], solution: str) -> float:
    """How low an input may go, by what the tests use and what the solution provides for."""
    least = min([1, *numbers])
    if least < 0 or re.search(r"(?:<|>=) *0\b|\babs\(\w+\)", solution):
        return -math.inf
    if re.search(r"\bif \w+ *(?:==|<=) *0\b", solution):
        return 0
    return least


class Inputs:
    """Makes inputs like the tests'. One is negative or empty only where the tests or the solution show that it may."""

    def __init__(self, cases: list[Case], solution: str) -> None:
        self._cases = cases
        self._random = random.Random(0)
        seen = [value for case in cases for value in values_in(case)]
        constants = compared_constants(solution)
        numbers = [value for value in seen if type(value) is int]
        limits = [value for value in constants if type(value) is int and value < 10_000]
        near_limits = [limit + step for limit in limits for step in (-1, 0, 1)]
        self._least = least_number(numbers, solution)
        self._numbers = [number for number in [*numbers, *near_limits, *range(-3, 10)] if number >= self._least]
        self._letters = "".join(value for value in seen + constants if isinstance(value, str)) or "a"
        may_be_empty = [] in seen or "" in seen or re.search(r"\bif not \w+:", solution)
        self._shortest = 0 if may_be_empty else 1

    def make(self) -> Case:
        """One of the tests' cases, with up to three changes."""
        function, given = self._random.choice(self._cases)
        for _ in range(self._random.randint(1, 3)):
            given = self._one_changed(list(given), self._changed) if function else self._changed_text(given)
        return Case(function, given)

    def _changed_text(self, stdin: str) -> str:
        parts = re.split(r"(\S+)", stdin)
        words = parts[1::2]
        parts[1::2] = self._one_changed(words, lambda word: str(self._changed(integer_or_word(word))))
        return "".join(parts)

    def _changed(self, value: Any) -> Any:
        choose = self._random.choice
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            known = choose(self._numbers)
            near = choose([value + 1, value - 1, value * 2, value // 2, -value, known, known, known])
            return near if near >= self._least else value + 1
        if isinstance(value, float):
            return choose([value + 1, value / 2, value * 2, -value if self._least < 0 else value + 0.5])
        if isinstance(value, str):
            return "".join(self._edited(list(value), lambda letter: choose(self._letters)))
        if isinstance(value, list):
            return self._edited(list(value), self._changed)
        if isinstance(value, tuple):
            return tuple(self._one_changed(list(value), self._changed))
        if isinstance(value, dict):
            return dict(zip(value, self._one_changed(list(value.values()), self._changed), strict=True))
        return value

    def _one_changed(self, items: list[Any], change: Callable[[Any], Any]) -> list[Any]:
        if items:
            at = self._random.randrange(len(items))
            items[at] = change(items[at])
        return items

    def _edited(self, items: list[Any], change: Callable[[Any], Any]) -> list[Any]:
        """The items, with one of them changed, dropped or repeated."""
        if items:
            at = self._random.randrange(len(items))
            edit = self._random.choice(["change", "drop", "repeat", "change"])
            if edit == "drop" and len(items) > self._shortest:
                del items[at]
            elif edit == "repeat":
                items.insert(at, items[at])
            else:
                items[at] = change(items[at])
        return items


def main(*, solution: str, mutant: str, setup: str, cases: list[Any], tolerance: float, ordered: bool) -> None:
    """Print `same`, or an input on which the two differ. Exit with 1 if too few inputs could be tried to tell."""
    original = Program(solution, setup)
    changed = Program(mutant, setup)
    inputs = Inputs([Case(*case) for case in cases], solution)
    runner = Runner()
    tried = 0
    for _ in range(TRIES):
        if runner.steps > STEPS_IN_ALL:
            break
        case = inputs.make()
        expected = runner.output(original, case, STEPS_PER_CALL)
        if expected is FAILED:
            continue
        tried += 1
        actual = runner.output(changed, case, MUTANT_STEPS_PER_CALL)
        if actual is FAILED or not same(expected, actual, tolerance, ordered):
            print(str(case)[:LONGEST_SHOWN])
            return
    if tried < LEAST_TRIED:
        sys.exit(1)
    print("same")
