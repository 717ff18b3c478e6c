"""What the graders that ask models share. They wait rather than compute, so they are coroutines."""

import asyncio
import json
from collections.abc import Awaitable, Iterable
from typing import Annotated, Any, ClassVar, Generic, TypeVar

import msgspec
from msgspec import Meta

from assay._visible import Context, visible_text
from assay.grading import Grade, Grader, InvalidTaskError, Options, ReferenceT, Settings
from assay.grading.services import ModelKind
from assay_rm.judging.guards import emptiness
from assay_rm.models import Models, UnfitError
from assay_rm.models.model import Tokens

SHORTEST_RESPONSE = "0"
_T = TypeVar("_T")


class ModelOptions(Options, frozen=True, kw_only=True):
    model: Annotated[
        str | None, Meta(description="A name from the operator's `models`. By default, the first that fits.")
    ] = None


ModelOptionsT = TypeVar("ModelOptionsT", bound=ModelOptions)


class ModelGrader(Grader[ReferenceT, ModelOptionsT], Generic[ReferenceT, ModelOptionsT]):
    """A subclass implements `assess`, and lets UnfitError and OutageError pass."""

    kinds: ClassVar[tuple[ModelKind, ...]] = ("chat",)

    def __init__(
        self,
        reference: ReferenceT,
        options: ModelOptionsT,
        prompt: str,
        settings: Settings,
        context: Context,
        models: Models,
    ) -> None:
        self.told = context
        self.reference_text = _as_text(reference)
        super().__init__(reference, options, prompt, settings)
        self.model = models.find(options.model, self.kinds)

    async def assess(self, response: str) -> Grade:
        raise NotImplementedError

    async def run(self, response: str) -> Grade:
        if isinstance(text := self.answer_in(response), Grade):
            return text
        try:
            return await self.assess(text)
        except UnfitError as error:
            await self.check_task_fits()
            return Grade.rejected(error.verdict, f"The response {error.problem} the model {self.model.name!r}.")

    def answer_in(self, response: str) -> str | Grade:
        """What a model is shown of a response; or its grade, if no model need be asked."""
        text = visible_text(response, self.prompt, self.options)
        if isinstance(text, str) and (why := emptiness(text, self.prompt, self.reference)):
            return Grade.rejected("no_answer", why)
        return text.strip() if isinstance(text, str) else text

    async def check_task_fits(self) -> None:
        try:
            await self.try_shortest()
        except UnfitError as error:
            raise InvalidTaskError(
                f"With no response at all, the task {error.problem} the model {self.model.name!r}."
            ) from None

    async def try_shortest(self) -> None:
        await self.assess(SHORTEST_RESPONSE)

    def conversation(self, response: str) -> list[dict[str, str]]:
        """The exchange as a reward model expects it."""
        messages = self.told.messages or (("user", self.prompt),)
        return [{"role": role, "content": text} for role, text in (*messages, ("assistant", response))]


async def together(work: Iterable[Awaitable[_T]]) -> list[_T]:
    """The first failure ends the rest."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def usage(model: str, spent: Iterable[Tokens]) -> dict[str, Any]:
    """What every result's `details` say of its cost."""
    prompt, completion = map(sum, zip(Tokens(), *spent, strict=True))
    return {"model": model, "tokens": {"prompt": prompt, "completion": completion}}


def _as_text(reference: Any) -> str:
    if reference is None or isinstance(reference, str):
        return reference or ""
    return json.dumps(msgspec.to_builtins(reference), ensure_ascii=False)
