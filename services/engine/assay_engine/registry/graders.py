"""Finds graders without importing them, and imports one when a worker needs it."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from assay._errors import AssayError, OutageError
from assay._settings import Settings
from assay._text import suggestion
from assay.grading import Grader
from assay_engine.registry.functions import function_grader

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

PLUGIN_SERVICE = "verifier"
MODEL_SERVICE = "rm"


class GraderEntry(NamedTuple):
    name: str
    service: str
    lane: str
    """The pool that runs it: its service's or, for a plug-in, whose speed we cannot know, one of its own."""
    target: str
    """`module`, or `module:attribute`."""
    repeatable: bool = False
    """Whether the same input is known to earn the same result, which may then be cached."""
    group: bool = False
    """Whether a response's reward depends on the others of its task."""
    blind_to_thinking: bool = False
    """Whether it is known never to look at the thinking unless a task's options say so."""


@cache
def _installed(group: str) -> "EntryPoints":
    from importlib.metadata import entry_points  # slow to import, and workers never discover

    return entry_points(group=group)


def offered_services(settings: Settings) -> list[str]:
    services = _installed("assay.services").names
    for name in settings.services or ():
        if name not in services:
            raise AssayError(f"There is no service {name!r}.{suggestion(name, services)}")
    return sorted(set(settings.services or services))


def discover(settings: Settings) -> dict[str, GraderEntry]:
    """Every grader, whether or not its service is offered."""
    found = {}
    for entry in _installed("assay.services"):
        service, package = entry.name, entry.load()
        for _, name, _ in pkgutil.iter_modules(package.__path__):
            group = name in getattr(package, "GROUP_GRADERS", ())
            blind = name not in getattr(package, "THINKING_GRADERS", ())
            found[name] = GraderEntry(
                name, service, service, f"{entry.module}.{name}", service != MODEL_SERVICE, group, blind
            )
    # A plug-in outranks a built-in grader, so that a new release never changes what a name means to its operator.
    plugins = {entry.name: entry.value for entry in _installed("assay.graders")} | settings.plugins
    for name, target in plugins.items():
        module, _, attribute = target.partition(":")
        if not all(part.isidentifier() for part in [*module.split("."), *attribute.split(".")]):
            raise AssayError(f"The plug-in {name!r} must be given as module:function, not {target!r}.")
        found[name] = GraderEntry(name, PLUGIN_SERVICE, f"plug-in {name}", target)
    return dict(sorted(found.items()))


def discover_tools(settings: Settings) -> dict[str, GraderEntry]:
    """Work that is not grading, but needs a service's workers. Each is registered as SERVICE.NAME."""
    entries = _installed("assay.tools")
    tools = ((entry.name, entry.name.partition(".")[0], entry.value) for entry in entries)
    return {
        name: GraderEntry(name, service, service, target)
        for name, service, target in tools
        if service in (settings.services or [service])
    }


def load(entry: GraderEntry) -> type[Grader[Any, Any]]:
    try:
        found = pkgutil.resolve_name(entry.target) if ":" in entry.target else import_module(entry.target)
        if isinstance(found, ModuleType):
            (found,) = (each for each in vars(found).values() if _is_grader(each) and each.__module__ == entry.target)
        return found if _is_grader(found) else function_grader(found)
    except (Exception, SystemExit) as error:  # a plug-in's import can raise anything
        raise OutageError(f"The grader {entry.name!r} cannot be loaded: {type(error).__name__}: {error}") from error


def describe(entry: GraderEntry) -> dict[str, Any]:
    """One item of `GET /v1/graders`."""
    about = {"name": entry.name, "service": entry.service, "group": entry.group, "parts": []}
    try:
        grader = load(entry)
    except OutageError as error:
        return about | {"version": None, "description": str(error), "reference": {}, "options": {}, "example": None}
    options = msgspec.json.schema(grader.options_type)
    definitions = options["$defs"]
    return about | {
        "version": grader.version,
        "description": (grader.__doc__ or "").strip().partition("\n")[0],
        "reference": msgspec.json.schema(grader.reference_type),
        "options": definitions.pop(options["$ref"].rpartition("/")[2])
        | ({"$defs": definitions} if definitions else {}),
        "example": {"grader": entry.name} | grader.example if grader.example else None,
    }


def _is_grader(candidate: Any) -> bool:
    return isinstance(candidate, type) and issubclass(candidate, Grader)
