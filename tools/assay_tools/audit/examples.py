"""The inputs and outputs that a code task's tests spell out. Test code is only parsed here, never run."""

import ast
import builtins
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from assay import _json

LONGEST_TEST_CODE = 200_000
UNKNOWN = object()
_LANGUAGES = {"py": "python", "py3": "python", "python3": "python", "js": "javascript", "node": "javascript"}
_LANGUAGES |= {"nodejs": "javascript", "golang": "go", "rs": "rust", "sh": "bash", "shell": "bash"}
_LANGUAGES |= dict.fromkeys(("c++", "cc", "cxx"), "cpp")
_UNPARSABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


class Example(NamedTuple):
    function: str | None
    """None for a program that reads standard input."""
    given: Any
    """The arguments, or the input."""
    expected: Any


def language_of(reference: Mapping[str, Any]) -> str:
    name = str(reference.get("language") or "python").strip().lower()
    return _LANGUAGES.get(name, name)


def function_of(reference: Mapping[str, Any]) -> str | None:
    return str(reference.get("entry_point") or reference.get("fn_name") or "").rpartition(".")[2] or None


def examples_of(reference: Mapping[str, Any]) -> list[Example]:
    try:
        return _examples(reference)
    except (KeyError, AttributeError, *_UNPARSABLE):  # the grader says what is wrong with such a reference
        return []


def _examples(reference: Mapping[str, Any]) -> list[Example]:
    function = function_of(reference)
    if tests := reference.get("tests"):
        if function:
            return [Example(function, test["args"], test["expected"]) for test in tests]
        return [Example(None, str(test.get("stdin", "")), str(test.get("stdout") or "")) for test in tests]
    if inputs := reference.get("inputs"):
        pairs = zip(inputs, reference["outputs"], strict=True)
        if function:
            return [Example(function, *_call(given, expected)) for given, expected in pairs]
        return [Example(None, _stream(given), _stream(expected)) for given, expected in pairs]
    code = reference.get("test_code") or ""
    if language_of(reference) == "python" and len(code) <= LONGEST_TEST_CODE:
        with warnings.catch_warnings(action="ignore"):
            return list(_in_code(ast.parse(code), function))
    return []


def _stream(value: Any) -> str:
    return "".join(f"{line}\n" for line in value) if isinstance(value, list) else str(value)


def _call(given: Any, expected: Any) -> tuple[list[Any], Any]:
    """LiveCodeBench writes each argument as a line of JSON."""
    if isinstance(given, str):
        with suppress(ValueError):
            arguments = [_json.loads(line.encode()) for line in given.split("\n") if line.strip()]
            return arguments, _json.loads(expected.encode()) if isinstance(expected, str) else expected
    return given if isinstance(given, list) else [given], expected


def _in_code(tree: ast.Module, function: str | None) -> Iterator[Example]:
    nodes = list(ast.walk(tree))
    definitions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    own = {node.name for node in definitions} | {node.name for node in nodes if isinstance(node, ast.alias)}
    stand_ins = {argument.arg for node in definitions if node.name == "check" for argument in node.args.args}
    compared = {
        node.left: node.comparators[0] for node in nodes if isinstance(node, ast.Compare) and _is_equality(node)
    }
    calls = [node for node in nodes if isinstance(node, ast.Call) and not node.keywords]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        name = call.func.id if isinstance(call.func, ast.Name) else None
        if name and (name in {function, *stand_ins} if function else name not in own and not hasattr(builtins, name)):
            arguments = [_literal(argument) for argument in call.args]
            given = UNKNOWN if any(each is UNKNOWN for each in arguments) else arguments
            yield Example(function or name, given, _literal(compared[call]) if call in compared else UNKNOWN)


def _is_equality(node: ast.Compare) -> bool:
    return isinstance(node.ops[0], ast.Eq | ast.Is)


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except _UNPARSABLE:
        return UNKNOWN
