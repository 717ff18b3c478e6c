"""Imports a grader, and says where one failed."""

import importlib.machinery
import importlib.util
import os
import pkgutil
import sys
import traceback
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeGuard

from assay._errors import AssayError, OutageError
from assay._text import shorten
from assay.grading import Grader
from assay_engine.registry.functions import function_grader

GraderClass = type[Grader[Any, Any]]
_FILE_MODULE = "assay_plugin_"


def plugin_target(name: str, given: str) -> str:
    """Check how the operator names a plug-in, and make sure that workers will find it in the same place."""
    place, _, attribute = given.rpartition(":")
    if _is_dotted_name(attribute):
        if place.endswith(".py") and (os.path.isfile(place) or not _is_dotted_name(place)):
            return f"{os.path.abspath(place)}:{attribute}"
        if _is_dotted_name(place):
            _search_current_folder(place.partition(".")[0])
            return given
    raise AssayError(f"The plug-in {name!r} must be given as module:function or file.py:function, not {given!r}.")


def load(name: str, target: str, *, for_grading: bool = False) -> GraderClass:
    """Import a grader: a module's one subclass of Grader, a class, or a function. Raises OutageError.

    `for_grading` also imports the modules that it has left until it is used.
    """
    try:
        found = _imported(target) if ":" in target else _only_grader_in(import_module(target))
        grader = found if _is_grader(found) else function_grader(name, found, named_by_file=os.path.isabs(target))
        if for_grading:
            for module in grader.preload:
                import_module(module)
    except (Exception, SystemExit) as error:  # a plug-in's import can raise anything
        raise OutageError(f"The grader {name!r} cannot be loaded{crash_report(error, target)}") from error
    return grader


def crash_report(error: BaseException, target: str) -> str:
    """The end of a sentence about an exception: the last line of the grader's own code that it passed, and itself."""
    place = target.rpartition(":")[0] or target
    package = _module_name(place).partition(".")[0]
    where = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").partition(".")[0] == package:
            where = f" at {os.path.basename(frame.f_code.co_filename)}, line {line}"
    return f"{where}: {type(error).__name__}: {shorten(str(error), 400)}"


def _imported(target: str) -> Any:
    place, _, attribute = target.rpartition(":")
    with redirect_stdout(sys.stderr):  # what it prints must not land among results
        if os.path.isabs(place):
            _import_file(place)
        return pkgutil.resolve_name(f"{_module_name(place)}:{attribute}")


def _import_file(path: str) -> None:
    name = _module_name(path)
    if name in sys.modules:
        return
    _search_also(os.path.dirname(path))  # a script imports its neighbours
    loader = importlib.machinery.SourceFileLoader(name, path)
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader, origin=path))
    module.__file__ = path
    sys.modules[name] = module
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise


def _module_name(place: str) -> str:
    """A file gets a name of its own, since many are called `math.py` or `reward.py`."""
    return _FILE_MODULE + os.fsencode(place).hex() if os.path.isabs(place) else place


def _search_current_folder(module: str) -> None:
    if Path(f"{module}.py").is_file() or Path(module).is_dir():
        _search_also(os.getcwd())


def _search_also(folder: str) -> None:
    """Last, so that nothing there can take the place of an installed package. Workers inherit the path."""
    if folder not in sys.path:
        sys.path.append(folder)


def _only_grader_in(module: ModuleType) -> GraderClass:
    (grader,) = (found for found in vars(module).values() if _is_grader(found) and found.__module__ == module.__name__)
    return grader


def _is_grader(candidate: Any) -> TypeGuard[GraderClass]:
    return isinstance(candidate, type) and issubclass(candidate, Grader)


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))
