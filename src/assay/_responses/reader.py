"""From what a trainer sends to a `Prompt` and a `Response`."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from assay import _reading
from assay._responses.parts import Prompt, Response, Turn


class Reading(Struct, frozen=True):
    """The options that say how a task's responses are read."""

    thinking: Literal["auto", "required", "none"] = "auto"
    thinking_tags: tuple[str, str] = ("<think>", "</think>")
    family: str = "auto"


def read_prompt(sent: Any) -> Prompt:
    """Read text, chat messages or nothing. Raises InvalidTaskError."""
    return Prompt(_reading.prompt_text(sent), tuple(Turn(*pair) for pair in _reading.prompt_messages(sent)))


class Reader:
    """Reads responses, by the model families that we know and the operator's own."""

    def __init__(self, families: Mapping[str, Any]) -> None:
        self._families = families

    def read(self, sent: Any, prompt: Prompt, reading: Reading) -> Response:
        """Read a response in any of its forms, in time linear in its length. Raises InvalidTaskError."""
        written = text = str(_reading.response_text(sent))
        annotated = sent if isinstance(sent, Mapping) else {}
        tokens = None if annotated.get("tokens") is None else int(annotated["tokens"])
        truncated = bool(annotated.get("truncated"))
        thinking = ""
        if reading.thinking != "none":
            opening, closing = reading.thinking_tags
            thinking, closed, text = text.rpartition(closing)
            if opening in text or (not closed and prompt.text.rstrip().endswith(opening)):
                return Response(written=written, unfinished="thinking_cut_off", tokens=tokens, truncated=truncated)
            if not closed and reading.thinking == "required":
                return Response(written=written, unfinished="thinking_missing", tokens=tokens, truncated=truncated)
            thinking = thinking.removeprefix(opening)
        text = _reading._without_template_tokens(text)
        return Response(
            text + _reading.tool_call_text(sent),
            thinking,
            written=_reading._without_template_tokens(written),
            turns=(Turn("assistant", text, thinking),),
            tokens=tokens,
            truncated=truncated,
        )
