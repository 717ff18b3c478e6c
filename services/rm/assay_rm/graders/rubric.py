from typing import Annotated, Any

from msgspec import Meta, Struct

from assay.grading import Grade, InvalidTaskError, shorten
from assay_rm.exchange import Reply
from assay_rm.grader import ModelGrader
from assay_rm.judging.options import JudgeOptions
from assay_rm.judging.verdicts import one_of
from assay_rm.together import together

MAX_CRITERIA = 100
_HOLDS = one_of("yes", "no")
_NAMED_IN_FEEDBACK = 3


class Criterion(Struct, forbid_unknown_fields=True):
    criterion: Annotated[str, Meta(pattern=r"\S")]
    points: Annotated[float, Meta(ge=-1e6, le=1e6)]
    veto: bool | None = None
    """A good criterion that is missed, or a bad one that is met, then makes the reward 0."""
    tags: Any = None


Rubric = Annotated[list[Criterion], Meta(min_length=1, max_length=MAX_CRITERIA)]


class RubricGrader(ModelGrader[Rubric, JudgeOptions]):
    """Asks a model which of a rubric's criteria a response meets, and adds up their points."""

    version = "2"

    def prepare(self) -> None:
        self.possible = sum(criterion.points for criterion in self.reference if criterion.points > 0)
        if not self.possible:
            raise InvalidTaskError("A rubric needs a criterion with positive points.")
        if any(criterion.veto and not criterion.points for criterion in self.reference):
            raise InvalidTaskError("A veto criterion needs points: their sign says whether it must be met or avoided.")
        self.open_exchange()
        self._panel = self.options.panel(self.exchange, "rubric")

    async def assess(self, reply: Reply) -> Grade:
        ballots = await together(
            self._panel.vote(_HOLDS, {"response": reply}, reference="", criteria=criterion.criterion)
            for criterion in self.reference
        )
        outcomes = []
        faults = []
        earned = 0.0
        for criterion, votes in zip(self.reference, ballots, strict=True):
            share = votes.share("yes")
            met = share > 0.5 or (share == 0.5 and criterion.points < 0)  # a tie never pays
            if met:
                earned += criterion.points
            if criterion.points and met != (criterion.points > 0):
                faults.append(criterion)
            reason = votes.reason_for("yes" if met else "no")
            outcomes.append(
                {"criterion": criterion.criterion, "points": criterion.points, "met": met, "reason": reason}
            )
        vetoes = [criterion for criterion in faults if criterion.veto]
        score = earned / self.possible
        feedback = f"The response earned {earned:g} of {self.possible:g} points{', but was vetoed' if vetoes else ''}."
        for fault in sorted(vetoes or faults, key=lambda criterion: -abs(criterion.points))[:_NAMED_IN_FEEDBACK]:
            feedback += f" {'Missed' if fault.points > 0 else 'Penalised'}: {shorten(fault.criterion).rstrip('.')}."
        spent = [tokens for votes in ballots for tokens in votes.spent]
        details = {"score": score, "vetoed": bool(vetoes), "criteria": outcomes} | self.cost(spent)
        return Grade("scored", 0.0 if vetoes else max(0.0, score), None, feedback, details)
