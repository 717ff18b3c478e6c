"""Tests capture what a function prints, and script what it reads, by replacing things that only their process has."""

import builtins
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

_OWNERS = {"stdin": sys, "stdout": sys, "stderr": sys, "print": builtins, "input": builtins}
_METHODS = ("read", "readline", "readlines", "write", "writelines", "flush")


def current() -> dict[str, Any]:
    return {name: getattr(owner, name) for name, owner in _OWNERS.items()}


def replaced_since(before: dict[str, Any]) -> dict[str, Any]:
    """For the checker to lend. Of a stream, it lends only the methods."""
    return {
        name: {method: getattr(now, method) for method in _METHODS if hasattr(now, method)} if owner is sys else now
        for name, owner in _OWNERS.items()
        if (now := getattr(owner, name)) is not before[name]
    }


class _Stream(SimpleNamespace):
    def __iter__(self) -> Any:
        return iter(self.readline, "")


def call_redirected(replaced: dict[str, Any], function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    before = current()
    for name, lent in replaced.items():
        setattr(_OWNERS[name], name, _Stream(**lent) if isinstance(lent, dict) else lent)
    try:
        return function(*arguments, **keywords)
    finally:
        for name in replaced:
            setattr(_OWNERS[name], name, before[name])
