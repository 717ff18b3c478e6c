"""Breaks the control tokens in what a policy wrote, before a model is shown it."""

import re

from msgspec.structs import replace

from assay.grading import Settings, Turn

# A server turns these into real control tokens, with which a response could end the user's turn and take the judge's.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜]|[a-z_]{1,20}\|>|/?(?:s|think|bos|eos|pad|sep|cls|(?:start|end)_of_\w{1,20}|extra_(?:id_)?\d{1,3})>|<SYS>)"
    r"|<(?=/?seed:|__(?:media|image)__>|image_soft_token>)|\](?=~!?b[\[\]])"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_CALLS|IMG|SEP|CLS|PAD|gMASK)\]|e~\[)"
)


def defused(text: str, settings: Settings) -> str:
    return _CONTROL_TOKEN.sub(r"\g<0> ", text)


def defused_turn(turn: Turn, settings: Settings) -> Turn:
    """A turn with no control token in its text or its calls."""
    calls = tuple(
        replace(
            call,
            name=defused(call.name, settings),
            arguments_json=defused(call.arguments_json, settings),
            id=call.id and defused(call.id, settings),
        )
        for call in turn.tool_calls
    )
    return replace(turn, text=defused(turn.text, settings), tool_calls=calls)
