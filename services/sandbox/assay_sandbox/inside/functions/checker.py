"""The task's side: its `test_code`, or its `checker`. The report on standard error's last line is ours alone."""

import builtins
import io
import json
import operator
import os
import re
import sys
from collections.abc import Callable
from types import CoroutineType, ModuleType
from typing import Any, NoReturn

from assay_sandbox.inside import interpreter
from assay_sandbox.inside.functions import console, leetcode, link
from assay_sandbox.inside.functions.equality import equal

TESTS_FILE = "<test_code>"
_SHOWN = 400
# Tests compare with these, and often leave the import to the response.
_COMPARERS = frozenset({"isclose", "Counter", "deepcopy"})
_ARITHMETIC = frozenset({"sqrt", "fabs", "floor", "ceil", "log", "exp", "pi", "inf", "isnan", "isinf", "reduce"})
# Asking these of an object that poses as data would hand it the expected value and let it give the verdict.
_PREDICATES = frozenset(
    {"startswith", "endswith", "issubset", "issuperset", "isdisjoint", "equals", "isclose", "count", "index", "find"}
)


def _report(**facts: Any) -> NoReturn:
    os.write(2, b"\n" + json.dumps(facts).encode())
    os._exit(0)


def judge_output(source: str) -> None:
    """The job for `checker`. Standard input holds its arguments, or null to see only whether it loads."""
    arguments = json.loads(sys.stdin.read())
    try:
        exec(compile(source, "<checker>", "exec", dont_inherit=True), namespace := interpreter.new_module("checker"))
        check = namespace["check"]
        passed = arguments is None or check(*arguments)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the worker decides whose fault it was
        _report(error=_summary(error))
    if type(passed).__name__ not in ("bool", "bool_", "int", "NoneType", "Match"):  # (False, "why") would be true
        _report(error=f"check must return a bool, not {type(passed).__name__}")
    _report(passed=bool(passed))


def run_tests(plan: dict[str, Any]) -> None:
    """The job for `test_code`; `assay_sandbox.code.test_plan` makes the plan."""
    _Checker(plan).run()


