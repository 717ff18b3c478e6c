"""Tells chat messages and OpenAI's objects from other values, and parts a transcript into prompt and response."""

from typing import Any

Message = dict[str, Any]
_OPENAI_OBJECTS = ("chat.completion", "response")
_ROLES_OF_ITEMS = {
    "reasoning": "assistant",
    "function_call": "assistant",
    "custom_tool_call": "assistant",
    "function_call_output": "tool",
    "custom_tool_call_output": "tool",
}
"""The Responses API's items that name no role."""
_WHAT_A_REPLY_HOLDS = frozenset({"content", "tool_calls", "arguments", "summary"})


def role_of(value: Any) -> Any:
    """Whose turn a chat message or an item of the Responses API is. None for any other value."""
    if not isinstance(value, dict):
        return None
    return value.get("role") or _ROLES_OF_ITEMS.get(str(value.get("type")))


def is_message(value: Any) -> bool:
    return role_of(value) is not None


def is_chat(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_message, value))


def is_structured_response(value: Any) -> bool:
    """Whether a value is an assistant's messages or an OpenAI object, and not just some JSON that a model wrote."""
    if isinstance(value, list):
        return is_chat(value) and any(map(_is_reply, value))
    if not isinstance(value, dict):
        return False
    match value:
        case {"object": kind} if kind in _OPENAI_OBJECTS:
            return "choices" in value or "output" in value
        case {"choices": [{"message": message}, *_]}:
            return _is_reply(message)
    return _is_reply(value)


def _is_reply(value: Any) -> bool:
    return role_of(value) == "assistant" and not _WHAT_A_REPLY_HOLDS.isdisjoint(value)


def split_transcript(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """The prompt, and the response: the assistant's and the tools' turns since the last user message it answered."""
    start = end = len(messages)
    for position in reversed(range(len(messages))):
        role = role_of(messages[position])
        if role == "assistant":
            start = position
        elif role == "user" and start < len(messages):
            break
        elif role == "user":  # nothing answers it
            end = position
    return messages[:start], messages[start:end]
