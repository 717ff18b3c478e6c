"""The interface that every grader implements. Internal: it may change between releases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar, get_args, get_origin

from msgspec import Meta, Struct

from assay._contract import Verdict
from assay._settings import Settings

_Tag = Annotated[str, Meta(min_length=1, max_length=100)]


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The options of every grader. A grader with more of its own subclasses this."""

    extract: Annotated[
        Literal["auto", "none"],
        Meta(description="`auto` finds the final answer or program; `none` takes the response as it is."),
    ] = "auto"
    thinking: Annotated[
        Literal["auto", "required", "none"],
        Meta(description="`auto` grades what follows the thinking; `required` demands some; `none` ignores tags."),
    ] = "auto"
    thinking_tags: Annotated[tuple[_Tag, _Tag], Meta(description="The opening and the closing tag.")] = (
        "<think>",
        "</think>",
    )


@dataclass(slots=True)
class Grade:
    """What a grader says of one response."""

    verdict: Verdict
    reward: float
    correct: bool | None
    feedback: str
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def accepted(cls, feedback: str, **details: Any) -> Self:
        return cls("accepted", 1.0, True, feedback, details)

    @classmethod
    def rejected(cls, verdict: Verdict, feedback: str, **details: Any) -> Self:
        return cls(verdict, 0.0, False, feedback, details)


class Context(NamedTuple):
    """What only graders that ask models are told of a task."""

    messages: tuple[tuple[str, str], ...] = ()
    """The role and text of each, if the prompt was chat messages."""
    group: tuple[str, ...] = ()
    """All of the task's responses, for a grader that compares them."""


def keep_alive() -> None:
    """Restart the engine's clock for this response: the grader is waiting on something that has its own limits."""
    heartbeat[0] += 1


heartbeat: "list[float] | memoryview[float]" = [0.0]
"""A worker points this at memory that its supervisor watches."""

ReferenceT = TypeVar("ReferenceT")
OptionsT = TypeVar("OptionsT", bound=Options)


class Grader(Generic[ReferenceT, OptionsT]):
    """Grades the responses to one task, in a worker process that is killed if it hangs.

    The type arguments say what `reference` and `options` must look like, and are checked before an instance is
    built. Responses arrive with their thinking removed. Raise `InvalidTaskError` when the task is at fault and
    `OutageError` when we are. The first line of the docstring is what `assay graders` shows.
    """

    version: ClassVar[str]
    """Changes whenever some response's grade may change."""
    example: ClassVar[dict[str, Any]] = {}
    """A task, less its `grader`, whose response is accepted. The API docs show it and `assay doctor` runs it."""
    reference_type: ClassVar[Any]
    options_type: ClassVar[type[Options]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in cls.__dict__.get("__orig_bases__", ()):
            if issubclass(get_origin(base) or object, Grader):
                cls.reference_type, cls.options_type = get_args(base)

    def __init__(self, reference: ReferenceT, options: OptionsT, prompt: str, settings: Settings) -> None:
        self.reference = reference
        self.options = options
        self.prompt = prompt
        self.settings = settings
        self.prepare()

    def prepare(self) -> None:
        """Do the work that all of the task's responses share, such as parsing the reference."""

    def grade_group(self, responses: Sequence[str]) -> Iterator[Grade]:
        """Yield each grade as soon as it is known: that is how the engine tells which response hangs."""
        return map(self.grade, responses)

    def grade(self, response: str) -> Grade:
        raise NotImplementedError
