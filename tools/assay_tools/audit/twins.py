"""Tasks that ask the same thing."""

import json
import unicodedata
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from assay._text import shorten
from assay_tools.audit.examples import UNKNOWN, examples_of
from assay_tools.audit.subject import Subject

MAX_VERSIONS = 8
"""Of one prompt: the distinct references that its other tasks are compared with."""
_TESTS_COMPARED = 20
_MEDIA = ("image", "images", "video", "videos", "audio")


class Twin(NamedTuple):
    name: str
    is_earlier: bool
    same_reference: bool
    answer: str | None
    is_solution: bool
    """Whether the answer is a known solution, and not the reference itself."""
    contradicts: bool
    """Whether the two have a test with one input and different outputs."""


class _Version(NamedTuple):
    position: int
    id: str | int
    reference: bytes
    answer: str | None
    is_solution: bool
    tests: dict[int, int] | None


class Twins:
    """Every task is added before any is asked about, so that both sides of a conflict are found."""

    def __init__(self) -> None:
        self._versions: dict[bytes, list[_Version]] = {}

    def add(self, subject: Subject, position: int, identifier: str | int) -> bool:
        """Whether the task is the first with its prompt."""
        reference = _digest(subject.task.get("reference"))
        if subject.task.get("reference") == "" or (key := _key(subject, reference)) is None:
            return False
        versions = self._versions.setdefault(key, [])
        is_first = not versions
        if len(versions) < MAX_VERSIONS and all(each.reference != reference for each in versions):
            answer = subject.own_answer
            known = answer or subject.solution
            versions.append(_Version(position, identifier, reference, known, not answer, _tests_of(subject)))
        return is_first

    def of(self, subject: Subject, position: int) -> Iterator[Twin]:
        reference = _digest(subject.task.get("reference"))
        for other in self._versions.get(_key(subject, reference) or b"", ()):
            if other.position != position:
                name = f"Task {shorten(str(other.id), 60)} (row {other.position + 1})"
                is_same = other.reference == reference
                tests, theirs = {} if is_same else _tests_of(subject) or {}, other.tests or {}
                contradicts = any(theirs.get(given, expected) != expected for given, expected in tests.items())
                yield Twin(name, other.position < position, is_same, other.answer, other.is_solution, contradicts)


def _tests_of(subject: Subject) -> dict[int, int] | None:
    """Hashes of inputs and outputs, where an input has just one right output."""
    if subject.kind != "code" or subject.reference.get("checker") or subject.reference.get("float_tolerance"):
        return None
    known = [each for each in examples_of(subject.reference) if UNKNOWN not in (each.given, each.expected)]
    return {_hash((each.function, each.given)): _hash(each.expected) for each in known[:_TESTS_COMPARED]}


def _hash(value: Any) -> int:
    return hash(tuple(value.split()) if isinstance(value, str) else repr(value))


def _key(subject: Subject, reference: bytes) -> bytes | None:
    """With no prompt, only a whole set of tests or a design says what the task is: many answers are 2."""
    task = subject.task
    if not (words := unicodedata.normalize("NFC", subject.prompt).casefold().split()):
        return _digest([task.get("grader"), reference.hex()]) if subject.kind in ("code", "verilog", "sql") else None
    messages = task["prompt"] if isinstance(task["prompt"], list) else []
    parts = [part for each in messages if isinstance(each.get("content"), list) for part in each["content"]]
    metadata = task["metadata"] if isinstance(task.get("metadata"), dict) else {}
    media = [*(part for part in parts if "text" not in part), *(metadata[name] for name in _MEDIA if name in metadata)]
    context = [subject.options.get("choices"), subject.reference.get("language") if subject.kind == "code" else None]
    return _digest([task.get("grader"), words, media, context])


def _digest(value: Any) -> bytes:
    return blake2b(json.dumps(value, sort_keys=True, default=repr).encode(), digest_size=16).digest()
