"""What the graders of short answers tell the audit. Those that know more have a subclass beside their parts."""

from typing import ClassVar

from assay.grading.audit import Audit

_Answer = str | int | float


class ShortAnswerAudit(Audit[_Answer | list[_Answer]]):
    """For a reference that is an answer, or a list of which any is right."""

    forms: ClassVar[tuple[tuple[str, str], ...]] = (("<answer>", "</answer>"), ("", ""))

    def answer(self) -> str | None:
        answers = self.reference if isinstance(self.reference, list) else [self.reference]
        return str(answers[0]) if answers else None
