from assay.grading import Grade, Grader, Options, Response


class ToneOptions(Options):
    tone: str = "polite"
    model: str | None = None


class Tone(Grader[None, ToneOptions]):
    """Asks a model whether the assistant kept to a tone."""

    version = "1"
    lane = "model"
    sees = "transcript"

    async def grade(self, response: Response) -> Grade:
        question = f"Is the assistant {self.options.tone} throughout?"
        opinion = await self.judge(self.options.model).choose(question, response, ["yes", "no"])
        if opinion.value == "yes":
            return Grade.accepted(opinion.reason, **opinion.usage)
        return Grade.rejected("wrong_answer", opinion.reason, **opinion.usage)
