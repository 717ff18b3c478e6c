"""What the patch grader tells the audit."""

from assay.grading.audit import Audit
from assay_verifier.patch.edits import EditError, read_edits
from assay_verifier.patch.reference import Reference, read_reference


class PatchAudit(Audit[Reference | str]):
    def prepare(self) -> None:
        self._task = read_reference(self.reference)

    def fits(self) -> bool:
        if not isinstance(self.reference, str):
            return True
        # Any text is read as a bare diff, but in a recipe it may be another grader's answer.
        try:
            return bool(read_edits(self.reference, {}))
        except EditError:
            return False

    def answer(self) -> str | None:
        return self._task.patch
