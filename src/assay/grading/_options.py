"""The options that every grader has."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from assay._conversation import THINK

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
    thinking_tags: Annotated[
        tuple[_Tag, _Tag],
        Meta(description="The opening and the closing tag."),
    ] = THINK
    family: Annotated[
        _Tag,
        Meta(description="The model family whose marks the responses use. `auto` tells it from the text."),
    ] = "auto"
