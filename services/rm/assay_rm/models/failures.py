"""The ways in which asking a model fails. Each calls for a different next step."""

from assay.grading import Verdict


class UnfitError(Exception):
    """The model will not take this input. The grader finds out whether the task or the response is the cause."""

    verdict: Verdict
    problem: str


class TooLongError(UnfitError):
    verdict, problem = "output_limit", "is too long for"


class FilteredError(UnfitError):
    verdict, problem = "forbidden", "is stopped by the content filter of"


class RefusedImageError(FilteredError):
    problem = "holds an image that is refused by"


class UnreadableError(Exception):
    """The model replied, but not with what was asked. Another sample may do."""


class CutShortError(UnreadableError):
    """The reply stopped below its budget: either the context is full, or the server has a cap of its own."""

    def __init__(self, tokens: int) -> None:
        super().__init__(f"its server cut it off after {tokens} tokens, before its verdict")
        self.tokens = tokens


class RefusedError(Exception):
    """The same request would fail again."""


class PassingError(Exception):
    """The same request may work later."""

    def __init__(self, problem: str, wait_s: float = 0.0) -> None:
        super().__init__(problem)
        self.wait_s = wait_s


class HungError(PassingError):
    """No reply in time."""


class ThrottledError(PassingError):
    """The server is well, and has no room."""
