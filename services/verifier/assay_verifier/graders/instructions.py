"""The instructions grader. Its parts are in `assay_verifier.instructions`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta, Struct

from assay.grading import Grade, Grader, InvalidTaskError, Options, shorten, suggestion
from assay.grading.answers import without_echo
from assay.grading.references import structured
from assay_verifier.instructions.checks import CHECKS
from assay_verifier.instructions.language import known_languages

MAX_INSTRUCTIONS = 100
_Check = Callable[[str], str | None]


class Reference(Struct, forbid_unknown_fields=True):
    instruction_id_list: Annotated[list[str], Meta(min_length=1, max_length=MAX_INSTRUCTIONS)]
    kwargs: list[dict[str, Any] | None] | None = None


class InstructionsOptions(Options, frozen=True, kw_only=True):
    scoring: Annotated[
        Literal["all", "fraction"],
        Meta(description="`all` pays 1 or 0; `fraction` pays the share of instructions followed."),
    ] = "all"
    loose: Annotated[
        bool, Meta(description="Also pay an instruction that holds without asterisks, or the first or last line.")
    ] = False


class InstructionsGrader(Grader[Reference | str, InstructionsOptions]):
    """Checks IFEval's 25 types of verifiable instruction, strictly and loosely."""

    version = "2"
    cacheable = True
    example: ClassVar[dict[str, Any]] = {
        "prompt": "Describe rain in fewer than 10 words, without commas.",
        "reference": {
            "instruction_id_list": ["length_constraints:number_words", "punctuation:no_comma"],
            "kwargs": [{"relation": "less than", "num_words": 10}, {}],
        },
        "response": "Water falls softly from a grey sky.",
    }

    def prepare(self) -> None:
        reference = structured(self.reference, Reference)
        names = reference.instruction_id_list
        arguments = reference.kwargs or [None] * len(names)
        if len(arguments) != len(names):
            raise InvalidTaskError(f"There are {len(names)} instructions but {len(arguments)} `kwargs`.")
        self._checks = [_bound(name, given or {}) for name, given in zip(names, arguments, strict=True)]

    def grade(self, response: str) -> Grade:
        total = len(self._checks)
        if not any(map(str.isalnum, response)) or self._is_echo(response):
            nothing = [False] * total
            return Grade.rejected("no_answer", "The response has no words of its own.", strict=nothing, loose=nothing)
        problems = [check(response) for check in self._checks]
        strict = [problem is None for problem in problems]
        if all(strict):
            return Grade.accepted("The response follows every instruction.", strict=strict, loose=strict)
        variants = _variants(response)
        loose = [held or None in map(check, variants) for held, check in zip(strict, self._checks, strict=True)]
        followed = sum(loose if self.options.loose else strict)
        reward = followed / total if self.options.scoring == "fraction" else float(followed == total)
        feedback = f"The response {'. It '.join(filter(None, problems))}."
        return Grade(
            "partial" if reward else "wrong_answer", reward, False, feedback, {"strict": strict, "loose": loose}
        )

    def _is_echo(self, response: str) -> bool:
        return not any(map(str.isalnum, without_echo(response, self.prompt)))


def _variants(response: str) -> list[str]:
    """What IFEval's loose score also tries."""
    lines = response.split("\n")
    cut = ["\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1])]
    texts = [*cut, *(text.replace("*", "") for text in (response, *cut))]
    return [text for text in dict.fromkeys(texts) if text.strip() and text != response]


def _bound(name: str, given: dict[str, Any]) -> _Check:
    if name not in CHECKS:
        raise InvalidTaskError(f"There is no instruction {shorten(name)!r}.{suggestion(name, CHECKS)}")
    kinds = {key: kind for key, kind in CHECKS[name].__annotations__.items() if key not in ("text", "return")}
    # Tables fill every row's `kwargs` with every key, as nulls, and turn counts into floats.
    present = {key: value for key, value in given.items() if value is not None}
    if present.keys() != kinds.keys():
        raise InvalidTaskError(f"{name} takes the `kwargs` {sorted(kinds)}, not {shorten(str(sorted(present)))}.")
    for key, kind in kinds.items():
        try:
            present[key] = msgspec.convert(present[key], kind, strict=False)
        except msgspec.ValidationError as error:
            raise InvalidTaskError(f"Wrong `{key}` for {name}: {shorten(str(error))}.") from None
    if present.get("nth_paragraph", 0) > present.get("num_paragraphs", 0):
        raise InvalidTaskError("`nth_paragraph` is beyond `num_paragraphs`.")
    if (language := present.get("language")) and language not in (known := known_languages()):
        raise InvalidTaskError(f"The language {shorten(language)!r} cannot be detected.{suggestion(language, known)}")
    return partial(CHECKS[name], **present)
