"""Writes turns as OpenAI's chat messages, for a model or a script that expects those."""

from collections.abc import Iterable
from typing import Any

from assay._conversation import Image, Turn

__all__ = ["chat_messages", "image_part"]


def chat_messages(turns: Iterable[Turn]) -> list[dict[str, Any]]:
    """A message for each turn. Its `content` is text, unless the turn has images."""
    return list(map(_message, turns))


def image_part(image: Image) -> dict[str, Any]:
    """An image as a part of a message's `content`."""
    return {"type": "image_url", "image_url": {"url": image.url}} if image.url else {"type": image.kind}


def _message(turn: Turn) -> dict[str, Any]:
    message: dict[str, Any] = {"role": turn.role, "content": turn.text}
    if turn.images:
        message["content"] = [*map(image_part, turn.images), {"type": "text", "text": turn.text}]
    if turn.thinking:
        message["reasoning_content"] = turn.thinking
    if turn.tool_calls:
        message["tool_calls"] = [
            {
                "id": call.id or f"call_{number}",
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments_json},
            }
            for number, call in enumerate(turn.tool_calls)
        ]
    if turn.tool_call_id is not None:
        message["tool_call_id"] = turn.tool_call_id
    return message
