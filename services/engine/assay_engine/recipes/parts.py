"""The ways to combine graders. A part reports its score to a callback, once, from whichever thread learns it."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import Any, Protocol

import msgspec

from assay import _json
from assay._errors import InvalidTaskError
from assay._text import shorten, suggestion
from assay_engine.recipes.scores import Done, Sample, Score, invalid
from assay_engine.recipes.shaping import Shaper
from assay_engine.registry.graders import GraderEntry

MAX_BASELINES = 32
_UNSCORED = ("no_answer", "output_limit", "forbidden")


class Order(Protocol):
    """One task, as its recipe's parts see it."""

    reference: Any
    metadata: dict[str, Any]

    def ask(self, part: "Ask", text: str, done: Done) -> None: ...


@dataclass(eq=False)
class Part:
    children: Sequence["Part"]

    def start(self, order: Order, sample: Sample, done: Done) -> None:
        raise NotImplementedError

    def graders(self) -> Iterator["Ask"]:
        for child in self.children:
            yield from child.graders()


@dataclass(eq=False)
class Ask(Part):
    name: str
    entry: GraderEntry
    options: dict[str, Any] = field(default_factory=dict)
    reference: Any = msgspec.UNSET
    reference_key: str | None = None

    def start(self, order: Order, sample: Sample, done: Done) -> None:
        order.ask(self, sample.text, done)

    def graders(self) -> Iterator["Ask"]:
        yield self


@dataclass(eq=False)
class Cascade(Part):
    appeals: bool
    """Whether every rejection goes on to the next part, or only `undecided`."""

    def start(self, order: Order, sample: Sample, done: Done, at: int = 0, earlier: Score | None = None) -> None:
        def go_on(score: Score) -> None:
            score = score.joined(earlier) if earlier else score
            unsettled = not score.passed if self.appeals else score.lead.verdict == "undecided"
            if score.graded and unsettled and at + 1 < len(self.children):
                self.start(order, sample, done, at + 1, score)
            else:
                done(score)

        self.children[at].start(order, sample, go_on)


@dataclass(eq=False)
class Sum(Part):
    weights: Sequence[float]

    def start(self, order: Order, sample: Sample, done: Done) -> None:
        def combine(scores: list[Score]) -> Score:
            lead = next((score for score in scores if score.lead.correct is not None), scores[0])
            return _led_by(lead, scores, sum(w * score.reward for w, score in zip(self.weights, scores, strict=True)))

        _all([partial(child.start, order, sample) for child in self.children], combine, done)


@dataclass(eq=False)
class Minimum(Part):
    def start(self, order: Order, sample: Sample, done: Done) -> None:
        def combine(scores: list[Score]) -> Score:
            lead = min(scores, key=lambda score: ((False, True, None).index(score.lead.correct), score.reward))
            return _led_by(lead, scores, min(score.reward for score in scores))

        _all([partial(child.start, order, sample) for child in self.children], combine, done)


@dataclass(eq=False)
class Gate(Part):
    otherwise: float

    def start(self, order: Order, sample: Sample, done: Done) -> None:
        def pass_through(gate: Score, score: Score) -> None:
            lead, other = (gate, score) if score.graded and score.lead.correct is None else (score, gate)
            notes = (score.lead.feedback,) if lead is gate else ()
            done(lead.joined(other, reward=score.reward, notes=notes))

        def go_on(gate: Score) -> None:
            if gate.graded and gate.passed:
                self.children[1].start(order, sample, partial(pass_through, gate))
            else:
                done(gate.joined(reward=self.otherwise))

        self.children[0].start(order, sample, go_on)


@dataclass(eq=False)
class Route(Part):
    field: str
    values: Sequence[str]
    """One for each child. A child beyond them is the default."""

    def start(self, order: Order, sample: Sample, done: Done) -> None:
        given = order.metadata.get(self.field)
        if (value := route_key(given)) in self.values:
            self.children[self.values.index(value)].start(order, sample, done)
        elif len(self.children) > len(self.values):
            self.children[-1].start(order, sample, done)
        else:
            found = "the task has none" if given is None else f"{shorten(value)!r} has no route"
            problem = f"The recipe routes by `metadata.{self.field}`, and {found}.{suggestion(value, self.values)}"
            done(invalid(InvalidTaskError(problem)))


