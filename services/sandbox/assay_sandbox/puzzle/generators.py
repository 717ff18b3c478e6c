"""Seeded tasks. Each generator gives an endless stream of prompts, each with its reference and a solution."""

import json
import random
from collections.abc import Iterator
from itertools import cycle
from typing import Annotated, Any, NamedTuple

from flint import fmpz
from msgspec import Meta, Struct

from assay import AssayError
from assay.grading import shorten
from assay.grading.documents import from_json, to_json
from assay_sandbox.inside.domains.puzzle import dataset_of, score_of

_IN_TAGS = "Give your final answer, and nothing else, between <answer> and </answer>."
_LAZY_ANSWERS = ("x", "U", "A+1", "{}")
"""An entry that one of these solves was all but solved from the start."""
_GOLDEN_RATIO = 0.618
_BATCH = 100  # some datasets make all of their entries at once


class Made(NamedTuple):
    prompt: str
    reference: Any
    solution: str | None


class Arithmetic(Struct, forbid_unknown_fields=True):
    digits: Annotated[int, Meta(ge=1, le=10_000)] = 4
    terms: Annotated[int, Meta(ge=2, le=10_000)] = 2
    operators: Annotated[str, Meta(pattern=r"\A[-+*]+\Z")] = "+-*"

    def __post_init__(self) -> None:
        if "*" in self.operators and self.digits * self.terms > 40_000:
            raise ValueError("with `*`, digits times terms may be at most 40,000")

    def stream(self, chance: random.Random) -> Iterator[Made | None]:
        while True:
            numbers = [fmpz(chance.randrange(10 ** (self.digits - 1), 10**self.digits)) for _ in range(self.terms)]
            text, products = str(numbers[0]), numbers[:1]  # FLINT prints longer integers than Python will
            for number in numbers[1:]:
                text += f" {(operator := chance.choice(self.operators))} {number}"
                if operator == "*":
                    products[-1] *= number
                else:
                    products.append(number if operator == "+" else -number)
            value = str(sum(products))
            yield Made(f"Compute {text}. Give the result as one integer, in \\boxed{{}}.", value, f"\\boxed{{{value}}}")


class Sat(Struct, forbid_unknown_fields=True):
    variables: Annotated[int, Meta(ge=2, le=10_000)] = 8
    clauses: Annotated[int, Meta(ge=2, le=100_000)] = 32
    width: Annotated[int, Meta(ge=1, le=100)] = 3

    def __post_init__(self) -> None:
        if self.width > self.variables:
            raise ValueError("`width` may be at most `variables`")

    def stream(self, chance: random.Random) -> Iterator[Made | None]:
        """Clauses are drawn to fit a hidden assignment. Neither all zeros nor all ones is a solution."""
        while True:
            bits = [chance.getrandbits(1) for _ in range(self.variables)]
            clauses: list[list[int]] = []
            while len(clauses) < self.clauses:
                chosen = sorted(chance.sample(range(1, self.variables + 1), self.width))
                clause = [number * chance.choice((1, -1)) for number in chosen]
                true = sum((literal > 0) == bits[abs(literal) - 1] for literal in clause)
                # At this rate half of 3-SAT's literals are true, so a vote among a variable's signs tells nothing.
                if true and (self.width != 3 or chance.random() < _GOLDEN_RATIO ** (true - 1)):
                    clauses.append(clause)
            if all(max(clause) > 0 for clause in clauses) or all(min(clause) < 0 for clause in clauses):
                yield None
                continue
            formula = " and\n".join(f"({' or '.join(map(_literal, clause))})" for clause in clauses)
            prompt = (
                f"Find values of x1 to x{self.variables} that make this formula true.\n\n{formula}\n\n"
                f"Write them as {self.variables} digits in order, 1 for true and 0 for false. {_IN_TAGS}"
            )
            yield Made(prompt, {"clauses": clauses, "variables": self.variables}, _tagged("".join(map(str, bits))))


def gym_stream(name: str, config: dict[str, Any], chance: random.Random) -> Iterator[Made | None]:
    """None stands for an entry that cannot be made, or graded fairly."""
    for index in cycle(range(_BATCH)):
        if not index:
            # reasoning-gym adds the index to the seed, so neighbouring seeds would share nearly all their entries.
            seed = chance.randrange(2**31)
            try:
                dataset = dataset_of(name, config, seed=seed, size=_BATCH)
            except (AssertionError, TypeError, ValueError) as error:
                raise AssayError(f"Wrong setting for {name}: {shorten(str(error), 400).rstrip('.')}.") from None
        random.seed(seed + index)  # some generators use the shared one
        try:
            entry = from_json(to_json(dataset[index]))
        except Exception:  # noqa: BLE001 - generators give up on an unlucky seed in many ways
            yield None
            continue
        prompt, answer = entry.pop("question").rstrip(), entry["answer"]
        if answer is None:
            is_fair = all(score_of(dataset, each, entry) < 1 for each in _LAZY_ANSWERS)
        else:
            is_fair = bool(answer.strip()) and score_of(dataset, answer, entry) == 1
        reference = entry | ({"config": config} if config else {})
        yield Made(f"{prompt}\n\n{_IN_TAGS}", reference, _solution(entry)) if is_fair else None


def _solution(entry: dict[str, Any]) -> str | None:
    facts = entry["metadata"]
    colouring = json.dumps(facts["possible_answer"]) if "possible_answer" in facts else None
    answer = entry["answer"] or facts.get("example_correct_answer") or colouring
    return _tagged(answer) if answer else None


def _tagged(answer: str) -> str:
    return f"<answer>{answer}</answer>"


def _literal(number: int) -> str:
    return f"x{number}" if number > 0 else f"not x{-number}"
