"""A recipe as a grader: its description, and how a task's reference and options reach its parts."""

from functools import cached_property
from typing import Any

from msgspec import UNSET

from assay._errors import InvalidTaskError, OutageError
from assay._text import shorten, suggestion
from assay._transport import encode_fields
from assay.grading import Options
from assay_engine.recipes.parts import Ask, Part, part_of
from assay_engine.registry.graders import GraderEntry, describe, load

SERVICE = "recipe"


class Recipe:
    def __init__(self, name: str, version: str, description: str | None, root: Part) -> None:
        self.name, self.version, self.root = name, version, root
        self.parts = {part.name: part for part in root.graders()}
        self.services = tuple(sorted({part.entry.service for part in self.parts.values()}))
        self.group = any(part.entry.group for part in self.parts.values())
        self._description = description or f"A recipe of {', '.join(self.parts)}."

    def check_options(self, options: dict[str, Any]) -> None:
        for name, value in options.items():
            if name in self.parts and isinstance(value, dict):
                continue
            if name not in Options.__struct_fields__ and not any(name in known for known in self._known.values()):
                hint = suggestion(name, set(self.parts).union(*self._known.values()))
                raise InvalidTaskError(f"No part of {self.name} has the option {shorten(name)!r}.{hint}")

    def content(self, part: Ask, reference: Any, options: dict[str, Any]) -> bytes:
        """A task's option goes to every part that has it, and those under a part's name to that part alone."""
        own = part.options
        if options:
            named = {name: value for name, value in options.items() if name in self.parts and isinstance(value, dict)}
            shared = {name: value for name, value in options.items() if name not in named and self._has(part, name)}
            own = own | shared | named.get(part.name, {})
        return encode_fields(
            [part_of(reference, part.reference_key) if part.reference is UNSET else part.reference, own]
        )

    def describe(self) -> dict[str, Any]:
        entries = dict.fromkeys(part.entry for part in self.parts.values())
        options: dict[str, Any] = {"type": "object", "properties": {}, "$defs": {}}
        for schema in (describe(entry)["options"] for entry in reversed(entries)):
            options["properties"] |= schema.get("properties", {})
            options["$defs"] |= schema.get("$defs", {})
        about = {"name": self.name, "service": SERVICE, "group": self.group, "parts": [each.name for each in entries]}
        return about | {
            "version": self.version,
            "description": self._description,
            "reference": {},
            "options": options,
            "example": None,
        }

    def _has(self, part: Ask, option: str) -> bool:
        return option in Options.__struct_fields__ or option in self._known[part.name]

    @cached_property
    def _known(self) -> dict[str, tuple[str, ...]]:
        return {name: _option_names(part.entry) for name, part in self.parts.items()}


def _option_names(entry: GraderEntry) -> tuple[str, ...]:
    try:
        return load(entry).options_type.__struct_fields__
    except OutageError:  # its worker will say so
        return ()
