"""The fenced blocks of a response, found in linear time."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

_OPENING = re.compile(r"(`{3,}|~{3,})[ \t]*([\w+#.-]*)[^`]*")
_WRAPPER = re.compile(r"</?(?:answer|code|solution)>|\[/?(?:PYTHON|BEGIN|DONE)\]")


class _Block(NamedTuple):
    tag: str
    code: str
    closed: bool


def code_blocks(response: str, tags: Collection[str]) -> list[str]:
    """Those marked with one of the tags or, failing that, unmarked. A response with no fence is one block.

    A block that was cut off counts only if there is no whole one.
    """
    if continued := _continued(response):
        return [continued]
    if not (blocks := list(_blocks(response))):
        return [code] if (code := _unwrapped(response)).strip() else []
    for closed in (True, False):
        for wanted in (tags, ("", "code")):
            if found := [
                each.code for each in blocks if each.tag in wanted and each.closed == closed and each.code.strip()
            ]:
                return found
    return []


def _continued(response: str) -> str | None:
    """The rest of a block that the prompt opened: the only fence closes it, and no sentence leads up to that."""
    code, fence, after = response.partition("\n```")
    closes = fence and not after.partition("\n")[0].strip() and "```" not in code + after
    return f"{code}\n" if closes and code.strip() and not code.rstrip().endswith((":", ".", "**")) else None


def _unwrapped(response: str) -> str:
    marks = list(_WRAPPER.finditer(response))
    opened = [mark for mark in marks if not _closes(mark) and not response[mark.start() - 1 : mark.start()].strip()]
    if not opened:
        return response
    start = opened[-1].end()
    return response[
        start : next((mark.start() for mark in reversed(marks) if _closes(mark) and mark.start() >= start), None)
    ]


def _closes(mark: re.Match[str]) -> bool:
    return "/" in mark[0] or mark[0] == "[DONE]"


def _blocks(response: str) -> Iterator[_Block]:
    fence, tag, indent = "", "", 0
    body: list[str] = []
    for line in response.replace("\r\n", "\n").split("\n"):
        stripped = line.strip()
        if not fence:
            at = 0 if stripped.startswith("~~~") else stripped.find("```")
            # After prose, only a fence that ends its line opens a block.
            if (
                at >= 0
                and (opening := _OPENING.fullmatch(stripped, at))
                and (at == 0 or opening.end(2) == len(stripped))
            ):
                fence, tag, body = opening[1], opening[2].lower(), []
                indent = len(line) - len(line.lstrip()) if at == 0 else 0
        elif not body and (opening := _OPENING.fullmatch(stripped)) and opening[2].lower() == tag != "":
            continue  # the opening fence, twice
        elif _is_closing(line, stripped, fence, indent):
            yield _Block(tag, _joined(body, indent), closed=True)
            fence = ""
        elif (
            stripped.endswith(fence)
            and stripped.count(fence) == 1
            and stripped[: -len(fence)].endswith((")", "}", ";"))
        ):
            yield _Block(tag, _joined([*body, line.rstrip().removesuffix(fence)], indent), closed=True)
            fence = ""
        else:
            body.append(line)
    if fence and any(map(str.strip, body)):
        yield _Block(tag, _joined(body, indent), closed=False)


def _is_closing(line: str, stripped: str, fence: str, indent: int) -> bool:
    """One that is indented further is part of the program: an example in a docstring."""
    rest = stripped.lstrip(fence[0])
    alone = not rest or rest.startswith(("<", " ", "."))
    return stripped.startswith(fence) and alone and len(line) - len(line.lstrip()) < indent + 4


def _joined(lines: list[str], indent: int) -> str:
    margin = " " * indent
    indented = all(line.startswith(margin) for line in lines if line.strip())
    return "".join(f"{line.removeprefix(margin) if indented else line}\n" for line in lines)
