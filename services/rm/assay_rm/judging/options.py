"""The options of the graders that ask a chat model for a verdict."""

from typing import Annotated

from msgspec import Meta

from assay_rm.exchange import Exchange
from assay_rm.grader import ModelOptions
from assay_rm.judging.panel import MAX_SAMPLES, Panel

Criteria = Annotated[str, Meta(description="What the judge should look for, added to its prompt.")]


class JudgeOptions(ModelOptions, frozen=True, kw_only=True):
    template: Annotated[
        str | None, Meta(description="A name from the operator's `templates`, in place of the grader's own.")
    ] = None
    samples: Annotated[int, Meta(ge=1, le=MAX_SAMPLES, description="How many verdicts vote on each question.")] = 1
    temperature: Annotated[
        Annotated[float, Meta(ge=0, le=2)] | None, Meta(description="By default 0 for one sample, else 0.7.")
    ] = None

    def panel(self, exchange: Exchange, own_template: str) -> Panel:
        """The panel that these options ask for."""
        return Panel(exchange, self.template or own_template, samples=self.samples, temperature=self.temperature)
