"""Assignments to a formula in conjunctive normal form."""

import re

_BITS = re.compile(r"[\s,\[\]()]*+(?:(?:(?i:true|false)|[01TF])[\s,\[\]()]*+)++")
_NAMED = re.compile(
    r"""[\s,;{}]*+["']?[A-Za-z]?_?\{?(\d{1,9})\}?["']? ?[=:] ?(true|false|[01TF])\b[\s,;{}]*+""", re.IGNORECASE
)
_LITERALS = re.compile(r"[\s,\[\]v]*+(?:[-+]?\d{1,9}+(?:[\s,\[\]]++|\Z))++")


def read_assignment(text: str, variables: int) -> set[int] | None:
    """The true literals, from `101`, `1 -2 3` or `x1=true, x2=false, x3=true`. None unless each variable has one."""
    if _BITS.fullmatch(text):
        bits = re.findall("[01TF]", text.upper())
        literals = [number if bit in "1T" else -number for number, bit in enumerate(bits, 1)]
    elif _LITERALS.fullmatch(text):
        literals = [number for each in re.findall(r"-?\d+", text) if (number := int(each))]
    else:
        literals, at = [], 0
        while found := _NAMED.match(text, at):
            literals.append(int(found[1]) * (1 if found[2][0] in "1tT" else -1))
            at = found.end()
        if at < len(text):
            return None
    return set(literals) if sorted(map(abs, literals)) == list(range(1, variables + 1)) else None
