"""Tells chat messages from other values, and parts a transcript into prompt and response.

Whose turn a message is, the parser of responses decides.
"""

from typing import Any

from assay._conversation import Reading
from assay._errors import InvalidTaskError
from assay._responses import Reader, read_prompt

Message = dict[str, Any]


def role_of(value: Any) -> Any:
    """The role of a chat message or an item of the Responses API. None for any other value."""
    if not isinstance(value, dict):
        return None
    if value.get("role"):
        return value["role"]
    try:
        return read_prompt([value]).turns[-1].role
    except InvalidTaskError:
        return None


def is_message(value: Any) -> bool:
    return role_of(value) is not None


def is_transcript(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_message, value))


def is_chat(value: Any) -> bool:
    """Whether a value can only be a transcript. Any objects with a `type` would pass for the Responses API's items."""
    return is_transcript(value) and (not value or any("role" in message for message in value))


def split_transcript(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """The prompt, and the response: the assistant's and the tools' turns since the last user message it answered."""
    start = end = len(messages)
    for position in reversed(range(len(messages))):
        role = role_of(messages[position])
        if role == "assistant":
            start = position
        elif role == "user" and not _is_tool_output(messages, position):
            if start < len(messages):
                break
            end = position  # nothing answers it
    return messages[:start], messages[start:end]


def _is_tool_output(messages: list[Message], position: int) -> bool:
    """Whether a user's message only hands back what a tool returned, as in Anthropic's API and some templates."""
    if position == 0:
        return False
    try:
        read = Reader({}).read(messages[position - 1 : position + 1], read_prompt(None), Reading())
    except InvalidTaskError:  # the engine says what is wrong with it
        return False
    return read.turns[-1].role == "tool"
