"""What the choice grader tells the audit."""

from collections.abc import Iterator

from assay.grading.audit import Identity
from assay_verifier.audit import ShortAnswerAudit


class ChoiceAudit(ShortAnswerAudit):
    def answer(self) -> str:
        """The reference or, since a list means that all of its options must be picked, the whole list."""
        options = self.reference if isinstance(self.reference, list) else [self.reference]
        return ", ".join(map(str, options))

    def junk(self) -> Iterator[tuple[str, str]]:
        if len(self.answer().strip()) == 1:
            yield "every option at once", "The answer is A, B, C, D."

    def identity(self) -> Identity:
        return Identity(variant=self.options.get("choices"))
