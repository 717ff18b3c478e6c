import math
from typing import Annotated, Any

from msgspec import Meta

from assay.grading import Grade
from assay_rm.grader import ModelGrader, ModelOptions, usage
from assay_rm.judging.fences import defused
from assay_rm.scores import read_score


class RewardModelOptions(ModelOptions, frozen=True, kw_only=True):
    sigmoid: Annotated[bool, Meta(description="Squash the score to between 0 and 1.")] = False
    floor: Annotated[
        float,
        Meta(ge=-1e6, le=1e6, description="The reward with no answer or too long a one. Set it below honest scores."),
    ] = 0.0


class RewardModelGrader(ModelGrader[Any, RewardModelOptions]):
    """Gives a scalar reward model's score."""

    version = "1"
    kinds = ("reward",)

    async def run(self, response: str) -> Grade:
        grade = await super().run(response)
        if grade.verdict != "scored":
            grade.reward = self.options.floor
        return grade

    async def assess(self, response: str) -> Grade:
        body = {"messages": self.conversation(defused(response)), "use_activation": False}
        score, tokens = await self.model.ask(
            "classify", body, lambda reply: read_score(reply, self.model.settings.label)
        )
        reward = (1 + math.tanh(score / 2)) / 2 if self.options.sigmoid else score
        details = {"score": score} | usage(self.model.name, [tokens])
        return Grade("scored", reward, None, f"The reward model scored the response {score:.4g}.", details)
