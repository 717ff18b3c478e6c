"""Tasks that ask the same thing."""

import json
import unicodedata
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from assay._text import shorten
from assay_tools.audit.subject import Subject

MAX_VERSIONS = 8
"""Of one prompt: the distinct references that its other tasks are compared with."""
_MEDIA_FIELDS = ("image", "images", "video", "videos", "audio")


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
    """The first task with some prompt and reference. What may be large is kept only as a hash."""

    position: int
    id: str | int
    reference: bytes
    answer: str | None
    is_solution: bool
    tests: dict[int, int]


class Twins:
    """Finds each task's twins. Every task is added before any is asked about, so both sides of a conflict are found."""

    def __init__(self) -> None:
        self._versions: dict[bytes, list[_Version]] = {}

    def add(self, subject: Subject, position: int, identifier: str | int) -> bool:
        """Remember a task. Returns whether it is the first with its prompt."""
        question = _question(subject)
        if question is None or subject.reference == "":
            return False
        versions = self._versions.setdefault(question, [])
        is_first = not versions
        reference = _digest(subject.reference)
        is_new = all(version.reference != reference for version in versions)
        if is_new and len(versions) < MAX_VERSIONS:
            version = _Version(
                position=position,
                id=identifier,
                reference=reference,
                answer=subject.answer or subject.solution,
                is_solution=not subject.answer,
                tests=_hashed_tests(subject),
            )
            versions.append(version)
        return is_first

    def of(self, subject: Subject, position: int) -> Iterator[Twin]:
        question = _question(subject)
        if question is None:
            return
        for other in self._versions.get(question, ()):
            if other.position == position:
                continue
            is_same = other.reference == _digest(subject.reference)
            yield Twin(
                name=f"Task {shorten(str(other.id), 60)} (row {other.position + 1})",
                is_earlier=other.position < position,
                same_reference=is_same,
                answer=other.answer,
                is_solution=other.is_solution,
                contradicts=not is_same and _disagree(_hashed_tests(subject), other.tests),
            )


def _hashed_tests(subject: Subject) -> dict[int, int]:
    return {hash(given): hash(expected) for given, expected in subject.audit.identity().tests.items()}


def _disagree(ours: dict[int, int], theirs: dict[int, int]) -> bool:
    return any(ours[given] != theirs[given] for given in ours.keys() & theirs.keys())


def _question(subject: Subject) -> bytes | None:
    """A digest of what the task asks. None if nothing says what that is: many different tasks have the answer 2."""
    grader = subject.task.get("grader")
    words = unicodedata.normalize("NFC", subject.prompt).casefold().split()
    if words:
        variants = [reading.audit.identity().variant for reading in subject.readings]
        return _digest([grader, words, _media(subject.task), [variant for variant in variants if variant is not None]])
    if subject.audit.identity().needs_prompt:
        return None
    return _digest([grader, subject.reference])


def _media(task: dict[str, Any]) -> list[Any]:
    """The pictures and the like that go with a prompt, in its messages or in the metadata."""
    media: list[Any] = []
    for message in task["prompt"] if isinstance(task["prompt"], list) else ():
        if isinstance(message.get("content"), list):
            media += [part for part in message["content"] if "text" not in part]
    if isinstance(task.get("metadata"), dict):
        media += [task["metadata"][name] for name in _MEDIA_FIELDS if name in task["metadata"]]
    return media


def _digest(value: Any) -> bytes:
    return blake2b(json.dumps(value, sort_keys=True, default=repr).encode(), digest_size=16).digest()