@dataclass(eq=False)
class Fapo(Part):
    """A penalty for a right answer by flawed steps. The steps of a wrong answer are never checked."""

    penalty: float

    def start(self, order: Order, sample: Sample, done: Done) -> None:
        def penalise(answer: Score, check: Score) -> None:
            sound = check.lead.details.get("first_wrong_step") is None and check.passed
            reward = answer.reward - (0.0 if sound else self.penalty)
            done(answer.joined(check).adjusted("fapo", reward, check.lead.feedback) if check.graded else check)

        def go_on(answer: Score) -> None:
            if answer.graded and answer.passed:
                self.children[1].start(order, sample, partial(penalise, answer))
            else:
                done(answer)

        self.children[0].start(order, sample, go_on)


@dataclass(eq=False)
class Par(Part):
    """The mean chance that the response is preferred to each of the task's baselines: responses, or their scores."""

    steepness: float
    baselines_key: str | None

    def start(self, order: Order, sample: Sample, done: Done) -> None:
        try:
            baselines = self._baselines(order.reference)
        except InvalidTaskError as error:
            done(invalid(error))
            return
        texts = [each for each in baselines if isinstance(each, str)]

        def combine(scores: list[Score]) -> Score:
            own, *others = scores
            if unscored := next((each for each in others if each.lead.verdict in _UNSCORED), None):
                return invalid(InvalidTaskError(f"A baseline response has no score. {unscored.lead.feedback}"))
            marks = [each.reward for each in others] + [each for each in baselines if not isinstance(each, str)]
            chance = fmean((1 + math.tanh(self.steepness * (own.reward - mark) / 2)) / 2 for mark in marks)
            return own.adjusted("par", 0.0 if own.lead.verdict in _UNSCORED else chance)

        _all([partial(self.children[0].start, order, each) for each in (sample, *map(Sample, texts))], combine, done)

    def _baselines(self, reference: Any) -> list[str | float]:
        given = part_of(reference, self.baselines_key)
        baselines = given if isinstance(given, list) else [given]
        if not 0 < len(baselines) <= MAX_BASELINES or not all(map(_is_baseline, baselines)):
            raise InvalidTaskError(f"PAR needs, as the reference, 1 to {MAX_BASELINES} baseline responses or scores.")
        return baselines


@dataclass(eq=False)
class Shaped(Part):
    shapers: Sequence[tuple[str, Shaper]]

    def start(self, order: Order, sample: Sample, done: Done) -> None:
        def shape(score: Score) -> None:
            try:
                for name, shaper in self.shapers if score.graded else ():
                    score = score.adjusted(name, shaper.apply(score.reward, score.passed, sample), shaper.note)
            except InvalidTaskError as error:
                score = invalid(error)
            done(score)

        self.children[0].start(order, sample, shape)


def part_of(reference: Any, key: str | None) -> Any:
    if key is None:
        return reference
    if not isinstance(reference, dict) or key not in reference:
        raise InvalidTaskError(f"For this recipe, `reference` must be an object with the key {key!r}.")
    return reference[key]


def route_key(value: Any) -> str:
    return value if isinstance(value, str) else _json.dumps(value).decode()


def _is_baseline(given: Any) -> bool:
    return isinstance(given, str) or (type(given) in (int, float) and abs(given) <= sys.float_info.max)


def _led_by(lead: Score, scores: list[Score], reward: float) -> Score:
    others = [score for score in scores if score is not lead]
    return lead.joined(*others, reward=reward, notes=tuple(each.lead.feedback for each in others if not each.passed))


def _all(starts: list[Callable[[Done], None]], combine: Callable[[list[Score]], Score], done: Done) -> None:
    """If a part has no grade, neither has the whole. A broken task outranks an outage, since no retry will help."""
    arrived: dict[int, Score] = {}

    def arrive(at: int, score: Score) -> None:
        arrived[at] = score
        if len(arrived) == len(starts):
            scores = [arrived[at] for at in range(len(starts))]
            ungraded = [score for score in scores if not score.graded]
            done(min(ungraded, key=lambda score: score.lead.status == "error") if ungraded else combine(scores))

    for at, start in enumerate(starts):
        start(partial(arrive, at))
