"""Names for a value that are not themselves computed, as in "lim f(x) = 7" or "Area = 7"."""

from assay_verifier.math.lexer import Token
from assay_verifier.math.parser import RELATIONS
from assay_verifier.math.vocabulary import HEDGES, MODIFIERS, NEGATIONS, wordset

_OPERATORS = wordset(r"\lim \int \iint \oint \sup \inf \min \max min max \# # \| \lVert \Pr")
_BREAKS = RELATIONS | {",", ";", "break", "⇒", "word"}
_NOT_LABELS = HEDGES | MODIFIERS | NEGATIONS | {"if", "and"}


def with_plain_subject(tokens: list[Token]) -> list[Token] | None:
    """The same statement with one letter for such a name, if it opens with one."""
    level = 0
    outside: list[Token] = []
    for position, token in enumerate(tokens):
        level += (token.kind in ("(", "[", "{")) - (token.kind in (")", "]", "}"))
        if level == 0 and token.kind == "=":
            subject = tokens[:position]
            if not subject or not _is_name(subject, outside):
                return None
            return [Token("letter", "label:" + "".join(part.text for part in subject)), *tokens[position:]]
        if level == 0:
            outside.append(token)
    return None


def _is_name(subject: list[Token], outside: list[Token]) -> bool:
    if all(token.kind == "word" and token.text.lower() not in _NOT_LABELS for token in subject):
        return len(subject) == 1
    if any(token.kind in _BREAKS or token.kind in ("+", "-") for token in outside):
        return False
    spelt = "".join(token.text for token in subject if token.kind not in ("{", "}"))
    is_event = spelt[:2] in ("P(", "E[", "E(") and len(outside) == 2
    return subject[0].text in _OPERATORS or is_event or spelt[1:] == "^*"
