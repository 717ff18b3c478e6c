"""How a model family marks the parts of what it writes: an entry of the setting `families`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

LONGEST_MARK = 100
Mark = Annotated[str, Meta(max_length=LONGEST_MARK, pattern=r"\S")]
Pair = tuple[Mark, Mark]
Syntax = Literal["json", "python", "function", "functions", "invoke", "deepseek", "gemma", "glm", "kimi", "mistral"]


class CallMarks(Struct, frozen=True, forbid_unknown_fields=True):
    """One way of writing tool calls."""

    opening: Mark
    closing: Mark | None = None
    """None if the call runs to the next call, or to the end of the turn."""
    syntax: Syntax | Literal["text"] = "json"
    """A call in plain `text` counts beside any family's, but only where one of its entry's results directly follows."""

    def __post_init__(self) -> None:
        if self.syntax == "text" and self.closing is None:
            raise ValueError("a call in the syntax `text` needs a `closing`")


class Family(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A model family's marks. One that begins with a letter could be prose, so it never tells the family."""

    thinking: tuple[Pair, ...] = ()
    """What opens and what closes its thinking."""
    headers: tuple[Mark, ...] = ()
    """What begins an assistant's turn."""
    end_tokens: tuple[Mark, ...] = ()
    """What is removed from both ends of an answer."""
    calls: tuple[CallMarks, ...] = ()
    bare_calls: tuple[Syntax, ...] = ()
    """The syntaxes in which a whole answer, with no marks, may be calls."""
    results: tuple[Pair, ...] = ()
    """What opens and what closes a tool's output."""
    user_turns: tuple[Pair, ...] = ()
    """What begins a user's turn, and what begins the assistant's after it."""
    signatures: tuple[Mark, ...] = ()
    """What ends its thinking and begins its answer, for a family whose template opens the thinking."""
    channels: bool = False
    """Whether it writes gpt-oss's Harmony format, in which a header says what each message is."""
