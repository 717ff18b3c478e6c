"""Whether a task's tests catch mutants of its solution.

A mutant that survives may be no bug at all. So each survivor is compared with the solution, and one that cannot
be told from it is not counted.
"""

from itertools import islice
from typing import Any, NamedTuple

from assay.grading.audit import Mutant
from assay_tools.audit.attempts import Attempt
from assay_tools.audit.findings import Asking, Audited
from assay_tools.audit.subject import Subject

LEAST_CAUGHT = 0.8
_ROUNDS = 3
"""Of making more mutants in place of those that did not count."""
_LEAST_TIME_LIMIT_S = 1.0
_SLOWER_THAN_SOLUTION = 10


class Standard(NamedTuple):
    """What is asked of a task's tests."""

    mutants: int
    least_caught: float | None
    """By default LEAST_CAUGHT, and then every plain bug must be caught too."""


class _Survivor(NamedTuple):
    mutant: Mutant
    evidence: str | None = None
    """How it differs from the solution. None if they could not be compared."""
    is_plain_bug: bool = False

    @property
    def weight(self) -> float:
        """Half if it may be no bug, or may be one only for inputs just outside what the problem allows."""
        return 0.5 if self.evidence is None or self.mutant.kind == "off_by_one" else 1

    @property
    def rank(self) -> tuple[bool, float, bool]:
        """Higher for one that makes a better example."""
        return self.evidence is not None, self.weight, self.mutant.kind == "dropped_branch"


def try_mutants(subject: Subject, good: Attempt | None, standard: Standard, audited: Audited) -> Asking[None]:
    """Grade mutants of `good`, a response that passed, and report tests that let too many by."""
    mutants = subject.audit.mutants(good.text if good else "")
    if mutants is None:
        return
    if good is None:
        audited.lacks_solution = subject.solution is None and subject.answer is None
        return
    waiting = iter(mutants)
    survivors: list[_Survivor] = []
    caught = 0
    for _ in range(_ROUNDS):
        batch = list(islice(waiting, standard.mutants - caught - len(survivors)))
        if not batch:
            break
        responses = [good.form.around(mutant.text) for mutant in batch]
        results = yield from subject.grades(responses, **_with_less_time(subject, good))
        passed = []
        for mutant, result in zip(batch, results, strict=True):
            if result.correct:
                passed.append(mutant)
            elif result.verdict != "compile_error":
                caught += 1
        if passed:
            survivors += yield from _real_bugs(subject, good.text, passed)
    audited.caught = caught
    audited.mutants = caught + len(survivors)
    if survivors and _is_weak(caught, survivors, standard):
        audited.add("weak_tests", _weakness(caught, survivors))


def _with_less_time(subject: Subject, good: Attempt) -> dict[str, Any]:
    """Changes to the task that lower its time limit, since many mutants never end."""
    is_whole_reference = subject.lead.reference is subject.reference
    if not (is_whole_reference and isinstance(subject.reference, dict)):
        return {}
    enough_s = max(_LEAST_TIME_LIMIT_S, _SLOWER_THAN_SOLUTION * good.result.seconds)
    return {"reference": {**subject.reference, **subject.audit.time_limit(enough_s)}}


def _real_bugs(subject: Subject, solution: str, mutants: list[Mutant]) -> Asking[list[_Survivor]]:
    """Those of the mutants that differ from the solution or, where that cannot be told, are likely to."""
    comparison = subject.audit.comparison(solution, [mutant.text for mutant in mutants])
    if comparison is None:
        return [_Survivor(mutant) for mutant in mutants if mutant.kind == "blatant"]
    results = yield comparison.task
    survivors = []
    for mutant, result in zip(mutants, results, strict=True):
        if result.verdict == "wrong_answer":
            is_plain_bug = comparison.conclusive or mutant.kind == "dropped_branch"
            survivors.append(_Survivor(mutant, comparison.evidence(result), is_plain_bug))
        elif not result.correct and mutant.kind == "blatant":
            survivors.append(_Survivor(mutant))
    return survivors


def _is_weak(caught: int, survivors: list[_Survivor], standard: Standard) -> bool:
    share = caught / (caught + sum(survivor.weight for survivor in survivors))
    if standard.least_caught is not None:
        return share < standard.least_caught
    # Most mutants are easy to catch, so a high share can hide a whole branch that no test takes.
    return share < LEAST_CAUGHT or any(survivor.is_plain_bug for survivor in survivors)


def _weakness(caught: int, survivors: list[_Survivor]) -> str:
    total = caught + len(survivors)
    example = max(survivors, key=lambda survivor: survivor.rank)
    return (
        f"The tests caught {caught} of {total} mutants ({caught / total:.0%})."
        f" One that passes has {example.mutant.change}. {example.evidence or 'It was not shown to behave differently.'}"
    )
