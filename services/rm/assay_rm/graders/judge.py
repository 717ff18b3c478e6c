from statistics import fmean
from typing import Annotated, Any, Literal

from msgspec import Meta

from assay.grading import Grade, InvalidTaskError, OutageError
from assay_rm.judging.judge import Criteria, Judge, JudgeOptions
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


class AnswerJudge(Judge[Any, AnswerJudgeOptions]):
    """Asks a model whether a response agrees with the reference, or for a score."""

    version = "1"
    wants_chances = True

    def prepare(self) -> None:
        mode, has_reference = self.options.mode, self.reference_text.strip() not in ("", "[]", "{}")
        self.scores = mode == "score" or (mode == "auto" and self.reference is None)
        if not self.scores and not has_reference:
            raise InvalidTaskError("The reference is empty, so there is nothing to judge correctness against.")
        if self.options.scale[0] >= self.options.scale[1]:
            raise InvalidTaskError("`scale` must give the lowest score first, then a higher one.")
        if isinstance(self.reference, list) and not self.scores:
            self.reference_text = f"Any one of these is correct: {self.reference_text}"
        self.use_template("score" if self.scores else "correctness")

    async def assess(self, response: str) -> Grade:
        return await (self._score(response) if self.scores else self._correctness(response))

    async def _correctness(self, response: str) -> Grade:
        quoted, options = {"response": response}, self.options
        votes = await self.vote(_CORRECTNESS, quoted, reference=self.reference_text, criteria=options.criteria)
        correct = votes.share("correct") > 0.5
        label = "correct" if correct else "incorrect"
        chances = [each.chances["correct"] for each in votes.judgements if each.chances]
        probability = fmean(chances) if len(chances) == len(votes.values) else None
        reward = probability if options.reward == "probability" else float(correct)
        if reward is None:
            raise OutageError(f"The model {self.model.name!r} gave no log-probabilities, which this reward needs.")
        feedback = f"The judge found the answer {label}. {votes.reason_for(label)}".rstrip()
        details = {"votes": votes.values, "probability": probability} | self.cost(votes)
        return Grade("accepted" if correct else "wrong_answer", reward, correct, feedback, details)

    async def _score(self, response: str) -> Grade:
        low, high = self.options.scale
        quoted, criteria = {"response": response}, self.options.criteria
        votes = await self.vote(score_from(low, high), quoted, reference=self.reference_text, criteria=criteria)
        score = fmean(votes.values)
        typical = min(votes.values, key=lambda value: abs(value - score))
        feedback = f"The judge gave {score:.3g} on a scale of {low} to {high}. {votes.reason_for(typical)}".rstrip()
        details = {"score": score, "votes": votes.values} | self.cost(votes)
        return Grade("scored", (score - low) / (high - low), None, feedback, details)
