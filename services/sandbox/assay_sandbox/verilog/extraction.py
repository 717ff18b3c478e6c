"""Which of a response's text is its design. Only one version is ever graded, so offering several gains nothing."""

import re

from assay_sandbox.blocks import code_blocks
from assay_sandbox.verilog import text

TAGS = ("verilog", "systemverilog", "system-verilog", "system_verilog", "sv", "v", "hdl", "rtl", "vhdl")
_MOST_BLOCKS = 64
_CODE_START = re.compile(
    r"^[ \t]*+(?:`(?:define|timescale|ifn?def|include|default_nettype)\b|(?:package|interface|primitive) ++\w++ *+[;(#]"
    r"|typedef\b|(?:localparam|parameter)\b[^\n=]*+=|import \w++::|function\b[^\n;]*+;)",
    re.MULTILINE,
)
_CODE_END = re.compile(r"\bendmodule\b(?:[ \t]*+:[ \t]*+\w+)?|`endif\b")
_SHARED = re.compile(r"^[ \t]*+(?:`define|package|interface|primitive)[ \t]++(\w+)", re.MULTILINE)
_EMPTY_BODY = re.compile(r"[\s.]*+endmodule")
_OPENING = re.compile(r"\bmodule\s++[A-Za-z_][\w$]*+\s*+(?:[(#;]|import\b)")


def find_design(response: str, top: str, prompt: str) -> str | None:
    """The last block that defines `top`, with the latest definition of whatever else it needs."""
    found = code_blocks(response, TAGS)
    if not any("endmodule" in block for block in found):
        found = code_blocks(response, ()) or found
    blocks = [text.without_comments(block) for block in found[-_MOST_BLOCKS:]]
    if blocks and "```" not in response and "~~~" not in response:
        blocks = [_without_prose(blocks[0])]
    defined = [{each.name for each in text.modules(block)} for block in blocks]
    latest_first = range(len(blocks) - 1, -1, -1)
    main = min((at for at in latest_first if top in defined[at]), key=lambda at: _is_outline(blocks[at]), default=None)
    if main is None:
        return _incomplete(blocks, top, prompt)
    chosen, have, used = {main: blocks[main]}, defined[main] | _shared_names(blocks[main]), text.words(blocks[main])
    offers = [names | _shared_names(block) for names, block in zip(defined, blocks, strict=True)]
    while (at := next((at for at in latest_first if offers[at] & used - have), None)) is not None:
        superseded = [(each.start, each.end, "") for each in text.modules(blocks[at]) if each.name in have]
        chosen[at] = text.edited(blocks[at], superseded)
        have |= offers[at]
        used |= text.words(chosen[at])
    return "\n".join(chosen[at] for at in sorted(chosen, key=lambda at: (not _shared_names(blocks[at]), at != main)))


def _is_outline(block: str) -> bool:
    """Whether it only repeats a module's header."""
    return all(_EMPTY_BODY.fullmatch(block[each.start : each.end].partition(";")[2]) for each in text.modules(block))


def _shared_names(block: str) -> set[str]:
    return set(_SHARED.findall(block))


def _without_prose(block: str) -> str:
    if not (found := list(text.modules(block))):
        ends = list(_CODE_END.finditer(block))
        return block[: ends[-1].end()] if ends else block
    start = _CODE_START.search(block, 0, found[0].start)
    parts: list[str] = []
    done = start.start() if start else found[0].start
    latest = {each.name: each for each in found}
    for each in found:
        between = block[done : each.start]
        is_code = _CODE_START.search(between) or re.search(r"`(?:else|elsif|endif)\b", between)
        parts += [between if is_code else "\n" * bool(parts)]
        parts += [block[each.start : each.end] if latest[each.name] is each or "`if" in block else ""]
        done = each.end
    return "".join(parts) + "\n`endif" * block.count("`endif", done)


def _incomplete(blocks: list[str], top: str, prompt: str) -> str | None:
    """A body that continues the header in the prompt, or else whatever will best explain the failure."""
    for block in reversed(blocks):
        opening, end = _OPENING.search(block), block.find("endmodule")
        if end >= 0 and not (opening and opening.start() < end) and (header := _header_in(prompt, top)):
            return f"{header}\n{block}"
    return next((block for block in reversed(blocks) if _OPENING.search(block)), None)


def _header_in(prompt: str, top: str) -> str | None:
    openings = list(re.finditer(rf"\bmodule\s++{re.escape(top)}\s*+[(#;]", prompt))
    header, semicolon, _ = text.without_comments(prompt[openings[-1].start() :] if openings else "").partition(";")
    return header + semicolon if semicolon else None
