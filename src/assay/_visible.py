"""The text that a grader sees of a response, and the context of those that ask models."""

from typing import NamedTuple

from assay._responses import Prompt, Reader, Reading
from assay.grading import Grade, Options


class Context(NamedTuple):
    messages: tuple[tuple[str, str], ...] = ()
    group: tuple[str, ...] = ()


def visible_text(response: str, prompt: str, options: Options) -> str | Grade:
    read = Reader({}).read(response, Prompt(prompt), Reading(options.thinking, options.thinking_tags))
    return Grade.rejected("no_answer", "The thinking was never closed.") if read.unfinished else read.text
