"""Measures and changes the chat messages of a request, whose `content` is text or a list of parts."""

from collections.abc import Callable
from typing import Any, Literal

Route = Literal["chat", "classify", "pooling"]
Body = dict[str, Any]
_BLANK_PNG = "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAFElEQVR42mP8zwABTAyjjFEGyQwAzx8Bf7QK4E8AAAAASUVORK5CYII="
BLANK_IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{_BLANK_PNG}"}}
"""64 by 64 white pixels, which any model that sees should take."""


def characters(body: Body) -> int:
    """How much text a request holds."""
    size = 0
    for message in body["messages"]:
        size += sum(len(part.get("text", "")) for part in _parts(message))
        size += sum(len(call["function"]["arguments"]) for call in message.get("tool_calls", ()))
    return size


def images_in(body: Body) -> list[dict[str, Any]]:
    """The parts of a request that are images."""
    return [part for message in body["messages"] for part in _parts(message) if "text" not in part]


def reworded(body: Body, change: Callable[[str], str]) -> Body:
    """The request with each of its texts changed."""
    return body | {"messages": [reworded_message(message, change) for message in body["messages"]]}


def reworded_message(message: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """A message with its texts changed, those of its calls too. A change must leave JSON as JSON."""
    content = message["content"]
    if isinstance(content, str):
        changed = message | {"content": change(content)}
    else:
        parts = [part | {"text": change(part["text"])} if "text" in part else part for part in content]
        changed = message | {"content": parts}
    if "tool_calls" in message:
        changed["tool_calls"] = [
            call | {"function": {name: change(text) for name, text in call["function"].items()}}
            for call in message["tool_calls"]
        ]
    return changed


def greeting(body: Body, images: list[dict[str, Any]]) -> Body:
    """A request with the same parameters, these images and next to no text, to learn what the server takes."""
    content = [*images, {"type": "text", "text": "Hello."}] if images else "Hello."
    messages = [{"role": "user", "content": content}]
    if body["messages"][-1]["role"] != "user":
        messages.append({"role": "assistant", "content": "Hello."})
    return body | {"messages": messages}


def lengthened(body: Body, text: str) -> Body:
    """The request with more text at the end of its last message."""
    *earlier, last = body["messages"]
    content = last["content"]
    longer = content + text if isinstance(content, str) else [*content, {"type": "text", "text": text}]
    return body | {"messages": [*earlier, last | {"content": longer}]}


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message["content"]
    return [{"text": content}] if isinstance(content, str) else content
