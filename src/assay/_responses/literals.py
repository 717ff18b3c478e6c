"""Reads Python's and Gemma's notations for values, by rewriting them as JSON. Nothing is evaluated.

Each function raises ValueError, and takes time linear in the text's length.
"""

import json
import re
from typing import Any

from assay._json import strict_loads

_PYTHON_TOKEN = re.compile(
    r"""(?P<raw>[rR]?)(?P<quote>"{3}|'{3}|["'])(?P<string>(?:\\.|(?!(?P=quote))[^\\])*+)(?P<closed>(?P=quote))?"""
    r"|(?P<number>(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)"
    r"|(?P<name>[^\W\d][\w.-]*+)\s*+(?P<after>[(=]?)"
    r"|(?P<last_comma>,\s*+(?=[)\]}]))"
    r"|[()]",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "0": "\0", "\n": "", "\\": "\\", "'": "'", '"': '"'}
_CONSTANTS = {"True": "true", "False": "false", "None": "null", "true": "true", "false": "false", "null": "null"}
_GEMMA_TOKEN = re.compile(
    r'(?P<quote><\|"\|>|<escape>)(?P<string>.*?)(?:(?P<closed>(?P=quote))|\Z)'
    r"|(?P<key>(?<=[{,])\s*+[\w$.-]++)\s*+(?=:)"
    r"|(?P<word>[^\s{}\[\],:][^{}\[\],]*+)",
    re.DOTALL,
)
_JSON_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:[eE][-+]?\d++)?")


def python_value(text: str, *, calls: bool = False) -> Any:
    """A Python literal. With `calls`, a list of calls with named arguments, each read as `name` and `arguments`."""
    closers: list[str] = []

    def as_json(token: re.Match[str]) -> str:
        if token["quote"]:
            return _python_string(token)
        if number := token["number"]:
            return number if number.isdigit() else repr(float(number))
        if token["last_comma"]:
            return ""
        if token[0] == "(":
            closers.append("]")
            return "["
        if token[0] == ")":
            return closers.pop() if closers else ")"
        if token["after"] == "=":
            return json.dumps(token["name"]) + ":"
        if token["after"] == "(" and calls and not closers:
            closers.append("}}")
            return '{"name":' + json.dumps(token["name"]) + ',"arguments":{'
        if token["after"] or token["name"] not in _CONSTANTS:
            raise ValueError("an argument is not a plain value")
        return _CONSTANTS[token["name"]]

    return strict_loads(_PYTHON_TOKEN.sub(as_json, text))


def _python_string(token: re.Match[str]) -> str:
    if not token["closed"]:
        raise ValueError("a string is never closed")
    return json.dumps(token["string"] if token["raw"] else _ESCAPE.sub(_unescaped, token["string"]))


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, escape[0])


def gemma_value(text: str) -> Any:
    """A value with bare keys, and a token for the quotation mark. Decoding may have dropped that token."""
    return strict_loads(_GEMMA_TOKEN.sub(_gemma_as_json, text))


def _gemma_as_json(token: re.Match[str]) -> str:
    if token["quote"]:
        if not token["closed"]:
            raise ValueError("a string is never closed")
        return json.dumps(token["string"])
    if token["key"]:
        return json.dumps(token["key"].strip())
    word = token["word"].rstrip()
    return word if _JSON_SCALAR.fullmatch(word) else json.dumps(word)
