"""Audits a file in two readings: one to learn what its tasks have in common, and one to check each."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import Any

from assay._errors import AssayError, InvalidTaskError
from assay._files.json_rows import Row
from assay._files.names import field_of
from assay._files.reader import TaskFile, id_of
from assay._transport import Unreadable, encode_fields, task_fields
from assay_tools.audit.checks import check
from assay_tools.audit.findings import Asking, Audited
from assay_tools.audit.overlap import Overlap, words_of
from assay_tools.audit.strength import Standard
from assay_tools.audit.subject import Subject
from assay_tools.audit.twins import Twins


class Auditor:
    def __init__(
        self, graders: Iterable[dict[str, Any]], solution_field: str, standard: Standard, overlaps: list[Overlap]
    ) -> None:
        self._parts = {grader["name"]: grader.get("parts") or [grader["name"]] for grader in graders}
        self._solution_field, self._standard, self._overlaps = solution_field, standard, overlaps
        self._twins = Twins()
        self.tasks = self.solutions = 0
        """How many the first reading met."""

    def learn(self, task: Row, position: int) -> None:
        self.tasks += 1
        with suppress(InvalidTaskError):  # it is reported in the second reading
            subject = self._subject(task)
            self.solutions += subject.solution is not None
            if self._twins.add(subject, position, id_of(task, position)):
                for overlap in self._overlaps:
                    overlap.note(words_of(subject.task.get("prompt")))

    def start(self, task: Row, position: int) -> tuple[Audited, Asking[None]]:
        audited = Audited(id_of(task, position))
        return audited, self._checks(task, position, audited)

    def _checks(self, task: Row, position: int, audited: Audited) -> Asking[None]:
        try:
            subject = self._subject(task)
            twins = list(self._twins.of(subject, position))
        except InvalidTaskError as error:
            audited.add("invalid_task", str(error))
            return
        yield from check(subject, twins, self._standard, audited)
        for overlap in self._overlaps:
            if message := overlap.finding(words_of(subject.task.get("prompt"))):
                audited.add("eval_overlap", message)

    def _subject(self, task: Row) -> Subject:
        fields = dict(task_fields(task))
        encode_fields([fields.get("reference")])  # refuses one that nests too deeply to walk
        name = fields.get("grader")
        return Subject(fields, self._parts.get(name, ()) if isinstance(name, str) else (), self._solution_field)


def read_evaluation(source: TaskFile, tell: Callable[[str], None]) -> Overlap:
    reasons: list[str] = []

    def items() -> Iterator[tuple[str | int, list[str]]]:
        for position, task in enumerate(source.tasks()):
            try:
                if isinstance(task, Unreadable):
                    raise InvalidTaskError(task.reason)
                if not (words := words_of(task.get("prompt") or field_of(task, "text"))):
                    raise InvalidTaskError(f"Row {position + 1} has no prompt, question or problem.")
                yield id_of(task, position), words
            except InvalidTaskError as error:
                reasons.append(str(error))

    with closing(source):
        overlap = Overlap(items(), source.file.name)
    if not overlap:
        reason = f" {reasons[0]}" if reasons else ""
        raise AssayError(f"{source.file.name} holds no prompts.{reason} Name their field with --eval-prompt.")
    if reasons:
        tell(f"Rows of {source.file.name} that cannot be compared: {len(reasons):,}. {reasons[0]}")
    return overlap
