"""Finds the model that a task means."""

from assay.grading import InvalidTaskError, OutageError, Settings, shorten, suggestion
from assay.grading.services import ModelKind, ModelSettings
from assay_rm.models.cache import ReplyCache
from assay_rm.models.model import Model

DEFAULT_JUDGE = "judge"
NO_JUDGE = "Set ASSAY_JUDGE_URL and ASSAY_JUDGE_MODEL, or name one under `models` in the configuration."


def configured_models(settings: Settings) -> dict[str, ModelSettings]:
    judge = settings.models.get(DEFAULT_JUDGE)
    given = {"url": settings.judge_url, "model": settings.judge_model, "api_key": settings.judge_api_key}
    values = {name: getattr(judge, name) for name in ModelSettings.__struct_fields__} if judge else {}
    values |= {name: value for name, value in given.items() if value} | ({"local": None} if settings.judge_url else {})
    return settings.models | ({DEFAULT_JUDGE: ModelSettings(**values)} if judge or settings.judge_url else {})


class Models:
    """For one event loop. Nothing is started or connected until a model is asked."""

    def __init__(self, settings: Settings) -> None:
        cache = ReplyCache(settings.cache_mb)
        self.all = {name: Model(name, each, cache, settings) for name, each in configured_models(settings).items()}

    def find(self, name: str | None, kinds: tuple[ModelKind, ...]) -> Model:
        """With no name: of the first kind that has any, the default judge or the first in the configuration."""
        if name is None:
            fitting = [model for kind in kinds for model in self.all.values() if model.settings.kind == kind]
            if not fitting:
                remedy = NO_JUDGE if "chat" in kinds else "Name one under `models` in the configuration."
                raise OutageError(f"No {' or '.join(kinds)} model is configured. {remedy}")
            judge = self.all.get(DEFAULT_JUDGE)
            return judge if judge and judge.settings.kind == fitting[0].settings.kind else fitting[0]
        if name not in self.all:
            known = suggestion(name, self.all) if self.all else " None is configured."
            raise InvalidTaskError(f"There is no model {shorten(name)!r} here.{known}")
        if (kind := self.all[name].settings.kind) not in kinds:
            raise InvalidTaskError(f"{name!r} is a {kind} model, and this grader needs a {' or '.join(kinds)} model.")
        return self.all[name]

    async def close(self) -> None:
        for model in self.all.values():
            await model.close()
