"""Reads Python `test_code` once per task: which names it takes from the response, and where each test is."""

import ast
import builtins
import re
import symtable
import sys
import warnings
from typing import Any

from assay.grading import InvalidTaskError
from assay_sandbox.code.arguments import protect_arguments
from assay_sandbox.languages.python import dedented, parse_task_code, prompt_helpers

_ALIASES = {"np": "numpy", "numpy": "numpy"}
_CAN_FAIL = re.compile(r"assert|raise|exit|quit|fail|testing|/ *0", re.IGNORECASE)
_HOLDERS = frozenset({"Solution", "ListNode", "TreeNode", "Counter"})
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def make_plan(test_code: str, setup_code: str, entry_point: str | None, prompt: str) -> dict[str, Any]:
    """For `assay_sandbox.inside.functions.checker`."""
    tests = parse_task_code(test_code, "test_code").body
    entry_name = (entry_point or "").rpartition(".")[2]
    # Helpers from the prompt are the task's, though the response has its own copies.
    given = prompt_helpers(prompt, entry_name) + parse_task_code(setup_code, "setup_code").body
    futures = [each for each in given + tests if isinstance(each, ast.ImportFrom) and each.module == "__future__"]
    given = [each for each in given if getattr(each, "name", None) != entry_name and each not in futures]
    module = ast.Module(futures + [each for each in given + tests if each not in futures], [])

    nodes = list(ast.walk(module))
    calls = [node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)]
    called = {_callee(call) for call in calls}
    free = _free_names(nodes, ["\n".join(map(ast.unparse, given)), dedented(test_code)])
    modules = {name: _ALIASES.get(name, name) for name in free if name in sys.stdlib_module_names or name in _ALIASES}
    names = {name for name in free if not hasattr(builtins, name)}
    # With no entry point, what is under test is what the tests call innermost, even if it is called `sum` or `gcd`.
    innermost = set() if entry_point else {_callee(call) for call in calls if not _holds_a_call(call)}
    subjects = set() if entry_point or names - modules.keys() - innermost else innermost & names
    if not entry_point and not names - (modules.keys() - called):
        names |= (subjects := innermost & free)

    functions = [each for each in tests if isinstance(each, _Function)]
    check = next((each for each in functions if each.name == "check" and len(each.args.args) == 1), None)
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    test_functions = [each for each in functions if each.name.startswith("test") and not _fixtures(each)]
    test_classes = [each for each in tests if isinstance(each, ast.ClassDef) and _test_methods(each)]
    if check and not entry_point and "check" not in called:
        raise InvalidTaskError("`test_code` defines check(candidate), so the reference needs an `entry_point`.")
    unused = [each for each in functions if each.name.startswith("test") and each.name not in used]
    for function in [*unused, *(method for kind in test_classes for method in _test_methods(kind))]:
        if fixtures := _fixtures(function):
            raise InvalidTaskError(f"`test_code` cannot use fixtures, and {function.name} takes {fixtures[0]}.")
    checked = {each.args.args[0].arg for each in functions if each.name == "check" and each.args.args}
    protect_arguments(nodes, (names - modules.keys()) | {entry_name} - {""} | (checked if entry_point else set()))

    count = _mark_tests(module.body, skip=given) + (_mark_tests(check.body) if check else 0)
    count += sum(each.name not in called for each in test_functions)
    count += sum(len(_test_methods(each)) for each in test_classes)
    for function in [*test_functions, *([check] if check else [])]:
        function.body.insert(0, _statement(f"__called__({function.name!r})"))
    source = ast.unparse(_Rewriter().visit(module))
    with warnings.catch_warnings(action="ignore"):
        compile(source, "<test_code>", "exec", dont_inherit=True)  # a stray `return` parses
    if not _CAN_FAIL.search(f"{setup_code}\n{test_code}"):
        raise InvalidTaskError("`test_code` asserts nothing, so anything would pass.")
    return {
        "source": source,
        "entry_point": entry_point,
        "names": sorted(names - {entry_name}),
        "subjects": sorted(subjects if len(subjects) == 1 else ()),
        "modules": modules,
        "called": sorted(called),
        "copied_classes": sorted(each.name for each in given + tests if isinstance(each, ast.ClassDef)),
        "test_functions": [each.name for each in test_functions],
        "test_classes": [each.name for each in test_classes],
        "calls_check": bool(check and entry_point),
        "tests_a_class": any(name[:1].isupper() for name in called & (names | {entry_name}) - _HOLDERS),
        "must_call": bool(entry_point) or names - modules.keys() <= called,
        "size": max(1, count),
    }


def _callee(call: ast.Call) -> str:
    return call.func.id if isinstance(call.func, ast.Name) else ""


def _holds_a_call(call: ast.Call) -> bool:
    return any(isinstance(each, ast.Call) and each is not call for each in ast.walk(call))


def _statement(source: str) -> ast.stmt:
    return ast.parse(source).body[0]


def _fixtures(test: _Function) -> list[str]:
    """The parameters that nothing would fill."""
    decorators = " ".join(map(ast.unparse, test.decorator_list))
    required = test.args.args[: len(test.args.args) - len(test.args.defaults)]
    filled = {"self", *re.findall(r"\w+", decorators)}
    return [] if "patch" in decorators else [each.arg for each in required if each.arg not in filled]


def _test_methods(kind: ast.ClassDef) -> list[_Function]:
    named = kind.name.startswith("Test") or any("TestCase" in ast.unparse(base) for base in kind.bases)
    return [each for each in kind.body if named and isinstance(each, _Function) and each.name.startswith("test")]


def _free_names(nodes: list[ast.AST], sources: list[str]) -> set[str]:
    """Names that are read as globals, and that the task's own code never binds there."""
    with warnings.catch_warnings(action="ignore"):
        pending = [symtable.symtable(source, "<test_code>", "exec") for source in sources]
    top_level = [each for table in pending for each in table.get_symbols()]
    bound = {each.get_name() for each in top_level if each.is_assigned() or each.is_imported()}
    read = set()
    while pending:
        table = pending.pop()
        pending += table.get_children()
        read |= {each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()}
    imported = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module == "solution"]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "solution"]
    asked = {alias.name for node in imported for alias in node.names} | {node.attr for node in attributes}
    return {name for name in read - bound | asked if name.isidentifier() and not name.startswith("__")}


def _mark_tests(body: list[ast.stmt], skip: list[ast.stmt] | None = None) -> int:
    """Wrap each statement that asserts something in `with __counted__:`."""
    count = 0
    for at, statement in enumerate(body):
        runs_now = not isinstance(statement, _Function | ast.ClassDef) and statement not in (skip or ())
        if runs_now and any(isinstance(node, ast.Assert) for node in ast.walk(statement)):
            body[at] = ast.With([ast.withitem(ast.Name("__counted__", ast.Load()))], [statement], lineno=0)
            count += 1
    return count


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, ast.expr) else super().visit(node)  # no statement lies in an expression

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        """`assert a == b` becomes a call that can show both values."""
        match node.test:
            case ast.Compare(left, [ast.Eq()], [right]):
                sides = [ast.keyword("actual", left), ast.keyword("expected", right)]
                return ast.Expr(ast.Call(ast.Name("__equal__", ast.Load()), [], sides))
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        """The checker runs test classes itself, one counted method at a time."""
        is_runner = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in (
            "unittest.main",
            "pytest.main",
        )
        return ast.Pass() if is_runner else node
