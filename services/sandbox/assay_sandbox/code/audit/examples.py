"""The inputs and outputs that a code task's tests spell out. Test code is only parsed here, never run."""

import ast
import builtins
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from assay_sandbox.code.reference import Reference
from assay_sandbox.languages import Language
from assay_sandbox.languages.python import Python

LONGEST_TEST_CODE = 200_000
UNKNOWN = object()
"""Stands for a value that the tests compute."""
_UNPARSABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


class Example(NamedTuple):
    function: str | None
    """None for a program that reads standard input."""
    given: Any
    """The arguments, or the input."""
    expected: Any


def function_of(reference: Reference) -> str | None:
    """The entry point's name, without its class."""
    return reference.entry_point.rpartition(".")[2] if reference.entry_point else None


def examples_of(reference: Reference, language: type[Language]) -> list[Example]:
    """The examples of a reference that the grader has read."""
    function = function_of(reference)
    if reference.tests and function:
        return [Example(function, test.args, test.expected) for test in reference.tests]
    if reference.tests:
        return [Example(None, test.stdin, test.stdout or "") for test in reference.tests]
    code = reference.test_code or ""
    if language is not Python or len(code) > LONGEST_TEST_CODE:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except _UNPARSABLE:
        return []  # the grader says what is wrong with it
    return list(_in_test_code(list(ast.walk(tree)), function))


def _in_test_code(nodes: list[ast.AST], function: str | None) -> Iterator[Example]:
    tested = _tested_names(nodes, function)
    compared_with = {
        node.left: node.comparators[0]
        for node in nodes
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.Is)
    }
    calls = [node for node in nodes if isinstance(node, ast.Call) and not node.keywords]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        if isinstance(call.func, ast.Name) and call.func.id in tested:
            arguments = [_literal(argument) for argument in call.args]
            given = UNKNOWN if UNKNOWN in arguments else arguments
            expected = _literal(compared_with[call]) if call in compared_with else UNKNOWN
            yield Example(function or call.func.id, given, expected)


def _tested_names(nodes: list[ast.AST], function: str | None) -> set[str]:
    """The names by which the tests reach the response."""
    definitions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    if function:
        # HumanEval's tests are handed it, as in `check(candidate)`.
        checks = [node for node in definitions if node.name == "check"]
        return {function} | {parameter.arg for check in checks for parameter in check.args.args}
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    defined = {node.name for node in definitions}
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    return used - defined - imported - set(dir(builtins))


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except _UNPARSABLE:
        return UNKNOWN
