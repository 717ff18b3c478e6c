"""Makes a grade of what an operator's function returns."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from assay import _json
from assay._errors import OutageError
from assay._text import shorten, type_name
from assay.grading import Grade

_REWARD_KEYS = ("reward", "score")


def as_grade(returned: Any) -> Grade:
    """From true or false, a number, a dict or a Grade; or from one of the first three and a sentence, as a pair."""
    if isinstance(returned, Grade):
        return returned
    feedback = ""
    if isinstance(returned, tuple) and 1 <= len(returned) <= 2:
        feedback = str(returned[1]) if returned[1:] else ""
        returned = returned[0]
    if isinstance(returned, Mapping):
        return _from_dict(returned, feedback)
    return _from_score(returned, feedback)


def _from_score(score: Any, feedback: str) -> Grade:
    score = _plain(score)
    if score is True:
        return Grade.accepted(feedback or "The plug-in accepted the response.")
    if score is False:
        return Grade.rejected("wrong_answer", feedback or "The plug-in rejected the response.")
    if not isinstance(score, Real):
        raise OutageError(f"The plug-in must return true, false, a number or a dict, not {type_name(score)}.")
    if not math.isfinite(score):
        raise OutageError(f"The plug-in gave the reward {score}, which is not a finite number.")
    return Grade.scored(float(score), feedback or f"The plug-in scored the response {float(score):g}.")


def _from_dict(returned: Mapping[Any, Any], feedback: str) -> Grade:
    """Its other numbers are components, and the rest are details."""
    others = {str(name): _plain(value) for name, value in returned.items()}
    reward_key = next((key for key in _REWARD_KEYS if key in others), None)
    if reward_key is None:
        raise OutageError(f"The plug-in's dict must have `reward` or `score`, and has {shorten(str(list(others)))}.")
    if isinstance(others.get("feedback"), str):
        feedback = others.pop("feedback")
    grade = _from_score(others.pop(reward_key), feedback)
    if isinstance(others.get("correct"), bool):
        grade.correct = others.pop("correct")
        grade.verdict = "accepted" if grade.correct else "wrong_answer"
    for name, value in others.items():
        if isinstance(value, Real) and math.isfinite(value):
            grade.components[name] = float(value)
        else:
            grade.details[name] = _as_detail(value)
    return grade


def _plain(value: Any) -> Any:
    """Python's own value for one of NumPy's or torch's."""
    if not hasattr(value, "item"):
        return value
    try:
        return value.item()
    except (ValueError, RuntimeError):  # it holds several
        return value


def _as_detail(value: Any) -> Any:
    """A script's side notes must not cost it its reward, so one that JSON cannot hold is kept as text."""
    try:
        _json.dumps(value)
    except ValueError:
        return shorten(str(value))
    return value
