"""From what a trainer sends to the text that a grader sees."""

import re
from collections.abc import Mapping
from typing import Any

from assay import _json
from assay._errors import InvalidTaskError
from assay._text import type_name

_RESPONSE_FIELDS = {"text", "tokens", "truncated"}
# ChatML and Llama 3, DeepSeek (full-width bars), Llama 2 and Mistral, Gemma.
_TEMPLATE_TOKEN = re.compile(r"<\|[a-z_0-9]{1,40}\|>|<｜[^｜<>]{1,40}｜>|</s>|<(?:end_of_turn|eos|pad)>")
_LONGEST_TOKEN = 44
_TURN_HEADER = re.compile(r"(?:<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>)(?:assistant|model)")


def response_text(response: Any) -> str:
    """The text of a response in any of its three forms."""
    if isinstance(response, str):
        return response
    if isinstance(response, Mapping):
        return _annotated_text(response) if "role" not in response else response_text([response])
    if isinstance(response, list | tuple):
        messages = _messages(response, "response")
        return next((text for role, text in reversed(messages) if role == "assistant"), "")
    raise InvalidTaskError(
        f'A response must be text, a list of chat messages or {{"text": ...}}, not {type_name(response)}.'
    )


def tool_call_text(response: Any) -> str:
    """The last assistant message's `tool_calls`, written as a model writes them in its text."""
    messages = response if isinstance(response, list | tuple) else [response]
    own = (each for each in reversed(messages) if isinstance(each, Mapping) and each.get("role") == "assistant")
    calls = next(own, {}).get("tool_calls")
    try:
        written = [_json.dumps(call).decode() for call in calls] if isinstance(calls, list | tuple) else []
    except ValueError as error:
        raise InvalidTaskError(f"A message's `tool_calls` cannot be written as JSON: {error}.") from None
    # Escaped, so that an argument cannot end the call or the thinking.
    return "".join("\n<tool_call>" + call.replace("<", "\\u003c") + "</tool_call>" for call in written)


def prompt_text(prompt: Any) -> str:
    """A prompt as one text, with a blank line between chat messages."""
    if prompt is None or isinstance(prompt, str):
        return prompt or ""
    if isinstance(prompt, list | tuple):
        return "\n\n".join(text for _, text in _messages(prompt, "prompt"))
    raise InvalidTaskError(f"`prompt` must be text or a list of chat messages, not {type_name(prompt)}.")


def prompt_messages(prompt: Any) -> tuple[tuple[str, str], ...]:
    """The role and text of each message; nothing for a prompt that is plain text."""
    return tuple(_messages(prompt, "prompt")) if isinstance(prompt, list | tuple) else ()


def _without_template_tokens(text: str) -> str:
    """Only the ends are cleaned: a program may hold such a token in a string."""
    if "<" not in text:
        return text
    start = header.end() if (header := _TURN_HEADER.match(text)) else 0
    while token := _TEMPLATE_TOKEN.match(text, start):
        start = token.end()
    end = probe = len(text.rstrip())
    stripped = False
    while (opening := text.rfind("<", max(start, probe - _LONGEST_TOKEN), probe)) >= 0:
        if not _TEMPLATE_TOKEN.fullmatch(text, opening, probe):
            break
        end = probe = opening
        stripped = True
        while probe > start and text[probe - 1].isspace():
            probe -= 1
    return text[start:end] if stripped else text[start:]


def _annotated_text(response: Mapping[str, Any]) -> str:
    if unknown := response.keys() - _RESPONSE_FIELDS:
        raise InvalidTaskError(f"A response has the fields text, tokens and truncated, not {min(map(repr, unknown))}.")
    text, tokens, truncated = response.get("text"), response.get("tokens"), response.get("truncated")
    if not isinstance(text, str):
        raise InvalidTaskError(f"A response's `text` must be text, not {type_name(text)}.")
    if tokens is not None and (isinstance(tokens, bool) or not hasattr(tokens, "__index__") or tokens < 0):
        raise InvalidTaskError("A response's `tokens` must be a count: a whole number, 0 or more.")
    if truncated not in (None, True, False):
        raise InvalidTaskError("A response's `truncated` must be true or false.")
    return text


def _messages(messages: list[Any] | tuple[Any, ...], field: str) -> list[tuple[str, str]]:
    if not all(isinstance(message, Mapping) and isinstance(message.get("role"), str) for message in messages):
        hint = " A group goes in `responses`." if field == "response" else ""
        raise InvalidTaskError(f"A list in `{field}` must hold chat messages, each with `role` and `content`.{hint}")
    return [(message["role"], _content_text(message.get("content"))) for message in messages]


def _content_text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list | tuple) and all(isinstance(part, Mapping) for part in content):
        # Images, tool calls and reasoning parts are not what the model said.
        spoken = (part.get("text") for part in content if part.get("type", "text") in ("text", "output_text"))
        return "".join(text for text in spoken if isinstance(text, str))
    raise InvalidTaskError(f"A message's `content` must be text or a list of parts, not {type_name(content)}.")
