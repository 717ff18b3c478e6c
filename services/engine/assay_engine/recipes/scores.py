"""What passes between the parts of a recipe."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from assay._errors import InvalidTaskError
from assay_engine.lanes import Outcome


class Sample(NamedTuple):
    """A response, with what shaping needs to know of it."""

    text: str
    tokens: int | None = None
    truncated: bool = False


@dataclass(slots=True)
class Score:
    """`lead` is the outcome of the grader that decides `status`, `correct` and `verdict`."""

    lead: Outcome
    reward: float = 0.0
    components: dict[str, float] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def graded(self) -> bool:
        return self.lead.status == "graded"

    @property
    def passed(self) -> bool:
        return self.reward >= 0.5 if self.lead.correct is None else self.lead.correct

    def joined(self, *others: "Score", reward: float | None = None, notes: tuple[str, ...] = ()) -> "Score":
        """This score, with the record of others."""
        components: dict[str, float] = {}
        outcomes: dict[str, Outcome] = {}
        for each in (*others, self):
            components |= each.components
            outcomes |= each.outcomes
        notes += tuple(note for each in (self, *others) for note in each.notes)
        return Score(self.lead, self.reward if reward is None else reward, components, outcomes, notes)

    def adjusted(self, name: str, reward: float, note: str = "") -> "Score":
        """The change is the component."""
        change = {name: self.components.get(name, 0.0) + reward - self.reward}
        notes = (*self.notes, note) if note and reward != self.reward else self.notes
        return replace(self, reward=reward, components=self.components | change, notes=notes)

    def outcome(self, version: str) -> Outcome:
        lead, seconds = self.lead, sum(each.seconds for each in self.outcomes.values())
        if not self.graded:
            return Outcome(lead.status, lead.feedback, version=version, seconds=seconds)
        parts: dict[str, Any] = {
            name: {"verdict": each.verdict, "feedback": each.feedback, "version": each.version}
            | ({} if each is lead else {"details": each.details})
            for name, each in self.outcomes.items()
        }
        feedback, details = " ".join((lead.feedback, *self.notes)), lead.details | {"parts": parts}
        return Outcome(
            "graded", feedback, lead.verdict, self.reward, lead.correct, details, version, seconds, self.components
        )


Done = Callable[[Score], None]


def invalid(error: InvalidTaskError) -> Score:
    return Score(Outcome("invalid_task", str(error)))
