"""Copies of a program or a design with one small bug each. They are made as text, so one way serves every language."""

import random
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from assay._text import shorten

MAX_SITES = 20_000


class Mutant(NamedTuple):
    start: int
    end: int
    new: str
    family: str

    def of(self, source: str) -> str:
        return source[: self.start] + self.new + source[self.end :]

    def describe(self, source: str) -> str:
        begin = source.rfind("\n", 0, self.start) + 1
        end = len(source) if (found := source.find("\n", self.end)) < 0 else found
        lines = (source[begin:end], source[begin : self.start] + self.new + source[self.end : end])
        was, now = (shorten(" ".join(line.split()), 120) for line in lines)
        fence = source.rfind("```", 0, begin)  # lines count from the start of the code
        number = source.count("\n", max(0, fence), begin) + (fence < 0)
        return f"line {number}, `{was}` made `{now}`"


class _Rule(NamedTuple):
    family: str
    pattern: str
    swaps: dict[str, str] | str
    """What each match becomes. In a single text, {} stands for the match."""


def _swapping(family: str, pairs: str, before: str = "", after: str = "") -> _Rule:
    swaps = dict(pair.split(":") for pair in pairs.split())
    choices = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return _Rule(family, f"{before}(?P<site>{choices}){after}", swaps)


def _operators(family: str, pairs: str) -> _Rule:
    """Between two operands, and no part of a longer operator."""
    return _swapping(family, pairs, r"(?<=[\w)\]}'\"])[ \t]*+", r"(?![-+*/<>=&|^])")


def _words(family: str, pairs: str, after: str = r"\b") -> _Rule:
    return _swapping(family, pairs, r"\b", after)


SUBTLE = frozenset({"boundary", "constant", "branch", "assignment"})
"""These often change nothing, so they are made only where a survivor can be shown to behave differently."""
_ARITHMETIC = _operators("arithmetic", "+:- -:+ *:+ /:* %:/ +=:-= -=:+= *=:+= <<:>> >>:<< &:| |:& ^:|")
_EQUALITY = _operators("comparison", "==:!= !=:== ===:!== !==:===")
_ORDER = (_operators("comparison", "<:>= >:<= <=:> >=:<"), _operators("boundary", "<:<= >:>= <=:< >=:>"))
_LOGIC = _operators("logic", "&&:|| ||:&&")
_CONSTANTS = _Rule("constant", r"(?<![\w.'#])(?P<site>0|[1-9]\d{0,8})(?![\w.'])", "")
_EXTREMES = _words("call", "min:max max:min", r"(?=\()")
_PYTHON = (
    _operators("arithmetic", "+:- -:+ *:+ /:* //:* %:// **:* +=:-= -=:+= *=:+= <<:>> >>:<< &:| |:& ^:|"),
    *(_EQUALITY, *_ORDER, _CONSTANTS, _EXTREMES),
    _words("logic", "and:or or:and True:False False:True not: break:continue continue:break"),
    _words("call", "abs: sorted:list reversed:list any:all all:any sum:len", r"(?=\()"),
    _Rule("call", r"(?P<site>\.(?:lower|upper|strip)\(\)|\[::-1\])", ""),
    _Rule("branch", r"(?m)^[ \t]*+(?:el)?if (?P<site>[^\n:]++)(?=:)", "False"),
    _Rule("condition", r"(?m)^[ \t]*+(?:el)?if (?P<site>[^\n:]++)(?=:)", "True"),
    _Rule("sign", r"(?:\breturn|=) *+(?P<site>-)(?=[A-Za-z(])", ""),
)
_C_LIKE = (
    *(_ARITHMETIC, _EQUALITY, *_ORDER, _LOGIC, _CONSTANTS, _EXTREMES),
    _words("logic", "true:false false:true"),
    _Rule("logic", r"(?P<site>!)(?=[A-Za-z(])(?<![\w]!)", ""),
)
_VERILOG = (
    *(_ARITHMETIC, _EQUALITY, _LOGIC, _CONSTANTS),
    _operators("comparison", "<:>= >:<= >=:<"),
    _operators("boundary", "<:<= >:>= >=:>"),
    _Rule("logic", r"(?P<site>[!~])(?=\s*+[A-Za-z(])", ""),
    _swapping("bit", "0:1 1:0", r"'[sS]?[bBhHdD][\da-fA-F_]*?", r"\b"),
    _Rule("branch", r"\bif\s*+\((?P<site>(?:[^()]|\([^()]*+\))++)\)", "1'b0"),
    _Rule("condition", r"\bif\s*+\((?P<site>(?:[^()]|\([^()]*+\))++)\)", "1'b1"),
    _Rule(
        "inversion",
        r"(?m)(?:^[ \t]*+|\bassign\s++)[\w{][\w\[\]:,{} ]{0,80}+<?=(?!=) *+(?P<site>[^;]{1,200}+);",
        "~({})",
    ),
    _Rule(
        "assignment", r"(?m)(?:^[ \t]*+|\bassign\s++)[\w{][\w\[\]:,{} ]{0,80}+<?=(?!=) *+(?P<site>[^;]{1,200}+);", "0"
    ),
)

