"""Reads a predicted input or output as literals, and calls a task's function."""

import ast
import json
import random
from collections import Counter, OrderedDict, deque
from typing import Any

from assay_sandbox.inside import interpreter
from assay_sandbox.inside.domains.report import report

_CONSTRUCTORS = {
    kind.__name__: kind for kind in (set, frozenset, float, dict, list, tuple, Counter, OrderedDict, deque)
}
_NAMES = {"true": True, "false": False, "null": None, "inf": float("inf"), "nan": float("nan")}
_NOT_A_LITERAL = (SyntaxError, ValueError, TypeError, RecursionError, OverflowError)
_DIGITS = 12
_SHOWN_CHARACTERS = 200


def read_value(text: str, name: str) -> None:
    try:
        text = text.strip().removeprefix("assert ")
        if text.startswith(f"{name}(") and " == " not in text:
            text = text.replace(") = ", ") == ", 1)
        node = ast.parse(text, mode="eval").body
        match node:
            case ast.Compare(ast.Call(ast.Name(called)), [ast.Eq()], [value]) if called == name:
                node = value
        _report_value(_literal(node))
    except _NOT_A_LITERAL:
        report(unreadable=True)


def load(source: str, name: str) -> None:
    try:
        _scope_of(source)[name]
    except Exception as error:  # noqa: BLE001 - the program's
        return _report_error(error)
    return report()


def call(source: str, name: str, text: str, trusted: bool, seed: int) -> None:
    """Only the task's own input is evaluated. A response's could be an object that equals anything."""
    try:
        node = _call_node(text, name)
        arguments = None if trusted else _arguments(node)
    except _NOT_A_LITERAL:
        return report(unreadable=True)
    random.seed(seed)
    try:
        scope = _scope_of(source)
        if arguments is None:
            value = eval(compile(ast.Expression(node), "input", "eval"), scope)
        else:
            value = scope[name](*arguments[0], **arguments[1])
        return _report_value(value)
    except Exception as error:  # noqa: BLE001 - the program's
        return _report_error(error)


def _scope_of(source: str) -> dict[str, Any]:
    scope = interpreter.new_module("program")
    exec(compile(source, "program.py", "exec", dont_inherit=True), scope)
    return scope


def _report_error(error: Exception) -> None:
    report(error=f"{type(error).__name__}: {error}"[:_SHOWN_CHARACTERS])


def _call_node(text: str, name: str) -> ast.Call:
    """From `1, 2`, `f(1, 2)` or `assert f(1, 2) == 3`."""
    text = text.strip().removeprefix("assert ")
    if not text.startswith(f"{name}("):
        text = f"{name}({text}\n)"
    match ast.parse(text, mode="eval").body:
        case (ast.Call(ast.Name()) as node) | ast.Compare(ast.Call(ast.Name()) as node, [ast.Eq()]):
            return node
    raise ValueError


def _arguments(node: ast.Call) -> tuple[list[Any], dict[Any, Any]]:
    return list(map(_literal, node.args)), {each.arg: _literal(each.value) for each in node.keywords}


def _literal(node: ast.expr | None) -> Any:
    match node:
        case ast.List(items):
            return list(map(_literal, items))
        case ast.Tuple(items):
            return tuple(map(_literal, items))
        case ast.Set(items):
            return set(map(_literal, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.Name(name) if name in _NAMES:
            return _NAMES[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_literal(operand)
        case ast.Call(ast.Name(name)) if name in _CONSTRUCTORS:
            positional, named = _arguments(node)
            return _CONSTRUCTORS[name](*positional, **named)
        case ast.expr():
            return ast.literal_eval(node)
    raise ValueError


def _report_value(value: Any) -> None:
    report(value=json.dumps(_canonical(value)), shown=repr(value)[:_SHOWN_CHARACTERS])


def _canonical(value: Any) -> Any:
    """The same for equal values, except that True is not 1."""
    if isinstance(value, float):
        rounded = value if value.is_integer() else float(f"{value:.{_DIGITS}g}")
        return int(rounded) if rounded.is_integer() else rounded
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list | deque | tuple):
        return ["tuple" if isinstance(value, tuple) else "list", *map(_canonical, value)]
    if isinstance(value, dict | set | frozenset):
        kind, items = ("dict", value.items()) if isinstance(value, dict) else ("set", value)
        return [kind, *sorted(map(_canonical, items), key=json.dumps)]
    if isinstance(value, bytes | bytearray):
        return ["bytes", value.hex()]
    if isinstance(value, complex):
        return ["complex", _canonical(value.real), _canonical(value.imag)]
    raise TypeError(f"no literal writes a result of type {type(value).__name__}")
