"""Turns an operator's function into a grader."""

import inspect
from collections.abc import Callable
from numbers import Real
from typing import Any

from assay._errors import OutageError
from assay.grading import Grade, Grader, Options


def function_grader(function: Callable[..., Any]) -> type[Grader[Any, Options]]:
    """Wrap `function(response, reference[, prompt])`, which returns a bool or a number, and optionally feedback."""
    wants_prompt = "prompt" in inspect.signature(function).parameters

    class FunctionGrader(Grader[Any, Options]):
        __doc__ = inspect.getdoc(function) or "A plug-in."
        version = str(getattr(function, "version", "1"))

        def grade(self, response: str) -> Grade:
            returned = function(response, self.reference, **({"prompt": self.prompt} if wants_prompt else {}))
            return _as_grade(*returned) if isinstance(returned, tuple) else _as_grade(returned)

    return FunctionGrader


def _as_grade(score: Any, feedback: str = "") -> Grade:
    score = score.item() if hasattr(score, "item") else score  # NumPy and torch
    if score is True:
        return Grade.accepted(str(feedback) or "The plug-in accepted the response.")
    if score is False:
        return Grade.rejected("wrong_answer", str(feedback) or "The plug-in rejected the response.")
    if not isinstance(score, Real):
        raise OutageError(f"The plug-in must return true, false or a number, not {type(score).__name__}.")
    return Grade("scored", float(score), None, str(feedback) or f"The plug-in scored the response {float(score):g}.")
