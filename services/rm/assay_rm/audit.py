"""What the graders that ask a model tell the audit."""

from typing import Any

from assay.grading.audit import Audit


class RelativeAudit(Audit[Any]):
    """For a grader whose scores have no fixed scale."""

    relative = True


class JudgeAudit(Audit[Any]):
    judges_meaning = True
    forms = (("", ""), ("<answer>", "</answer>"))

    def answer(self) -> str | None:
        """The reference or the first of several, unless it is only there to guide a score."""
        if self.options.get("mode") == "score":
            return None
        answers = self.reference if isinstance(self.reference, list) else [self.reference]
        if answers and isinstance(answers[0], str | int | float):
            return str(answers[0])
        return None
