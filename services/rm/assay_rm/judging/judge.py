"""The base of the graders that ask a chat model for a verdict."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from msgspec import Meta

from assay.grading import InvalidTaskError, ReferenceT, shorten, suggestion
from assay_rm.grader import ModelGrader, ModelOptions, together, usage
from assay_rm.judging.fences import Fence, defused
from assay_rm.judging.prompts import TEMPLATES, render
from assay_rm.judging.verdicts import Form, Judgement, read_judgement
from assay_rm.models.model import RESAMPLING_TEMPERATURE, Tokens

MAX_SAMPLES = 32
_ALTERNATIVES = 5
_V = TypeVar("_V")

Criteria = Annotated[str, Meta(description="What the judge should look for, added to its prompt.")]


class JudgeOptions(ModelOptions, frozen=True, kw_only=True):
    template: Annotated[
        str | None, Meta(description="A name from the operator's `templates`, in place of the grader's own.")
    ] = None
    samples: Annotated[int, Meta(ge=1, le=MAX_SAMPLES, description="How many verdicts vote on each question.")] = 1
    temperature: Annotated[
        Annotated[float, Meta(ge=0, le=2)] | None, Meta(description="By default 0 for one sample, else 0.7.")
    ] = None


JudgeOptionsT = TypeVar("JudgeOptionsT", bound=JudgeOptions)


class Votes(Generic[_V]):
    def __init__(self, answers: Sequence[tuple[Judgement[_V], Tokens]]) -> None:
        self.judgements = [judgement for judgement, _ in answers]
        self.values = [judgement.value for judgement in self.judgements]
        self.spent = [tokens for _, tokens in answers]

    def share(self, value: _V) -> float:
        return self.values.count(value) / len(self.values)

    def reason_for(self, value: _V) -> str:
        return self.judgements[self.values.index(value)].reason


class Judge(ModelGrader[ReferenceT, JudgeOptionsT], Generic[ReferenceT, JudgeOptionsT]):
    wants_chances: ClassVar[bool] = False

    def use_template(self, own: str) -> None:
        templates, name = TEMPLATES | self.settings.templates, self.options.template or own
        if name not in templates:
            raise InvalidTaskError(f"There is no template {shorten(name)!r} here.{suggestion(name, templates)}")
        self._template = templates[name]

    async def vote(self, form: Form[_V], quoted: dict[str, str], *, reference: str, criteria: str) -> Votes[_V]:
        """`quoted` is everything that the policy wrote, by the name that the judge sees."""
        fence = Fence(list(quoted.values()))
        turns = self.told.messages
        prompt = "\n\n".join(f"{role}: {text}" for role, text in turns) if len(turns) > 1 else self.prompt
        sections = {"prompt": defused(prompt), "reference": defused(reference), "criteria": defused(criteria)}
        sections["response"] = "\n\n".join(fence.around(name, text) for name, text in quoted.items())
        key, options, budget = fence.verdict_key, self.options, self.model.settings.max_tokens
        default = RESAMPLING_TEMPERATURE if options.samples > 1 else 0.0
        body: dict[str, Any] = {
            "messages": [{"role": "user", "content": f"{render(self._template, sections)}\n\n{form.instruction(key)}"}],
            "max_tokens": budget,
            "temperature": default if options.temperature is None else options.temperature,
            "response_format": form.response_format(key),
        }
        if self.wants_chances and form.labels:
            body |= {"logprobs": True, "top_logprobs": _ALTERNATIVES}
        # A request for each sample, since some servers ignore `n`.
        asking = (
            self.model.ask("chat", body | {"seed": seed}, lambda reply: read_judgement(reply, form, key, budget))
            for seed in range(options.samples)
        )
        return Votes(await together(asking))

    def cost(self, *votes: Votes[Any]) -> dict[str, Any]:
        return usage(self.model.name, (tokens for each in votes for tokens in each.spent))
