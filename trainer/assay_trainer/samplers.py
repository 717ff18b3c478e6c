"""How often each domain is drawn. Each sampler is both its settings in the run's file and a pure function."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Annotated

from msgspec import Meta, Struct

_Weights = Annotated[dict[str, Annotated[float, Meta(ge=0, le=1e12)]], Meta(min_length=1)]
_Temperature = Annotated[float, Meta(ge=1e-6, le=1e6)]


class History(Struct, forbid_unknown_fields=True):
    """What a run has seen of one domain. It is stored in checkpoints."""

    size: int
    drawn: int = 0
    responses: int = 0
    recent_advantages: list[float] = []
    average_reward: float = 0.0


class Sampler(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    def shares(self, domains: Mapping[str, History], step: int) -> dict[str, float]:
        """Each domain's share of the prompts for a step, which counts from 0."""
        raise NotImplementedError

    def learn(self, domain: History, rewards: list[float], advantages: list[float]) -> None:
        """Take in one step's graded responses to a domain."""

    def named_domains(self) -> set[str]:
        return set()


class Mix(Sampler, frozen=True, tag="mix"):
    """Fixed shares: by `weights`, or else by each domain's size."""

    weights: _Weights | None = None

    def __post_init__(self) -> None:
        _check(self.weights)

    def shares(self, domains: Mapping[str, History], step: int) -> dict[str, float]:
        return _normalised(self.weights or {name: history.size for name, history in domains.items()}, domains)

    def named_domains(self) -> set[str]:
        return set(self.weights or ())


class Stage(Struct, frozen=True, forbid_unknown_fields=True):
    weights: _Weights
    steps: Annotated[int, Meta(ge=1)] | None = None

    def __post_init__(self) -> None:
        _check(self.weights)


class Stages(Sampler, frozen=True, tag="stages"):
    """One mix after another."""

    stages: Annotated[list[Stage], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if any(stage.steps is None for stage in self.stages[:-1]):
            raise ValueError("Every stage but the last needs `steps`")

    def shares(self, domains: Mapping[str, History], step: int) -> dict[str, float]:
        for stage in self.stages[:-1]:
            step -= stage.steps or 0
            if step < 0:
                return _normalised(stage.weights, domains)
        return _normalised(self.stages[-1].weights, domains)

    def named_domains(self) -> set[str]:
        return {name for stage in self.stages for name in stage.weights}


class Dump(Sampler, frozen=True, tag="dump"):
    """Favours domains whose recent advantages are large, and those that have been seen little."""

    temperature: _Temperature = 0.1
    window: Annotated[int, Meta(ge=1, le=1_000_000)] = 300

    def shares(self, domains: Mapping[str, History], step: int) -> dict[str, float]:
        total = sum(history.responses for history in domains.values())
        bounds = {}
        for name, history in domains.items():
            exploration = math.sqrt(2 * math.log(total + 1) / (history.responses + 1))
            bounds[name] = fmean(history.recent_advantages or [0]) + exploration
        return _softmax(bounds, self.temperature)

    def learn(self, domain: History, rewards: list[float], advantages: list[float]) -> None:
        domain.responses += len(advantages)
        domain.recent_advantages = [*domain.recent_advantages, *map(abs, advantages)][-self.window :]


class RuleReasoner(Sampler, frozen=True, tag="rule_reasoner"):
    """Favours domains whose recent rewards are far below 1."""

    temperature: _Temperature = 0.3
    smoothing: Annotated[float, Meta(ge=0, lt=1)] = 0.5

    def shares(self, domains: Mapping[str, History], step: int) -> dict[str, float]:
        shortfalls = {name: max(0, 1 - history.average_reward) for name, history in domains.items()}
        return _softmax(shortfalls, self.temperature)

    def learn(self, domain: History, rewards: list[float], advantages: list[float]) -> None:
        domain.average_reward = self.smoothing * domain.average_reward + (1 - self.smoothing) * fmean(rewards)


AnySampler = Mix | Stages | Dump | RuleReasoner


def _check(weights: Mapping[str, float] | None) -> None:
    if weights is not None and not any(weights.values()):
        raise ValueError("Some weight must be above 0")


def _normalised(weights: Mapping[str, float], domains: Mapping[str, History]) -> dict[str, float]:
    total = sum(weights.values())
    return {name: weights.get(name, 0) / total for name in domains}


def _softmax(scores: Mapping[str, float], temperature: float) -> dict[str, float]:
    top = max(scores.values())
    weights = {name: math.exp((score - top) / temperature) for name, score in scores.items()}
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items()}