class _Checker(link.Link):
    def __init__(self, plan: dict[str, Any]) -> None:
        super().__init__(link.UNARY | link.BINARY | {"call": operator.call, "getattr": _lent_attribute})
        self.refused_methods = frozenset() if plan["tests_a_class"] else _PREDICATES
        self._plan = plan
        self._namespace = interpreter.new_module("__main__")
        self._outcomes: list[bool] = []
        self._first_failure: dict[str, Any] | None = None
        self._called: set[str] = set()
        self._calls = 0
        self._console = console.current()

    def run(self) -> NoReturn:
        plan = self._plan
        interpreter.reseed(plan["source"].encode(errors="replace"), interpreter.SEED)
        try:
            self._bind_names()
            self._calls = 0
            try:
                exec(compile(plan["source"], TESTS_FILE, "exec", dont_inherit=True), self._namespace)
            except SystemExit as request:  # unittest.main()
                if request.code:
                    raise AssertionError("the tests exited with a failure") from None
            self._run_uncalled()
        except BaseException as error:  # noqa: BLE001 - pytest's failures are not Exceptions
            self._note(error)
            self._finish(completed=False)
        self._finish(completed=True)

    def _finish(self, *, completed: bool, **more: Any) -> NoReturn:
        _report(completed=completed, outcomes=self._outcomes, failure=self._first_failure, calls=self._calls, **more)

    def _bind_names(self) -> None:
        plan, namespace = self._plan, self._namespace
        entry_point = plan["entry_point"]
        found, errors = self.ask("names", plan["names"], entry_point)
        for name in found.keys() & {entry_point, *plan["called"]}:
            if not callable(found[name]):
                raise NameError(f"the response's {name} is not a function")
        solution = sys.modules["solution"] = ModuleType("solution")  # `from solution import f`
        ours = _COMPARERS | _ARITHMETIC if entry_point else _COMPARERS.difference(plan["subjects"])
        for name in plan["names"]:
            usual = leetcode.USUAL_NAMES.get(name)
            if name in plan["modules"] and (name not in plan["called"] or name not in found):
                namespace[name] = __import__(plan["modules"][name])
            elif name in errors:
                namespace[name] = self.error_type(*errors[name])
            elif name in found and name not in ours:
                namespace[name] = found[name]
            elif usual is not None and name not in plan["subjects"]:
                namespace[name] = usual
            elif hasattr(builtins, name):
                raise NameError(f"the response defines no function {name}")
        if entry_point:
            namespace["__candidate__"] = namespace[entry_point.rpartition(".")[2]] = found[entry_point]
        vars(solution).update({name: value for name, value in namespace.items() if not name.startswith("__")})
        namespace |= {"__equal__": self._assert_equal, "__counted__": self, "__called__": self._called.add}
        namespace["__on_copies__"] = _on_copies

    def _run_uncalled(self) -> None:
        """Tests that are only defined would otherwise pass without running."""
        for name in self._plan["test_functions"]:
            if name not in self._called:
                with self:
                    _run_test(self._namespace[name])
        for name in self._plan["test_classes"]:
            if name not in self._called:
                self._run_class(self._namespace[name])
        if self._plan["calls_check"] and "check" not in self._called:
            _to_its_end(self._namespace["check"](self._namespace["__candidate__"]))

    def _run_class(self, kind: type) -> None:
        for method in [name for name in dir(kind) if name.startswith("test") and callable(getattr(kind, name))]:
            with self:
                if hasattr(kind, "debug"):  # unittest
                    sys.modules["unittest"].TestSuite([kind(method)]).debug()
                else:
                    getattr(instance := kind(), "setup_method", int)()
                    _run_test(getattr(instance, method))

    def __enter__(self) -> None:
        """Around each statement that counts as one test."""

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        self._outcomes.append(error is None)
        if error is not None:
            self._note(error)
        return self._plan["keep_going"]  # type: ignore[no-any-return]

    def _assert_equal(self, actual: Any, expected: Any) -> None:
        if not equal(actual, expected, self._plan["tolerance"]):
            raise AssertionError(f"{_shown(actual)} is not {_shown(expected)}")

    def _note(self, error: BaseException) -> None:
        if self._first_failure is not None:
            return
        line, trace = 0, error.__traceback__
        while trace:
            line = trace.tb_lineno if trace.tb_frame.f_code.co_filename == TESTS_FILE else line
            trace = trace.tb_next
        remote = getattr(error, "remote_traceback", None)
        missing = isinstance(error, ModuleNotFoundError) and remote is None
        self._first_failure = {
            "line": line,
            "error": _summary(error),
            "traceback": remote,
            "missing_module": missing,
            "out_of_memory": isinstance(error, MemoryError),
        }

    def ask(self, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        self._calls += 1
        if operation == "call" and (replaced := console.replaced_since(self._console)):
            return super().ask("call_redirected", replaced, *arguments, **keywords)
        return super().ask(operation, *arguments, **keywords)

    def broken(self) -> NoReturn:
        self._finish(completed=False, lost=True)

    def copies(self, value: Any) -> bool:
        has_state = hasattr(type(value), "__slots__") or hasattr(value, "__dict__")
        return (
            has_state and not callable(value) and not isinstance(value, ModuleType) and not hasattr(value, "__next__")
        )

    def class_named(self, name: str) -> type:
        if name in self._plan["copied_classes"] and isinstance(kind := self._namespace.get(name), type):
            return kind
        return {"ListNode": leetcode.ListNode, "TreeNode": leetcode.TreeNode}.get(name) or type(name, (), {})


def _lent_attribute(owner: object, name: str) -> Any:
    """From most objects, attributes lead on to the tests' own variables."""
    if name == "__name__" or (isinstance(owner, io.IOBase | re.Pattern | re.Match) and not name.startswith("_")):
        return getattr(owner, name)
    raise AttributeError(f"an object of the tests' does not offer {name}")


def _run_test(test: Callable[..., Any]) -> None:
    """Once for each case of its `pytest.mark.parametrize` marks."""
    cases: list[dict[str, Any]] = [{}]
    for mark in getattr(test, "pytestmark", ()):
        if mark.name == "parametrize":
            names, rows = mark.args
            single = isinstance(names, str) and "," not in names
            names = names.replace(",", " ").split() if isinstance(names, str) else names
            rows = [row.values if hasattr(row, "marks") else [row] if single else row for row in rows]
            cases = [case | dict(zip(names, row, strict=True)) for case in cases for row in rows]
    for case in cases:
        _to_its_end(test(**case))


def _to_its_end(result: object) -> None:
    if isinstance(result, CoroutineType):
        import asyncio  # slow to import

        asyncio.run(result)


def _on_copies(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **keywords: function(*_copy(arguments), **_copy(keywords))


def _copy(value: Any) -> Any:
    """Of containers only: other objects may be compared by identity."""
    if type(value) in (list, tuple):
        return type(value)(map(_copy, value))
    if type(value) is dict:
        return {key: _copy(each) for key, each in value.items()}
    return value.copy() if hasattr(type(value), "copy") and hasattr(type(value), "__len__") else value


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")[: 2 * _SHOWN + 100]


def _shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"
