"""The changes that make a mutant in each language, and the text that no change may touch."""

import re
from collections.abc import Callable
from typing import NamedTuple


class Rule(NamedTuple):
    family: str
    pattern: str
    """Its group `site` is the text to replace."""
    replacement: Callable[[str], str]


class Language(NamedTuple):
    rules: tuple[Rule, ...]
    left_alone: re.Pattern[str]


def _swapping(family: str, pairs: str, before: str, after: str) -> Rule:
    """A rule from pairs written as `old:new`, for an `old` that stands between the patterns `before` and `after`."""
    swaps = dict(pair.split(":") for pair in pairs.split())
    choices = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return Rule(family, f"{before}(?P<site>{choices}){after}", lambda old: swaps[old])


def _operators(family: str, pairs: str) -> Rule:
    """Swap an operator that follows an operand, and is no part of a longer one."""
    return _swapping(family, pairs, r"(?<=[\w)\]}'\"])[ \t]*+", r"(?![-+*/<>=&|^])")


def _words(family: str, pairs: str) -> Rule:
    return _swapping(family, pairs, r"\b", r"\b")


def _calls(pairs: str) -> Rule:
    return _swapping("call", pairs, r"\b", r"(?=\()")


def _replacing(family: str, pattern: str, new: str) -> Rule:
    return Rule(family, pattern, lambda old: new)


def _off_by_one(number: str) -> str:
    return "0" if number == "1" else str(int(number) + 1)


_ARITHMETIC = _operators("arithmetic", "+:- -:+ *:+ /:* %:/ +=:-= -=:+= *=:+= <<:>> >>:<< &:| |:& ^:|")
_EQUALITY = _operators("comparison", "==:!= !=:== ===:!== !==:===")
_ORDER = _operators("comparison", "<:>= >:<= <=:> >=:<")
_BOUNDARY = _operators("boundary", "<:<= >:>= <=:< >=:>")
_LOGIC = _operators("logic", "&&:|| ||:&&")
_CONSTANTS = Rule("constant", r"(?<![\w.'#])(?P<site>0|[1-9]\d{0,8})(?![\w.'])", _off_by_one)
_EXTREMES = _calls("min:max max:min")

_PYTHON_CONDITION = r"(?m)^[ \t]*+(?:el)?if (?P<site>[^\n:]++)(?=:)"
_VERILOG_CONDITION = r"\bif\s*+\((?P<site>(?:[^()]|\([^()]*+\))++)\)"
_VERILOG_ASSIGNED = r"(?m)(?:^[ \t]*+|\bassign\s++)[\w{][\w\[\]:,{} ]{0,80}+<?=(?!=) *+(?P<site>[^;]{1,200}+);"
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_C_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.MULTILINE)


_PYTHON = Language(
    rules=(
        _operators("arithmetic", "+:- -:+ *:+ /:* //:* %:// **:* +=:-= -=:+= *=:+= <<:>> >>:<< &:| |:& ^:|"),
        _EQUALITY,
        _ORDER,
        _BOUNDARY,
        _CONSTANTS,
        _EXTREMES,
        _words("logic", "and:or or:and True:False False:True not: break:continue continue:break"),
        _calls("abs: sorted:list reversed:list any:all all:any sum:len"),
        _replacing("call", r"(?P<site>\.(?:lower|upper|strip)\(\)|\[::-1\])", ""),
        _replacing("branch", _PYTHON_CONDITION, "False"),
        _replacing("condition", _PYTHON_CONDITION, "True"),
        _replacing("sign", r"(?:\breturn|=) *+(?P<site>-)(?=[A-Za-z(])", ""),
    ),
    left_alone=_any_of(
        r"#[^\n]*+",
        r'"""(?s:.*?)(?:"""|\Z)',
        r"'''(?s:.*?)(?:'''|\Z)",
        _STRING,
        r"^[ \t]*+(?:import|from|assert|if __name__)\b[^\n]*+",
        r"\bdef [^\n]*:(?=[ \t\r]*+$)",
        r"\bsetrecursionlimit\([^\n]*+",
    ),
)
_VERILOG = Language(
    rules=(
        _ARITHMETIC,
        _EQUALITY,
        _LOGIC,
        _CONSTANTS,
        # `<=` may be an assignment.
        _operators("comparison", "<:>= >:<= >=:<"),
        _operators("boundary", "<:<= >:>= >=:>"),
        _replacing("logic", r"(?P<site>[!~])(?=\s*+[A-Za-z(])", ""),
        _swapping("bit", "0:1 1:0", r"'[sS]?[bBhHdD][\da-fA-F_]*?", r"\b"),
        _replacing("branch", _VERILOG_CONDITION, "1'b0"),
        _replacing("condition", _VERILOG_CONDITION, "1'b1"),
        Rule("inversion", _VERILOG_ASSIGNED, lambda value: f"~({value})"),
        _replacing("assignment", _VERILOG_ASSIGNED, "0"),
    ),
    left_alone=_any_of(
        _C_COMMENT,
        r'"[^"\n]*+"',
        r"^[ \t]*+`[^\n]*+",  # directives
        r"#\s*+\d++",  # delays
        r"@\s*+\([^()]*+\)",  # sensitivity lists
        r"\binitial\b(?:\s++begin\b(?s:.*?)(?:\bend\b|\Z)|[^;]*+)",
        r"^[ \t]*+reg\b[^;\n]*+",  # values at power-up
        r"\b(?:input|output|inout|reg|wire|logic)\b(?:\s++\w++)*+\s*+\[[^\]]*+\]",  # widths
    ),
)
_C_LIKE = Language(
    rules=(
        _ARITHMETIC,
        _EQUALITY,
        _ORDER,
        _BOUNDARY,
        _LOGIC,
        _CONSTANTS,
        _EXTREMES,
        _words("logic", "true:false false:true"),
        _replacing("logic", r"(?P<site>!)(?=[A-Za-z(])(?<![\w]!)", ""),
    ),
    left_alone=_any_of(
        _C_COMMENT,
        _STRING,
        r"^[ \t]*+(?:#|import\b|using\b|use\b|typedef\b|template\b|assert\b)[^\n]*+",
        r"\b(?:sync_with_stdio|cin|cout|cerr|scanf)\b[^;]*+",
        r"(?<=\w)<[\w:, <>\[\]]{1,80}>",  # type arguments
    ),
)


def language_named(name: str) -> Language:
    """The rules for a language. One with none of its own is taken to look like C."""
    return {"python": _PYTHON, "verilog": _VERILOG}.get(name, _C_LIKE)
