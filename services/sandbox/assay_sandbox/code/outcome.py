"""How one test went."""

import re
from typing import NamedTuple

from assay.grading import Verdict, shorten
from assay_sandbox.jail import Run

SHOWN_CHARACTERS = 600
_OUT_OF_MEMORY = re.compile(r"MemoryError\b|std::bad_alloc|out of memory|memory allocation of \d+ bytes failed")
# Python prints no "Traceback" for a source that it cannot compile.
_SYNTAX_ERROR = re.compile(
    r"^(?:Syntax|Indentation|Tab)Error: |^ValueError: source code string cannot contain null", re.MULTILINE
)
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,16}>")
"""It differs from run to run, and the same response should get the same result."""


class TestOutcome(NamedTuple):
    verdict: Verdict
    what: str = ""
    """Words to follow "The program", which give nothing of the test away."""
    evidence: dict[str, str] = {}  # noqa: RUF012
    """Labelled extracts, which do."""
    compiler_message: str = ""
    """About the program alone, so it is shown even when the tests are hidden."""

    def given(self, test: dict[str, str]) -> "TestOutcome":
        return self if self.verdict == "compile_error" else self._replace(evidence=test | self.evidence)


PASSED = TestOutcome("accepted")


def extract(content: bytes | str) -> str:
    if isinstance(content, bytes):
        content = (content if len(content) < 8192 else content[:4096] + content[-4096:]).decode(errors="replace")
    return _ADDRESS.sub(">", shorten(content.rstrip(), SHOWN_CHARACTERS))


def crash(run: Run) -> TestOutcome | None:
    """None if the program ended well."""
    if (failure := run.failure) is None:
        return None
    verdict, what = failure
    error = extract(run.stderr)
    if not run.exceeded and _OUT_OF_MEMORY.search(error):
        verdict, what = "memory_limit", f"ran out of its {run.limits.memory_mb:g} MB of memory"
    elif not run.exceeded and _SYNTAX_ERROR.search(error) and not re.search("Traceback|JSON", error):
        return TestOutcome("compile_error", "does not compile", {"Error": error})  # the program may have written it
    return TestOutcome(verdict, what, {"Error": error} if error else {})
