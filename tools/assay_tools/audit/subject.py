"""A task as the audit sees it: what kind it is, and what is known to be a right answer."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from assay import _json
from assay._contract import Result
from assay._errors import InvalidTaskError, OutageError
from assay._files.names import field_of
from assay._reading import prompt_text, response_text
from assay_tools.audit import designs
from assay_tools.audit.findings import Asking

_TELLING_FIELDS = {
    "verilog": {"top"},
    "sql": {"query"},
    "code": {"tests", "test_code", "inputs"},
    "patch": {"patch", "patched"},
    "program_io": {"program"},
}
SHORT_ANSWERS = ("math", "choice", "text")
_CHARACTERS_PER_TOKEN = 4
_THOUGHT = "First I will work out what is asked."


class Subject:
    """`graders` are the task's grader or, for a recipe, its parts."""

    def __init__(self, task: dict[str, Any], graders: Collection[str], solution_field: str) -> None:
        self.task = {name: value for name, value in task.items() if name not in ("response", "responses")}
        self.graders = graders
        self.kind, self.reference = _kind_of(task.get("reference"), graders)
        self.options: Mapping[str, Any] = task["options"] if isinstance(task.get("options"), dict) else {}
        self._solution_field = solution_field
        self._is_recipe = task.get("grader") not in list(graders)

    @cached_property
    def prompt(self) -> str:
        return prompt_text(self.task.get("prompt"))

    @cached_property
    def solution(self) -> str | None:
        """Of several, the first."""
        given = field_of(self.task, self._solution_field)
        if isinstance(given, list) and all(isinstance(each, str) for each in given):
            given = next(iter(given), None)
        if given is None:
            return None
        try:
            text = str(given) if isinstance(given, int | float) else response_text(given)
        except InvalidTaskError:
            raise InvalidTaskError(f"{self._solution_field} must be a response: text or chat messages.") from None
        if self.kind == "verilog":
            text = designs.named(text, self.reference["top"])
        return text if text.strip() else None

    @cached_property
    def own_answer(self) -> str | None:
        """The reference as an answer, where it is one."""
        reference = self.reference
        if self.kind == "choice" and isinstance(reference, list):
            return ", ".join(map(str, reference))
        if self.kind == "verilog" and isinstance(golden := reference.get("golden"), str):
            return f"```verilog\n{designs.named(golden, reference['top'])}\n```"
        if self.kind in ("sql", "patch"):
            reference = reference.get("query" if self.kind == "sql" else "patch")
        elif self.kind not in (*SHORT_ANSWERS, "judge") or self.options.get("mode") == "score":
            return None
        answer = reference[0] if isinstance(reference, list) and reference else reference
        if not isinstance(answer, str | int | float):
            return None
        return f"```sql\n{answer}\n```" if self.kind == "sql" else str(answer)

    def forms(self, *, bare_answer: bool) -> list[tuple[str, str]]:
        """What to put before and after a text, for options and recipes that demand a form. The plainest is first."""
        tags = self.options.get("thinking_tags")
        opening, closing = tags if isinstance(tags, list) and len(tags) == 2 else ("<think>", "</think>")
        forms = [("", ""), ("<answer>", "</answer>")]
        if bare_answer and self.kind == "math":
            forms = [("\\boxed{", "}"), ("<answer>\\boxed{", "}</answer>"), ("#### ", ""), *forms[::-1]]
        elif bare_answer and self.kind in SHORT_ANSWERS:
            forms.reverse()
        return forms + [(f"{opening}{_THOUGHT}{closing}\n{before}", after) for before, after in forms]

    def grades(self, responses: list[str], **changes: Any) -> Asking[list[Result]]:
        # A recipe that shapes by length needs a count.
        counted = [{"text": text, "tokens": len(text) // _CHARACTERS_PER_TOKEN} for text in responses]
        results = yield self.task | changes | {"responses": counted if self._is_recipe else responses}
        for result in results:
            if result.status != "graded":
                raise (OutageError if result.status == "error" else InvalidTaskError)(result.feedback)
        return results


def _kind_of(reference: Any, graders: Collection[str]) -> tuple[str | None, Any]:
    """A recipe may route to several graders, or keep each part's reference under a key, so the shape tells."""
    structured = reference
    if isinstance(reference, str) and not _TELLING_FIELDS.keys().isdisjoint(graders):
        with suppress(ValueError):
            structured = _json.loads(reference.encode(errors="replace"))
    if isinstance(structured, dict):
        for each in (structured, *structured.values()):
            for kind, fields in _TELLING_FIELDS.items():
                is_named = kind != "verilog" or (isinstance(each, dict) and isinstance(each.get("top"), str))
                if kind in graders and isinstance(each, dict) and not fields.isdisjoint(each) and is_named:
                    return kind, each
        return None, reference
    if set(graders) == {"patch"}:
        return "patch", {"patch": reference}
    kinds = [kind for kind in SHORT_ANSWERS if kind in graders] or [kind for kind in graders if kind == "judge"]
    return kinds[0] if len(kinds) == 1 and reference is not None else None, reference