_STRINGS = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_C_COMMENTS = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_LEFT_ALONE = {
    "python": rf"""#[^\n]*+|\"\"\"(?s:.*?)(?:\"\"\"|\Z)|'''(?s:.*?)(?:'''|\Z)|{_STRINGS}"""
    r"|^[ \t]*+(?:import|from|assert|if __name__)\b[^\n]*+|\bdef [^\n]*:(?=[ \t\r]*+$)|\bsetrecursionlimit\([^\n]*+",
    # Widths, delays and values at power-up are no logic.
    "verilog": rf'{_C_COMMENTS}|"[^"\n]*+"|^[ \t]*+`[^\n]*+|#\s*+\d++|@\s*+\([^()]*+\)'
    r"|\binitial\b(?:\s++begin\b(?s:.*?)(?:\bend\b|\Z)|[^;]*+)|^[ \t]*+reg\b[^;\n]*+"
    r"|\b(?:input|output|inout|reg|wire|logic)\b(?:\s++\w++)*+\s*+\[[^\]]*+\]",
    "": rf"{_C_COMMENTS}|{_STRINGS}|^[ \t]*+(?:#|import\b|using\b|use\b|typedef\b|template\b|assert\b)[^\n]*+"
    r"|\b(?:sync_with_stdio|cin|cout|cerr|scanf)\b[^;]*+|(?<=\w)<[\w:, <>\[\]]{1,80}>",
}
_FENCED = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[^\n`]*+\n(.*?)(?:^[ \t]*+\1|\Z)", re.MULTILINE | re.DOTALL)


def mutants_of(source: str, language: str, *, subtle: bool) -> list[Mutant]:
    """All of them, in an order that is always the same and takes from each family in turn."""
    code = _code_alone(source, language)
    rules = {"python": _PYTHON, "verilog": _VERILOG}.get(language, _C_LIKE)
    families: dict[str, list[Mutant]] = {}
    for rule in rules:
        if subtle or rule.family not in SUBTLE:
            families.setdefault(rule.family, []).extend(islice(_applied(rule, code, source), MAX_SITES))
    for family in families.values():
        random.Random(0).shuffle(family)
    in_turn = (mutant for turn in zip_longest(*families.values()) for mutant in turn if mutant)
    return list({mutant[:3]: mutant for mutant in in_turn}.values())


def _applied(rule: _Rule, code: str, source: str) -> Iterator[Mutant]:
    for match in re.finditer(rule.pattern, code):
        start, end = match.span("site")
        old = source[start:end]
        if rule is _CONSTANTS:
            new = "0" if old == "1" else str(int(old) + 1)
        else:
            new = rule.swaps[old] if isinstance(rule.swaps, dict) else rule.swaps.replace("{}", old)
        if new != old.strip():
            yield Mutant(start, end, new, rule.family)


def _code_alone(source: str, language: str) -> str:
    """The same length as the source, with what must not change overwritten by underscores."""
    spans = [match.span(2) for match in _FENCED.finditer(source)] or [(0, len(source))]
    pattern = re.compile(_LEFT_ALONE.get(language, _LEFT_ALONE[""]), re.MULTILINE)
    parts, done = [], 0
    for start, end in spans:
        parts += [" " * (start - done), pattern.sub(_covered, source[start:end])]
        done = end
    return "".join(parts)


def _covered(match: re.Match[str]) -> str:
    """A string is still an operand; a comment is not."""
    return ("_" if match[0][0] in "\"'" else " ") * len(match[0])
