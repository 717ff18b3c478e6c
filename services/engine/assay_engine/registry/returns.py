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
    """From true or false, a number, a dict or a Grade; or from a tuple of one of the first three and more."""
    if isinstance(returned, Grade):
        return returned
    if isinstance(returned, tuple) and returned:
        return _from_tuple(*returned)
    if isinstance(returned, Mapping):
        return _from_dict(returned, "")
    return _from_score(returned, "")


def _from_tuple(first: Any, *rest: Any) -> Grade:
    """A pair may end in the feedback. Numbers are components, named by their places."""
    if len(rest) == 1 and not isinstance(_plain(rest[0]), Real):
        feedback = str(rest[0])
        return _from_dict(first, feedback) if isinstance(first, Mapping) else _from_score(first, feedback)
    others = {str(place): value for place, value in enumerate(rest, 1)}
    return _from_dict(others | (dict(first) if isinstance(first, Mapping) else {"reward": first}), "")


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
