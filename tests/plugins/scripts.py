"""Reward functions as people write them. Every wait ends by itself."""

import asyncio
import functools
import json
import sys
import time
from pathlib import Path

import numpy as np

from assay.grading import Grade, Grader, Options, RejectedError


def everything(options, metadata, tool_calls, thinking, messages, prompt, reference, response):
    return {"reward": 1, "seen": json.dumps(locals())}


def verl(data_source, solution_str, ground_truth, extra_info=None, **kwargs):
    seen = json.dumps(locals())
    right = ground_truth in solution_str
    return {"score": 1.0 if right else -1.0, "acc": right, "length": np.int64(7), "seen": seen, "odd": {1j}}


def short_verl(solution_str, ground_truth):
    return 3 if "</think>" in solution_str else -3, solution_str.count(ground_truth), 0.5


def calls_alone(tool_calls, expected, limit=5):
    return [call["name"] for call in tool_calls][:limit] == expected


def with_bonus(completion, gold, bonus=0.25, *, scale):
    return scale * ((completion == gold) + bonus)


def positional(guess, truth, /):
    return guess == truth


def decorated(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


@decorated
async def wrapped(response, reference):
    return response == reference


def starred(*both):
    return both[0] == both[1]


class Callable:
    async def __call__(self, response, reference):
        await asyncio.sleep(0)
        return response == reference


instance = Callable()
partial = functools.partial(with_bonus, bonus=0, scale=1)
arrived = []


async def meets(response, reference):
    """Returns only once `reference` responses are being graded at the same time."""
    arrived.append(response)
    while len(arrived) < reference:
        await asyncio.sleep(0.01)
    return True


async def spin():
    end = time.monotonic() + 30
    while time.monotonic() < end:
        pass


async def misbehaves(response):
    await asyncio.sleep(0.02)
    if response == "spin":
        await spin()
    elif response == "spin in a task":
        await asyncio.create_task(spin())
    elif response == "wait":
        await asyncio.sleep(30)
    await asyncio.sleep(0.02)
    return True


def crashes(response):
    if response == "exit":
        sys.exit(3)
    return json.loads(response)  # the crash


CRASH_LINE = next(at for at, line in enumerate(Path(__file__).read_text().split("\n"), 1) if "# the crash" in line)


class Commonest(Grader[None, Options]):
    version = "1"
    needs_group = True

    def grade(self, response):
        return Grade.scored(self.context.group.count(response) / len(self.context.group), "Its share.")


class Careless(Grader[None, Options]):
    version = "1"

    def grade(self, response):
        if response == "changed":
            grade = Grade.accepted("Fine.")
            grade.reward = float("inf")
            return grade
        mistakes = {
            "verdict": lambda: Grade.rejected("bad", "No."),
            "details": lambda: Grade.accepted("Fine.", file=sys.stdout),
            "raised": lambda: RejectedError("bad", "No."),
            "number": lambda: 1.0,
            "jail": lambda: self.jail,
        }
        return mistakes[response]()


class Dawdler(Grader[None, Options]):
    version = "1"
    lane = "model"

    async def grade(self, response):
        await asyncio.sleep(30)


class Unversioned(Grader[None, Options]):
    pass


class Blocking(Grader[None, Options]):
    version = "1"
    lane = "model"
