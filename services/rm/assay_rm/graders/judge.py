from statistics import fmean
from typing import Annotated, Any, Literal

from msgspec import Meta

from assay.grading import Grade, InvalidTaskError, OutageError
from assay_rm.exchange import Reply
from assay_rm.grader import ModelGrader
from assay_rm.judging.options import Criteria, JudgeOptions
from assay_rm.judging.verdicts import one_of, score_from

_CORRECTNESS = one_of("correct", "incorrect")
_Mark = Annotated[int, Meta(ge=0, le=100)]


class AnswerJudgeOptions(JudgeOptions, frozen=True, kw_only=True):
    mode: Annotated[
        Literal["auto", "correctness", "score"],
        Meta(description="`auto` is `correctness` with a reference, and `score` without."),
    ] = "auto"
    criteria: Criteria = ""
    scale: Annotated[tuple[_Mark, _Mark], Meta(description="The lowest and the highest score, which earn 0 and 1.")] = (
        1,
        10,
    )
    reward: Annotated[
        Literal["verdict", "probability"],
        Meta(description="For `correctness`: 1 or 0 by the majority, or the judge's probability of `correct`."),
    ] = "verdict"


class AnswerJudge(ModelGrader[Any, AnswerJudgeOptions]):
    """Asks a model whether a response agrees with the reference, or for a score."""

    version = "2"
    audit_type = "assay_rm.audit:JudgeAudit"

    def prepare(self) -> None:
        options = self.options
        self._scores = options.mode == "score" or (options.mode == "auto" and self.reference is None)
        self._reference = self.reference_text
        if not self._scores and self._reference.strip() in ("", "[]", "{}"):
            raise InvalidTaskError("The reference is empty, so there is nothing to judge correctness against.")
        if options.scale[0] >= options.scale[1]:
            raise InvalidTaskError("`scale` must give the lowest score first, then a higher one.")
        if isinstance(self.reference, list) and not self._scores:
            self._reference = f"Any one of these is correct: {self._reference}"
        # To compare an answer with the reference, a judge need not solve the problem.
        only_compares = not (self._scores or options.criteria or options.template)
        self.open_exchange(images_matter=not only_compares)
        self._panel = options.panel(self.exchange, "score" if self._scores else "correctness")

    async def assess(self, reply: Reply) -> Grade:
        return await (self._score(reply) if self._scores else self._correctness(reply))

    async def _correctness(self, reply: Reply) -> Grade:
        votes = await self._panel.vote(
            _CORRECTNESS, {"response": reply}, reference=self._reference, criteria=self.options.criteria, chances=True
        )
        correct = votes.share("correct") > 0.5
        label = "correct" if correct else "incorrect"
        chances = [judgement.chances["correct"] for judgement in votes.judgements if judgement.chances]
        probability = fmean(chances) if len(chances) == len(votes.values) else None
        reward = probability if self.options.reward == "probability" else float(correct)
        if reward is None:
            raise OutageError(f"The model {self.model.name!r} gave no log-probabilities, which this reward needs.")
        feedback = f"The judge found the answer {label}. {votes.reason_for(label)}".rstrip()
        details = {"votes": votes.values, "probability": probability} | self.cost(votes.spent)
        return Grade("accepted" if correct else "wrong_answer", reward, correct, feedback, details)

    async def _score(self, reply: Reply) -> Grade:
        low, high = self.options.scale
        votes = await self._panel.vote(
            score_from(low, high), {"response": reply}, reference=self._reference, criteria=self.options.criteria
        )
        score = fmean(votes.values)
        typical = min(votes.values, key=lambda value: abs(value - score))
        feedback = f"The judge gave {score:.3g} on a scale of {low} to {high}. {votes.reason_for(typical)}".rstrip()
        details = {"score": score, "votes": votes.values} | self.cost(votes.spent)
        return Grade.scored((score - low) / (high - low), feedback, **details)
