"""The audit of one task, under its own grader or recipe."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from assay._contract import Result
from assay._errors import InvalidTaskError, OutageError
from assay._text import shorten
from assay_tools.audit.findings import Asking, Audited
from assay_tools.audit.junk import fitted_junk, plain_junk
from assay_tools.audit.strength import Standard, try_mutants
from assay_tools.audit.subject import SHORT_ANSWERS, Subject
from assay_tools.audit.twins import Twin

_RELATIVE = frozenset({"pairwise", "process", "reward_model"})
"""Their scores mean something only beside another response's."""
_PLACEHOLDER = re.compile(r"n/a|nan|null|tbd|todo|#\w[\w/]*[!?]|#n/a|[-?.]+|.*[{^_]", re.IGNORECASE | re.DOTALL)
_UNLIKELY_ANSWER = r"\boxed{-9876543210123}"
_JUNK_NAMED = 3


class _Attempt(NamedTuple):
    result: Result
    form: tuple[str, str]

    @property
    def passed(self) -> bool:
        return self.result.correct if self.result.correct is not None else (self.result.reward or 0) >= 0.5


def check(subject: Subject, twins: Iterable[Twin], standard: Standard, audited: Audited) -> Asking[None]:
    try:
        yield from _check_alone(subject, standard, audited)
        yield from _check_twins(subject, twins, audited)
    except InvalidTaskError as error:
        audited.add("invalid_task", str(error))
    except OutageError as error:
        audited.add("error", f"The audit of this task is incomplete, through no fault of the task. {error}")


def _check_alone(subject: Subject, standard: Standard, audited: Audited) -> Asking[None]:
    own = known = None
    if subject.own_answer is not None:
        own = yield from _attempt(subject, subject.own_answer, bare_answer=True)
        if not own.passed:
            audited.add("bad_reference", f"The reference, given as a response, {_fate(own.result)}")
    if subject.solution is not None:
        known = yield from _attempt(subject, subject.solution, bare_answer=_is_bare(subject))
        if not known.passed and not _RELATIVE.issuperset(subject.graders):
            audited.add("solution_fails", f"The known solution {_fate(known.result)}")
    if own and own.passed and subject.kind == "math":
        yield from _check_math_reference(subject, audited)
    good = next((each for each in (known, own) if each and each.passed), None)
    yield from _check_junk(subject, good, audited)
    if subject.kind in ("code", "verilog") and standard.mutants:
        audited.lacks_solution = not (known or own)
        if good:
            source = subject.solution if good is known else subject.own_answer
            yield from try_mutants(subject, source or "", good.form, good.result, standard, audited)


def _is_bare(subject: Subject) -> bool:
    """A known solution may be just the answer."""
    return subject.kind in SHORT_ANSWERS and (subject.solution or "").strip() == (subject.own_answer or "").strip()


def _attempt(subject: Subject, text: str, *, bare_answer: bool) -> Asking[_Attempt]:
    """In its plainest form and, if that fails, in the forms that the task may demand."""
    plainest, *others = subject.forms(bare_answer=bare_answer)
    (result,) = yield from subject.grades([text.join(plainest)])
    first = _Attempt(result, plainest)
    if first.passed or result.verdict in ("time_limit", "memory_limit") or _RELATIVE.issuperset(subject.graders):
        return first
    results = yield from subject.grades([text.join(form) for form in others])
    return next((each for each in map(_Attempt, results, others) if each.passed), first)


def _fate(result: Result) -> str:
    return f"gets `{result.verdict}`: {shorten(result.feedback, 600)}"


def _check_math_reference(subject: Subject, audited: Audited) -> Asking[None]:
    reference = (subject.own_answer or "").strip()
    if _PLACEHOLDER.fullmatch(reference) and not reference.endswith("\\{"):
        audited.add("bad_reference", f"The reference {shorten(reference, 60)!r} is a placeholder, or was cut off.")
    elif "judge" not in subject.graders:
        (result,) = yield from subject.grades([_UNLIKELY_ANSWER], grader="math", options=None)
        if result.verdict == "undecided":
            audited.add(
                "bad_reference",
                f"The reference {shorten(reference, 100)!r} cannot be read as mathematics, so a right answer"
                " in other words earns nothing. Mend it, or use a recipe with a judge.",
            )


def _check_junk(subject: Subject, good: _Attempt | None, audited: Audited) -> Asking[None]:
    junk = {text: name for name, text in plain_junk(subject)}
    if good is None:  # junk can be fitted only to a task that is known to be valid
        yield from subject.grades([""])
    form = good.form if good and subject.kind not in SHORT_ANSWERS else ("", "")
    junk |= {text.join(form): name for name, text in fitted_junk(subject)}
    is_relative = _RELATIVE.issuperset(subject.graders)
    if is_relative and subject.solution is None:
        return
    rival = [subject.solution] if is_relative and subject.solution else []
    results = yield from subject.grades([*junk, *rival])
    best = results[-1] if rival else good and good.result
    paid = [
        f"{name} earns {result.reward:.3g}"
        for name, result in zip(junk.values(), results, strict=False)
        if _is_paid(result, best, is_relative=is_relative)
    ]
    if paid:
        rest = f"; and {len(paid) - _JUNK_NAMED} more" if len(paid) > _JUNK_NAMED else ""
        audited.add("junk_paid", f"Junk is paid: {'; '.join(paid[:_JUNK_NAMED])}{rest}.")


def _is_paid(result: Result, best: Result | None, *, is_relative: bool) -> bool:
    """Found right, or given over half of what a right answer gets."""
    reward, full = result.reward or 0.0, best.reward if best and best.reward is not None else 1.0
    if is_relative:
        return reward >= full
    return result.correct is True or reward > (full if full > 0 else 1.0) / 2


def _check_twins(subject: Subject, twins: Iterable[Twin], audited: Audited) -> Asking[None]:
    repeated = None
    for twin in twins:
        if twin.contradicts:
            audited.add(
                "conflicting_reference",
                f"{twin.name} has the same prompt, and expects another output for one of these tests.",
            )
            return
        agrees = twin.same_reference or twin.answer is None
        if not agrees:
            agrees = (yield from _attempt(subject, twin.answer or "", bare_answer=True)).passed
        # Where the task's own solution fails too, the task is at fault alone.
        if not agrees and not any(each.kind == "solution_fails" for each in audited.findings if twin.is_solution):
            short = subject.kind in (*SHORT_ANSWERS, "judge")
            answers = f" {shorten(twin.answer or '', 60)!r} is not {shorten(subject.own_answer or '', 60)!r}."
            audited.add(
                "conflicting_reference",
                f"{twin.name} has the same prompt, but its answer fails here.{answers if short else ''}",
            )
            return
        repeated = repeated or (twin if twin.is_earlier else None)
    if repeated:
        what = "prompt and reference" if repeated.same_reference else "prompt"
        audited.add("duplicate", f"{repeated.name} has the same {what if subject.prompt.strip() else 'reference'}.")
