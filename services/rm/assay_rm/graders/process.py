from statistics import fmean
from typing import Annotated, Any, Literal

from msgspec import Meta

from assay.grading import Grade, shorten
from assay_rm import steps
from assay_rm.grader import usage
from assay_rm.judging.fences import defused
from assay_rm.judging.judge import Criteria, Judge, JudgeOptions
from assay_rm.judging.verdicts import wrong_steps
from assay_rm.scores import read_step_scores
from assay_rm.steps import Split


class ProcessOptions(JudgeOptions, frozen=True, kw_only=True):
    steps: Annotated[
        Split, Meta(description="What a step is. `auto` takes paragraphs, or lines if there is only one.")
    ] = "auto"
    aggregate: Annotated[
        Literal["min", "clip_delta"], Meta(description="The lowest step's score, or 1 less every step's shortfall.")
    ] = "min"
    threshold: Annotated[float, Meta(gt=0, le=1, description="A step that scores less is wrong.")] = 0.5
    criteria: Criteria = ""


class ProcessGrader(Judge[Any, ProcessOptions]):
    """Scores each step of a solution, with a judge or a process reward model."""

    version = "1"
    kinds = ("process", "chat")

    def prepare(self) -> None:
        self.use_template("process")

    async def run(self, response: str) -> Grade:
        grade = await super().run(response)
        if grade.verdict == "scored":  # spans count from the start of the response as it was sent
            shift = response.rfind(str(self.answer_in(response)))
            for step in grade.details["steps"]:
                step["start"] += shift
                step["end"] += shift
        return grade

    async def assess(self, response: str) -> Grade:
        options, spans = self.options, steps.spans(response, self.options.steps)
        texts = [response[start:end] for start, end in spans]
        scores, reason, cost = await (
            self._judged(texts) if self.model.settings.kind == "chat" else self._scored(texts)
        )
        if options.aggregate == "min":
            reward, rewards = steps.by_minimum(scores)
        else:
            reward, rewards = steps.by_clip_and_delta(scores, options.threshold)
        wrong = next((at for at, score in enumerate(scores) if score < options.threshold), None)
        feedback = "No step was found wrong."
        if wrong is not None:
            feedback = f"Step {wrong + 1} of {len(texts)} is the first wrong one: `{shorten(texts[wrong])}`. {reason}"
        each_step = [
            {"start": start, "end": end, "score": score, "reward": its_reward}
            for (start, end), score, its_reward in zip(spans, scores, rewards, strict=True)
        ]
        return Grade("scored", reward, None, feedback.rstrip(), {"steps": each_step, "first_wrong_step": wrong} | cost)

    async def _judged(self, texts: list[str]) -> tuple[list[float], str, dict[str, Any]]:
        quoted = {f"step {number}": text for number, text in enumerate(texts, 1)}
        form, criteria = wrong_steps(len(texts)), self.options.criteria
        votes = await self.vote(form, quoted, reference=self.reference_text, criteria=criteria)
        scores = [fmean(at + 1 not in wrong for wrong in votes.values) for at in range(len(texts))]
        return scores, votes.reason_for(max(votes.values, key=len)), self.cost(votes)

    async def _scored(self, texts: list[str]) -> tuple[list[float], str, dict[str, Any]]:
        token, label = self.model.settings.step_token, self.model.settings.label
        # A response that held the token could mark steps of its own.
        broken = f"{token[0]} {token[1:]}" if len(token) > 1 and token.strip() else " "
        marked = "".join(defused(text).replace(token, broken) + token for text in texts)
        messages = self.conversation(marked)
        for message in messages[:-1]:
            message["content"] = message["content"].replace(token, broken)
        body = {"messages": messages, "task": "token_classify"}
        scores, tokens = await self.model.ask("pooling", body, lambda reply: read_step_scores(reply, label, len(texts)))
        return scores, "", usage(self.model.name, [tokens])
