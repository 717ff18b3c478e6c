"""Reads gpt-oss's Harmony format, with its special tokens or as it looks when they were dropped in decoding.

Each message has a header, which names its author, its channel and, for a call, the tool that it goes to.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from assay._conversation import ToolCall
from assay._responses.dialect import Dialect
from assay._responses.turns import Draft, read_turns

_START = re.compile(r"\s*+(?:<\|start\|>)?(?:assistant)?(?: ?to=[\w.-]++ ?)?<\|channel\|>")
_HEADER = re.compile(r"<\|(?:start|channel)\|>(?:(?!<\|(?:start|end)\|>).){0,300}?<\|message\|>")
_STRIPPED_HEADER = re.compile(
    r"assistant(?: to=(?P<early>[\w.-]{1,200}?))?(?P<channel>analysis|commentary|final)"
    r"(?:(?<!final) to=(?P<late>[\w.-]{1,200}?)(?: ?json(?=\s*+\{)| code| |(?=\{))|(?(early) ?(?:json|code)?))"
)
_STRIPPED_CALL = r"(?:analysis|commentary) to=\w| ?to=functions\.|assistant(?:analysis|commentary|final| to=)"
_STRIPPED_START = re.compile(rf"{_STRIPPED_CALL}|analysis|(?:commentary|final(?!ly))(?![ ,.:;])")
# No word of prose runs into a sentence like this. A name in a program does, and is then assigned to or looked into.
_RUN_IN = r"[0-9A-Z\"#$\\{<`]|[^\x00-\u03ff]|\*\*|\(\w\) "
_REST_OF_NAME = r"[A-Za-z0-9_]*+\s*+[-+*/:]?=|[A-Za-z][A-Za-z0-9_]*+[.(\[]\w"
_SURE_STRIPPED_START = re.compile(
    rf"{_STRIPPED_CALL}|(?:analysis|final)(?!{_REST_OF_NAME})(?:{_RUN_IN})"
    rf"|analysis(?!{_REST_OF_NAME})[^\W_]"
)
_CHANNEL = re.compile(r"<\|channel\|>\s*+(\w++)")
_RECIPIENT = re.compile(r"to=(?!assistant(?![\w.-]))([\w.-]++)")
_AUTHOR = re.compile(r"<\|start\|>(?!assistant)")
_INITIALS = frozenset("<acft \n")
_TO_ASSISTANT = " to="


class _Message(NamedTuple):
    start: int
    body_start: int
    channel: str
    recipient: str | None
    is_from_tool: bool


_OPEN_THINKING = _Message(0, 0, "analysis", None, is_from_tool=False)
"""A first message whose header is not in the text."""


def harmony_turns(text: str, dialect: Dialect) -> list[Draft] | None:
    """The turns of a text in this format; None if it is in another."""
    family = dialect.family
    if family is None and text[:1] not in _INITIALS:
        return None
    if (family and not family.channels) or dialect.has_own_tags:
        return None
    if dialect.opened:
        if not family or dialect.opened not in family.thinking:
            return None
        has_tokens = "<|message|>" in text
        headers = _headers(text) if has_tokens else _stripped_headers(text, 0)
        return _turns(text, [_OPEN_THINKING, *headers], dialect)
    if _START.match(text):
        return _turns(text, list(_headers(text)), dialect)
    if not _STRIPPED_START.match(text):
        return None
    if not (family or _SURE_STRIPPED_START.match(text) or _STRIPPED_HEADER.search(text)):
        return None
    # The prompt holds the first header's author.
    author = "" if text.startswith("assistant") else "assistant"
    if text.startswith("to="):
        author += " "
    return _turns(text, list(_stripped_headers(author + text, len(author))), dialect)


def _headers(text: str) -> Iterator[_Message]:
    for position, header in enumerate(_HEADER.finditer(text)):
        is_first = position == 0 and _START.match(text)
        start = 0 if is_first else header.start()  # the prompt holds the first header's beginning
        fields = text[start : header.end()]
        channels = _CHANNEL.findall(fields)
        recipient = _RECIPIENT.search(fields)
        is_from_tool = bool(_AUTHOR.match(fields))
        yield _Message(start, header.end(), channels[-1] if channels else "", recipient and recipient[1], is_from_tool)


def _stripped_headers(text: str, added: int) -> Iterator[_Message]:
    """The headers of a text to which `added` characters were put in front, placed as if they had not been."""
    called = ""
    for header in _STRIPPED_HEADER.finditer(text):
        start = header.start()
        is_from_tool = text.endswith(called + _TO_ASSISTANT, 0, start)
        if is_from_tool:
            start -= len(called + _TO_ASSISTANT)
        recipient = header["early"] or header["late"]
        called = recipient or ""
        yield _Message(max(start - added, 0), header.end() - added, header["channel"], recipient, is_from_tool)


def _turns(text: str, messages: list[_Message], dialect: Dialect) -> list[Draft]:
    messages = list(_genuine(messages))
    builder = _Builder(text, dialect)
    ends = [message.start for message in messages[1:]] + [len(text)]
    for message, end in zip(messages, ends, strict=False):
        builder.add(message, end)
    drafts = builder.finish(was_cut_in_header=not messages)
    return drafts[:-1] + _with_other_marks(drafts[-1], dialect)


def _with_other_marks(last: Draft, dialect: Dialect) -> list[Draft]:
    """Read thinking tags and tools' results in the last turn's answer, so that a channel is no way around them."""
    has_tags = any(tag in last.text for tag in dialect.reading.thinking_tags)
    has_marks = has_tags or dialect.table.mark_finder.is_in(last.text)
    if last.role != "assistant" or last.is_cut_off or not has_marks:
        return [last]
    drafts = read_turns(last.text, replace(dialect, opened=None, has_thought=True))
    for draft in drafts:
        draft.place = last.place
    answer = next(draft for draft in reversed(drafts) if draft.role == "assistant")
    last.think_on(answer)
    last.text = answer.text
    last.text_with_calls = answer.text_with_calls
    last.tool_calls += answer.tool_calls
    last.broken_call = last.broken_call or answer.broken_call
    return [last if draft is answer else draft for draft in drafts]


def _genuine(messages: list[_Message]) -> Iterator[_Message]:
    """The headers that begin a message. The others are text of the message that they stand in."""
    was_called = False
    has_output = False
    for message in messages:
        is_final = message.channel == "final" and not message.is_from_tool
        if is_final and has_output and message is not messages[-1]:
            continue  # the final message ends a response, so a tool printed this one
        if message.is_from_tool and not was_called:
            continue
        yield message
        if is_final:
            return
        has_output = has_output or message.is_from_tool
        was_called = message.is_from_tool or message.recipient is not None


class _Builder:
    """Gathers messages into turns."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self._text = text
        self._dialect = dialect
        self._drafts: list[Draft] = []
        self._draft: Draft | None = None
        self._thoughts: list[str] = []
        self._sayings: list[str] = []
        self._has_thought = False

    def add(self, message: _Message, end: int) -> None:
        body = self._dialect.table.trimmed(self._text[message.body_start : end])
        if message.is_from_tool:
            self._end_turn()
            self._drafts.append(Draft("tool", body))
            return
        draft = self._draft = self._draft or Draft("assistant")
        draft.place = (draft.place[0] if draft.place else message.start, end)
        draft.is_cut_off = False
        if message.recipient and message.channel != "final":
            _add_call(draft, message.recipient, body)
        elif message.channel in ("final", "commentary"):
            self._sayings.append(body)
        else:
            self._thoughts.append(body)
            draft.is_cut_off = True

    def _end_turn(self) -> None:
        draft = self._draft
        if draft is None:
            return
        if self._dialect.reading.thinking == "none" and draft.place:
            draft.text = self._dialect.table.trimmed(self._text[slice(*draft.place)])
            draft.is_cut_off = False
        else:
            draft.text = "\n\n".join(self._sayings)
            draft.thinking = "\n\n".join(self._thoughts)
            has_thought = bool(self._thoughts if self._dialect.family else draft.thinking.strip())
            draft.has_family_thinking = has_thought and not draft.is_cut_off
            # A channel says what is the answer, so the thinking may be an earlier turn's.
            self._has_thought = self._has_thought or has_thought
            draft.has_thought = self._has_thought
        self._drafts.append(draft)
        self._draft = None
        self._thoughts = []
        self._sayings = []

    def finish(self, *, was_cut_in_header: bool) -> list[Draft]:
        if was_cut_in_header:
            self.add(_OPEN_THINKING, len(self._text))
        self._end_turn()
        if len(self._drafts) == 1:
            self._drafts[0].place = None
        return self._drafts


def _add_call(draft: Draft, recipient: str, body: str) -> None:
    """A function takes JSON. A built-in tool, such as `python`, may take any text, which becomes its `input`."""
    name = recipient.removeprefix("functions.")
    takes_json = name != recipient or body.lstrip().startswith("{")
    try:
        draft.tool_calls.append(ToolCall.of(name, body if takes_json else {"input": body}))
    except ValueError as error:
        draft.add_broken_call(name, body, error)
