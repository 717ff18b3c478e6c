"""What a block of Python defines and uses, read without parsing it, and in linear time."""

import re
from itertools import pairwise

_TEXT = re.compile(
    r"#[^\n]*|'''.*?(?:'''|\Z)|\"\"\".*?(?:\"\"\"|\Z)|'(?:[^'\\\n]|\\.)*+'?|\"(?:[^\"\\\n]|\\.)*+\"?", re.DOTALL
)
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_DEFINITION = re.compile(r"^(?:(?:async )?def|class) (\w+)|^    def (\w+)\(self|^(\w++) *+(?::[^=\n]++)?=(?!=)", re.M)
_IMPORT = re.compile(r"^(?:from \S++ )?import (\([^()]*+|[^\n;]*+)", re.MULTILINE)
_LOCAL = re.compile(
    r"^[ \t]++([\w, ]++)(?::[^=\n]{1,80})?=(?!=)|\bfor ([\w, ()]{1,80}?) in\b|\bas (\w+)|\bdef \w++\(([^()]*+)"
    r"|^[ \t]++(?:def|class) (\w+)",
    re.MULTILINE,
)
_PARAMETER = re.compile(r"(?:^|,)[\s*(]*+(\w+)")
_GLOBAL = re.compile(r"\bglobal ([\w, ]+)")
_STATEMENT = re.compile(r"^[\w@]", re.MULTILINE)
_HARMLESS = re.compile(r"@|(?:async def|def|class|import|from) |[A-Z][A-Z_\d]++ *+=(?!.*(?:input|stdin))")
_WORK = re.compile(r"^[ \t]*+(?!(?:async def|def|class|import|from|pass)\b|[.@]|$)|\breturn\b", re.MULTILINE)


def _code(source: str) -> str:
    """Comments and strings become blanks of the same length. An f-string keeps its names."""

    def blank(found: re.Match[str]) -> str:
        is_formatted = found[0][0] != "#" and source[found.start() - 1] in "fF"
        return found[0].replace("\n", " ") if is_formatted else " " * len(found[0])

    return _TEXT.sub(blank, source)


def definitions(source: str) -> set[str]:
    code = _code(source)
    names = {name for found in _DEFINITION.findall(code) for name in found if name}
    imported = [each.split() for found in _IMPORT.findall(code) for each in found.lstrip("(").split(",")]
    return (names | {words[-1].partition(".")[0] for words in imported if words}) - {"__init__"}


def uses(source: str) -> set[str]:
    """Not its own variables, or a line that an explanation repeats would seem to be needed."""
    code = _code(source)
    local = {name for found in _LOCAL.findall(code) for each in found for name in _PARAMETER.findall(each)}
    return set(_NAME.findall(code)) - local.difference(_NAME.findall(" ".join(_GLOBAL.findall(code))))


def harmless_statements(source: str) -> list[str]:
    """Its imports, functions, classes and constants, each on its own."""
    starts = [found.start() for found in _STATEMENT.finditer(_code(source))]
    kept, decorators = [], []
    for start, end in pairwise([*starts, len(source)]):
        if (statement := source[start:end]).startswith("@"):
            decorators.append(statement)
        elif _HARMLESS.match(statement):
            kept.append("".join([*decorators, statement]))
            decorators = []
    return kept


def is_outline(source: str) -> bool:
    return not _WORK.search(_code(source))
