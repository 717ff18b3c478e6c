from typing import Annotated

from msgspec import Meta

from assay._errors import InvalidTaskError
from assay._grader import Grade, Grader, Options


class AnagramOptions(Options, frozen=True, kw_only=True):
    allow_same: Annotated[bool, Meta(description="Whether the reference itself counts.")] = False


class AnagramGrader(Grader[str, AnagramOptions]):
    """Checks that the response rearranges the reference's letters."""

    version = "1"
    example = {"reference": "listen", "response": "silent"}

    def prepare(self) -> None:  # once for all of a task's responses
        if not self.reference.isalpha():
            raise InvalidTaskError("The reference must be one word.")
        self.letters = sorted(self.reference)

    def grade(self, response: str) -> Grade:
        word = response.strip()
        if sorted(word) == self.letters and (self.options.allow_same or word != self.reference):
            return Grade.accepted(f"`{word}` is an anagram.")
        return Grade.rejected("wrong_answer", "The response is not another word of the same letters.")
