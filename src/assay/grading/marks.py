"""The marks of chat templates, for a grader that talks to a model."""

import re
from functools import lru_cache

from assay._conversation import Prompt, Reading
from assay._responses import Reader
from assay._responses.table import Table, any_of, table_of
from assay._settings import Settings

__all__ = ["defused", "final_text"]

# The shapes of control tokens, also of families that the table lacks. Each match ends where the token is broken.
_CONTROL_TOKEN = (
    r"<(?=[|｜]|[a-z_]{1,20}\|>|/?(?:s|think|bos|eos|pad|sep|cls|(?:start|end)_of_\w{1,20}|extra_(?:id_)?\d{1,3})>|<SYS>)"
    r"|<(?=/?seed:|/｜|__(?:media|image)__>|image_soft_token>|escape>)|\](?=~!?b[\[\]])"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_CALLS|AVAILABLE_TOOLS|ARGS|IMG|SEP|CLS|PAD|gMASK)\]|e~\[)"
)
_TOKEN_IN_MARK = re.compile(r"<[^<>\s]++>|\[[^\[\]\s]++\]")


def defused(text: str, settings: Settings) -> str:
    """A text with a space put into every control token, so that quoting it cannot end a model's turn."""
    return _control_token(table_of(settings.families)).sub(r"\g<0> ", text)


def final_text(text: str, settings: Settings) -> str:
    """A model's reply without its thinking and end tokens. It is empty if the thinking was cut off."""
    return Reader(settings.families).read(text, Prompt(), Reading()).text


@lru_cache(maxsize=16)
def _control_token(table: Table) -> re.Pattern[str]:
    rests: dict[str, list[str]] = {}
    for mark in table.all_marks():
        for token in _TOKEN_IN_MARK.findall(mark) or [mark.strip()]:
            if not token[0].isalpha():
                rests.setdefault(token[0], []).append(token[1:])
    listed = [f"{re.escape(initial)}(?={any_of(rest)})" for initial, rest in rests.items()]
    return re.compile("|".join([_CONTROL_TOKEN, *listed]))
