from assay.grading import Grade, Grader, InvalidTaskError, Options


class AnagramOptions(Options):
    allow_same: bool = False


class Anagram(Grader[str, AnagramOptions]):
    """Checks that the response rearranges the reference's letters."""

    version = "1"
    cacheable = True

    def prepare(self) -> None:  # once for all of a task's responses
        if not self.reference.isalpha():
            raise InvalidTaskError("The reference must be one word.")
        self.letters = sorted(self.reference)

    def grade(self, response: str) -> Grade:
        word = response.strip()
        if sorted(word) == self.letters and (self.options.allow_same or word != self.reference):
            return Grade.accepted(f"`{word}` is an anagram.")
        return Grade.rejected("wrong_answer", "The response is not another word of the same letters.")
