"""The ways in which asking a model fails. Each calls for a different next step."""


class TooLongError(Exception):
    """The input does not fit the model. The grader finds out whether the task or the response is the cause."""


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


class HungError(PassingError):
    """No reply in time."""


class ThrottledError(PassingError):
    def __init__(self, wait_s: float) -> None:
        super().__init__("it answered 429, too many requests")
        self.wait_s = wait_s
