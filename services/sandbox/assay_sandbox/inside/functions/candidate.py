"""The response's side: load it, then make one call, or answer a checker's."""

import builtins
import json
import os
import re
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from assay_sandbox.inside import interpreter
from assay_sandbox.inside.functions import console, leetcode, link

MODULE = "solution"
_DEEPEST_FRAMES = 6
_LEETCODE_DEPTH = 200_000  # solutions there recurse along inputs of 100,000 items without asking


def call_once(entry_point: str, setup: str) -> None:
    """The job for a test with `args`, which come on standard input. The result goes to the reply file."""
    arguments = json.loads(sys.stdin.read())
    namespace = _load(setup, as_on_leetcode=True)
    function = _find(namespace, entry_point)
    hints = getattr(function, "__annotations__", {})
    if any("Node" in str(hint) for hint in hints.values()):
        import inspect  # slow to import

        for at, name in zip(range(len(arguments)), inspect.signature(function).parameters, strict=False):
            arguments[at] = leetcode.build_argument(arguments[at], str(hints.get(name)), namespace)
    result = function(*arguments)
    returns = str(hints.get("return", ""))
    kind = "value"
    if result is None and returns == "None" and arguments:
        kind, result = "for_none", arguments[0]  # "modify it in place"
    elif result is None and "Node" in returns:
        kind, result = "for_none", []
    try:
        reply = json.dumps({kind: result}, default=_as_json)
    except (TypeError, ValueError, ArithmeticError, RecursionError):
        reply = json.dumps({"other": repr(result)[:1000]})
    with open(link.CHANNEL, "w") as file:
        file.write(reply)
    sys.stdout.flush()
    os._exit(0)  # what it may have registered to run at exit is no part of the call


def _as_json(value: Any) -> Any:
    if "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray | sys.modules["numpy"].generic):
        return value.tolist()
    if type(value).__name__ in ("Fraction", "Decimal"):
        return int(value) if value == int(value) else float(value)
    if (items := list(value) if isinstance(value, deque) else leetcode.flatten(value)) is None:
        raise TypeError
    return items


def serve(setup: str, copied_classes: list[str]) -> None:
    """The job for `test_code`."""
    _Candidate(_load(setup, as_on_leetcode=False), copied_classes).serve()


class _Candidate(link.Link):
    def __init__(self, namespace: dict[str, Any], copied_classes: list[str]) -> None:
        objects: dict[str, Callable[..., Any]] = {"getattr": getattr, "setattr": setattr, "isinstance": isinstance}
        objects |= {"names": self._names, "await": self._await, "call_redirected": console.call_redirected}
        super().__init__(link.UNARY | link.WITH_ANY_OPERAND | link.BINARY | objects)
        self._loop: Any = None
        self._namespace = namespace
        self._copied = copied_classes
        self._records: dict[str, type] = {}

    def _names(self, wanted: list[str], entry_point: str | None) -> tuple[dict[str, Any], dict[str, Any]]:
        """What the response has under these names: values, and apart from them exception classes."""
        found = {name: self._namespace[name] for name in wanted if name in self._namespace}
        if entry_point:
            found[entry_point] = _find(self._namespace, entry_point)
        elif isinstance(solution := self._namespace.get("Solution"), type):
            found = {name: getattr(solution(), name) for name in wanted if name in vars(solution)} | found
        errors = {name: each for name, each in found.items() if isinstance(each, type) and issubclass(each, Exception)}
        return found, {name: link.error_names(each) for name, each in errors.items()}

    def _await(self, coroutine: Any) -> Any:
        import asyncio  # slow to import

        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(coroutine)

    def broken(self) -> NoReturn:
        os._exit(0)

    def copies(self, value: Any) -> bool:
        kind = type(value)
        return kind.__name__ in self._copied or kind in (leetcode.ListNode, leetcode.TreeNode, *self._records.values())

    def class_named(self, name: str) -> type:
        known = self._namespace.get(name, leetcode.USUAL_NAMES.get(name))
        return known if isinstance(known, type) else self._records.setdefault(name, type(name, (), {}))

    def describe(self, error: Exception) -> str:
        frames, trace = [], error.__traceback__
        while trace:
            if (code := trace.tb_frame.f_code).co_filename == interpreter.SOURCE_FILE:
                frames.append(f'  File "{code.co_filename}", line {trace.tb_lineno}, in {code.co_name}\n')
            trace = trace.tb_next
        return "".join(frames[-_DEEPEST_FRAMES:])


def _load(setup: str, *, as_on_leetcode: bool) -> dict[str, Any]:
    """Not as __main__, so that a guarded demonstration does not run."""
    source = interpreter.read_source(seeded=True)
    code = compile(source, interpreter.SOURCE_FILE, "exec", dont_inherit=True)
    # As built-ins, the usual names cannot be taken for something that the response defined.
    as_on_leetcode = as_on_leetcode or b"class Solution" in source
    vars(builtins).update(leetcode.USUAL_NAMES if as_on_leetcode else leetcode.TYPE_NAMES)
    if as_on_leetcode:
        sys.setrecursionlimit(_LEETCODE_DEPTH)
    namespace = interpreter.new_module(MODULE)
    if setup:
        exec(compile(setup, "<setup_code>", "exec", dont_inherit=True), namespace)
    with suppress(SystemExit):  # the tests run all the same
        exec(code, namespace)
    return namespace


def _find(namespace: dict[str, Any], entry_point: str) -> Any:
    owner, name = re.fullmatch(r"(?:(\w+)(?:\(\))?\.)?(\w+)", entry_point).groups()  # type: ignore[union-attr]
    holder = namespace.get(owner or "Solution")
    if name in namespace and not (owner and hasattr(holder, name)):
        return namespace[name]
    if not (isinstance(holder, type) and hasattr(holder, name)):
        raise NameError(f"the response defines no function {name}")

    def on_a_new_instance(*arguments: Any, **keywords: Any) -> Any:
        return getattr(holder(), name)(*arguments, **keywords)

    on_a_new_instance.__annotations__ = getattr(getattr(holder, name), "__annotations__", {})
    on_a_new_instance.__wrapped__ = getattr(object.__new__(holder), name)  # type: ignore[attr-defined]
    return on_a_new_instance
