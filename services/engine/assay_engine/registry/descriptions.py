"""Describes graders to users, as the items of `GET /v1/graders`."""

from typing import Any

import msgspec

from assay.grading import Options
from assay_engine.registry.functions import OpenOptions
from assay_engine.registry.loading import GraderClass
from assay_engine.work import GraderEntry


def describe(entry: GraderEntry, grader_class: GraderClass) -> dict[str, Any]:
    """What a grader declares, with JSON Schemas of its reference and options."""
    return _declarations(entry) | {
        "version": grader_class.version,
        "description": (grader_class.__doc__ or "").strip().partition("\n")[0],
        "reference": msgspec.json.schema(grader_class.reference_type),
        "options": _options_schema(grader_class.options_type),
        "example": {"grader": entry.name} | grader_class.example if grader_class.example else None,
    }


def describe_broken(entry: GraderEntry, problem: str) -> dict[str, Any]:
    """For a grader that cannot be loaded, which has no version."""
    nothing: dict[str, Any] = {"version": None, "reference": {}, "options": {}, "example": None}
    return _declarations(entry) | nothing | {"description": problem}


def _declarations(entry: GraderEntry) -> dict[str, Any]:
    return {
        "name": entry.name,
        "service": entry.service,
        "group": entry.needs_group,
        "parts": [],
        "sees": entry.sees,
        "lane": entry.lane,
        "reads_metadata": entry.reads_metadata,
    }


def _options_schema(options_type: type[Options]) -> dict[str, Any]:
    if options_type is OpenOptions:
        return _options_schema(Options) | {"additionalProperties": True}
    whole = msgspec.json.schema(options_type)
    definitions = whole["$defs"]
    own: dict[str, Any] = definitions.pop(whole["$ref"].rpartition("/")[2])
    return own | {"$defs": definitions} if definitions else own
