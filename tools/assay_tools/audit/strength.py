"""Whether a task's tests catch mutants of its solution.

A mutant that survives may be no bug at all. So each survivor is compared with the solution, and one that cannot
be told from it is not counted.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from assay._contract import Result
from assay._text import shorten
from assay_sandbox.blocks import code_blocks
from assay_tools.audit.examples import UNKNOWN, examples_of, function_of, language_of
from assay_tools.audit.findings import Asking, Audited
from assay_tools.audit.mutants import SUBTLE, Mutant, mutants_of
from assay_tools.audit.subject import Subject

LEAST_CAUGHT = 0.8
_ROUNDS = 3
"""Of making more mutants in place of those that did not count."""
_LEAST_TIME_LIMIT_S, _SLOWER_THAN_SOLUTION = 1.0, 10
_LONGER_STIMULUS = {"cycles": 6000, "seed": 1}
_STIMULUS_FIELDS = ("top", "clocks", "resets", "constraints", "warmup_cycles", "parameters")
_MOST_CASES, _LONGEST_CASE = 50, 500
_WITNESS = re.compile(r"<<(.*?)>>$", re.MULTILINE)


class Standard(NamedTuple):
    mutants: int
    least_caught: float | None
    """By default LEAST_CAUGHT, and then one proven bug is enough in a design, as is a dropped branch in a program."""


class _Survivor(NamedTuple):
    mutant: Mutant
    proof: str
    """Empty if it could not be compared with the solution."""

    @property
    def weight(self) -> float:
        """Half if it may be no bug, or may be one only for inputs just outside what the problem allows."""
        return 1 if self.proof and self.mutant.family not in ("boundary", "constant") else 0.5


def try_mutants(
    subject: Subject, source: str, form: tuple[str, str], passed: Result, standard: Standard, audited: Audited
) -> Asking[None]:
    """`form` goes around a source to make a response, and `passed` is the result of the solution's."""
    language = "verilog" if subject.kind == "verilog" else language_of(subject.reference)
    waiting = mutants_of(source, language, subtle=language in ("python", "verilog"))
    survivors: list[_Survivor] = []
    caught = 0
    for _ in range(_ROUNDS):
        room = standard.mutants - caught - len(survivors)
        mutants, waiting = waiting[:room], waiting[room:]
        if not mutants:
            break
        responses = [mutant.of(source).join(form) for mutant in mutants]
        results = yield from subject.grades(responses, **_with_less_time(subject, passed))
        caught += sum(not result.correct and result.verdict != "compile_error" for result in results)
        if paid := [mutant for mutant, result in zip(mutants, results, strict=True) if result.correct]:
            survivors += yield from _real_bugs(subject, language, source, paid)
    audited.caught, audited.mutants = caught, caught + len(survivors)
    if survivors and _is_weak(caught, survivors, language, standard.least_caught):
        mutant, proof = max(
            survivors, key=lambda survivor: (bool(survivor.proof), survivor.weight, survivor.mutant.family == "branch")
        )
        audited.add(
            "weak_tests",
            f"The tests caught {caught} of {audited.mutants} mutants ({caught / audited.mutants:.0%})."
            f" One that passes has {mutant.describe(source)}. {proof or 'It was not shown to behave differently.'}",
        )


def _is_weak(caught: int, survivors: list[_Survivor], language: str, least_caught: float | None) -> bool:
    proven = [survivor for survivor in survivors if survivor.proof]
    # Most mutants are easy to catch, so a high share can hide a whole branch that no test takes.
    is_plain = language == "verilog" or any(survivor.mutant.family == "branch" for survivor in proven)
    if least_caught is None and proven and is_plain:
        return True
    share = caught / (caught + sum(survivor.weight for survivor in survivors))
    return share < (LEAST_CAUGHT if least_caught is None else least_caught)


def _with_less_time(subject: Subject, passed: Result) -> dict[str, Any]:
    """Many mutants never end."""
    reference: dict[str, Any] = subject.reference
    if reference is not subject.task.get("reference"):
        return {}
    enough = max(_LEAST_TIME_LIMIT_S, _SLOWER_THAN_SOLUTION * passed.seconds)
    own = reference.get("time_limit_s") or 5
    return {"reference": reference | {"time_limit_s": enough}} if enough < own else {}


def _real_bugs(subject: Subject, language: str, source: str, mutants: list[Mutant]) -> Asking[list[_Survivor]]:
    sources = [mutant.of(source) for mutant in mutants]
    comparison = {"verilog": _design_comparison, "python": _program_comparison}.get(language)
    task = comparison(subject, source, sources) if comparison else None
    results: list[Result | None] = list((yield task)) if task else [None] * len(mutants)
    return list(_survivors(mutants, results, language))


def _survivors(mutants: list[Mutant], results: list[Result | None], language: str) -> Iterator[_Survivor]:
    for mutant, result in zip(mutants, results, strict=True):
        if result and result.verdict == "wrong_answer":
            if language == "verilog":
                yield _Survivor(mutant, shorten(" ".join(result.feedback.split()), 300))
            else:
                witness = _WITNESS.search(result.feedback)
                yield _Survivor(mutant, f"It differs from the solution{f' on {witness[1]}' if witness else ''}.")
        elif not (result and result.correct) and mutant.family not in SUBTLE:
            yield _Survivor(mutant, "")


def _design_comparison(subject: Subject, solution: str, mutants: list[str]) -> dict[str, Any]:
    reference = {name: value for name, value in subject.reference.items() if name in _STIMULUS_FIELDS}
    golden = "\n".join(code_blocks(solution, ("verilog", "systemverilog", "sv", "v")))
    return {
        "grader": "verilog",
        "reference": reference | {"golden": golden},
        "options": _LONGER_STIMULUS,
        "responses": mutants,
    }


def _program_comparison(subject: Subject, solution: str, mutants: list[str]) -> dict[str, Any] | None:
    reference = subject.reference
    cases = [(each.function, each.given) for each in examples_of(reference) if each.given is not UNKNOWN]
    cases = [case for case in cases if len(repr(case)) <= _LONGEST_CASE][:_MOST_CASES]
    if not cases or reference.get("checker"):  # a checker may accept several outputs
        return None

    def whole(response: str) -> str:
        code = "\n".join(code_blocks(response, ("python", "python3", "py")))
        is_body = code.lstrip("\n")[:1].isspace() and f"def {function_of(reference)}(" in subject.prompt
        return f"{subject.prompt}\n{code}" if is_body else code

    ordered = not re.search(r"\b(?:set|sorted|Counter)\(", reference.get("test_code") or "")
    rest = (reference.get("setup_code") or "", cases, reference.get("float_tolerance") or 1e-6, ordered)
    return {
        "grader": "code",
        "reference": {"language": "python", "tests": [{"stdout": "same"}]},
        "options": {"extract": "none", "thinking": "none"},
        "responses": [f"{_comparer()}\nmain{(whole(solution), whole(each), *rest)!a}\n" for each in mutants],
    }


@cache
def _comparer() -> str:
    return (files(__package__) / "comparer.py").read_text("utf-8")
