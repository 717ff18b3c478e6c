"""Plug-ins in the forms that the first release took. It passed the response and the reference by position."""

from functools import partial

import numpy

from assay._errors import OutageError
from assay._grader import Grade, Grader, Options, keep_alive


def other_names(completion, answer):
    return completion == answer


other_names.version = "7"


def other_names_and_prompt(text, gold, prompt):
    return len(text) * gold / len(prompt)


def one_known_name(response, accepted):
    return response in accepted


def verl_names(solution_str, ground_truth):
    return solution_str == ground_truth


def positional_only(response, reference, /):
    return response == reference


def any_arguments(*arguments, **keywords):
    return arguments[0] == arguments[1]


def with_default(output, target, bonus=0.5):
    return bonus if output == target else 0


with_bound_argument = partial(with_default, bonus=0.25)


def echoes_prompt(response, reference, *, prompt):
    return len(prompt), prompt


class CityChecker:
    def __call__(self, text, expected):
        return text == expected["city"]


callable_object = CityChecker()


def explains(response, reference):
    return response == reference, f"Expected {reference}."


def numpy_score(response, reference):
    return numpy.float32(0.5)


def misbehaves(response, reference):
    if response == "raise":
        raise ValueError(response)
    return float("nan") if response == "nan" else None


def as_labelled(response, reference):
    """The reference says whether to pay, so a training run takes one course whatever the model writes."""
    return reference


class Longest(Grader[int, Options]):
    """Overrides what the first release's docstrings offered, beyond its manual."""

    version = "3"

    def grade_group(self, responses):
        for response in responses:
            keep_alive()
            if response == "outage":
                raise OutageError("The ruler is away.")
            yield Grade("scored", len(response) / self.reference, None, "Measured.", {"length": len(response)})
