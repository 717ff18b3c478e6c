"""What the model lane lends its graders: the operator's models, and judges made of them."""

from typing import Any

from assay.grading import Grader, Judge, Settings
from assay_rm.exchange import Exchange
from assay_rm.judging.panel import Panel
from assay_rm.judging.questions import QuestionJudge
from assay_rm.models import Models

_AT_ONCE_WITH_NO_MODEL = 64


class ModelEquipment:
    """For one event loop. Nothing is started or connected until a model is asked."""

    def __init__(self, settings: Settings) -> None:
        self.models = Models(settings)

    @property
    def responses_at_once(self) -> int:
        """Enough to keep every model busy while some wait to retry."""
        return 2 * sum(model.settings.places for model in self.models.all.values()) or _AT_ONCE_WITH_NO_MODEL

    @property
    def idle_s(self) -> float:
        """How long no model has been asked anything."""
        return min((model.idle_s for model in self.models.all.values()), default=float("inf"))

    def judge(self, grader: Grader[Any, Any], model: str | None, samples: int) -> Judge:
        """A judge for one task's grader."""
        exchange = Exchange(grader, self.models.find(model, ("chat",)))
        return QuestionJudge(exchange, Panel(exchange, "question", samples=samples))

    async def close(self) -> None:
        await self.models.close()
