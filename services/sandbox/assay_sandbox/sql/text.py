"""What can be told from SQL's tokens alone, in linear time."""

import re
from collections.abc import Iterator

from assay._answers import tagged
from assay_sandbox.blocks import code_blocks

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*+|/\*.*?(?:\*/|\Z))|'[^']*+'?|"[^"]*+"?|`[^`]*+`?|\[[^\]]*+\]?|\w++|\S""", re.DOTALL
)
_STATEMENT = r"(?:select|with|values|insert|replace|update|delete|drop|create|alter|attach|pragma|vacuum|begin)\b"
_OPENS_AS_SQL = re.compile(rf"\s*+(?:--|/\*|(?!With [a-z]+ [a-z]+\b(?<! as)){_STATEMENT})", re.IGNORECASE)
_QUERY_IN_PROSE = re.compile(r"(?:^[ \t]*+|: |`(?:sql )?)(SELECT\b|select\b|WITH\b)", re.MULTILINE)
_PROSE_AFTER = re.compile(r"(?:;[ \t]*+\n|\n[ \t]*+\n|; )(?=(?:This|The|It|Here|Note|Explanation|That)\b)")


def find_query(response: str) -> str:
    """The last SQL block or, with no fence, from the first SELECT."""
    response = "\n;\n".join(tagged(response)) or response
    if "</sql>" in response:
        response = response.rpartition("</sql>")[0].rpartition("<sql>")[2]
    blocks = code_blocks(response, ("sql", "sqlite", "sqlite3", "mysql", "postgresql"))
    text = next((block for block in reversed(blocks) if _OPENS_AS_SQL.match(block)), None)
    if text is not None and "```" in response:
        return text
    if text is None:
        if not (found := _QUERY_IN_PROSE.search(response)):
            return ""
        text = response[found.start(1) :]
        text = text.partition("`")[0] if found[0].startswith("`") else text
    return _PROSE_AFTER.split(text, maxsplit=1)[0]


def statements(text: str) -> list[str]:
    """Without their semicolons, and the comments around them."""
    found, start, end = [], None, 0
    for token in _tokens(text):
        if token[0] != ";":
            start, end = token.start() if start is None else start, token.end()
        elif start is not None:
            found.append(text[start:end])
            start = None
    return found if start is None else [*found, text[start:end]]


def is_ordered(query: str) -> bool:
    return any(token[0].lower() == "order" for token in _outer_tokens(query))


def with_ties_broken(query: str, width: int, direction: str) -> str | None:
    """An ordered query that also orders by each of its columns. None if it skips rows, which that would change."""
    outer = list(_outer_tokens(query))
    limit = next((token.start() for token in outer if token[0].lower() == "limit"), len(query))
    if any(token[0].lower() in ("offset", ",") and token.start() > limit for token in outer):
        return None
    keys = "".join(f", {column + 1} {direction}" for column in range(width))
    return f"{query[:limit]}\n{keys} {query[limit:]}"


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text) if not token["comment"])


def _outer_tokens(query: str) -> Iterator[re.Match[str]]:
    depth = 0
    for token in _tokens(query):
        if not (depth := depth + (token[0] == "(") - (token[0] == ")")):
            yield token
