"""Finds the one value that a sentence, or a run of working, concludes with."""

from itertools import pairwise

from assay_verifier.math.lexer import Token
from assay_verifier.math.limits import UnreadableError
from assay_verifier.math.parser import RELATIONS, parse
from assay_verifier.math.tree import Collection, Node, Relation, Symbol
from assay_verifier.math.vocabulary import HEDGES, MODIFIERS, NEGATIONS, SCALES, SMALL_NUMBERS, TENS, wordset

_COPULAS = wordset("is are was were be equals equal becomes gives giving get obtain")
_CONSEQUENCES = wordset("so thus therefore hence then giving")
_CONDITIONS = wordset("for where when with at")
_REASONS = wordset("because since attained achieved which")
_PREPOSITIONS = wordset("in for per after on to from with over at of each every between by among during if when")
_FILLERS = wordset("approximately about roughly exactly just simply therefore thus indeed then also to a the")
_BOUNDS = wordset("over but from between if until unlike near past step case part figure problem question example")
_LEADS_TO = wordset("comes come equal equivalent simplifies reduces evaluates amounts sums rounds out converges leads")
_OPERATOR_WORDS = wordset("to over by of times through") | {"out of"}
_OPEN_ENDS = wordset("up some more over higher greater larger less fewer lower smaller others")
_NUMBER_WORDS = wordset(f"{SMALL_NUMBERS} {TENS}")
_INFIXES = wordset("times over point choose to out")
_OPERANDS = _NUMBER_WORDS | wordset("itself second third fourth fifth sixth seventh eighth ninth tenth")
_RELATES = wordset("of by in after before within")
_DERIVATIONS = wordset(
    "square cube divisor divisible logarithm sine cosine tangent successor third fourth fifth ends ending"
)
_AMOUNTS = wordset(
    "total value maximum minimum probability remainder score ratio increased decreased reduced"
    " price cost profit loss gain discount increase decrease difference average"
)
_DOUBTS = NEGATIONS | HEDGES
_PUNCTUATION = frozenset((",", ";", ":", ".", "break", "⇒", "!"))
_CONTINUATIONS = frozenset("+-*/^_)]}±∪")


def without_remarks(tokens: list[Token]) -> list[Token]:
    """Drop a closing remark, such as "(by symmetry)" or "for all n ≥ 2", that offers no second answer."""
    if len(tokens) > 3 and [token.text for token in tokens[-3:-1]] == [",", "not"] and tokens[-1].kind == "number":
        return tokens[:-3] if tokens[-1].text != tokens[-4].text else tokens
    start = _opening_of_last(tokens) if tokens[-1].kind == ")" else 0
    if start and (tokens[start].spaced or tokens[start - 1].kind == "break"):
        inside = tokens[start + 1 : -1]
        words = _words(inside)
        if inside and inside[0].text == "or":
            return tokens[:start] + inside
        if inside and inside[0].kind == "≈":
            return tokens[:start] + inside
        if len(words) == len(inside) and _DOUBTS.isdisjoint(words):
            return tokens[:start] + inside
        if (
            HEDGES.isdisjoint(words)
            and (words or any(token.kind in RELATIONS for token in inside))
            and (len(words) > 1 or NEGATIONS.isdisjoint(words))
        ):
            tokens = _trimmed(tokens[:start]) if not _offers_value(inside) else tokens
    for position, token in enumerate(tokens):
        if position and token.kind == "word" and tokens[position - 1].kind != "word":
            word, rest = token.text.lower(), tokens[position:]
            if word not in _REASONS and word not in _CONDITIONS:
                continue
            words = _words(rest)
            if not _DOUBTS.isdisjoint(words) or not _CONSEQUENCES.isdisjoint(words):
                continue
            if words[:2] in (["which", "means"], ["which", "becomes"]) and rest[-1].kind == "number" and len(rest) == 3:
                continue
            if word in _REASONS or (_COPULAS.isdisjoint(words[3:]) and not _offers_value(rest, conditions=1)):
                return _trimmed(tokens[:position]) or tokens
    return tokens


def without_quantifiers(tokens: list[Token]) -> list[Token]:
    """Drop each "for all x ∈ ℝ", which may follow every one of several solutions."""
    kept: list[Token] = []
    for token in tokens:
        kept.append(token)
        if token.kind == "set" and [part.text for part in kept[-5:-3]] == ["for", "all"] and kept[-2].kind == "∈":
            del kept[-5:]
    return kept or tokens


def conclusion(tokens: list[Token]) -> Node:
    """The value stated by the last clause. Raises `UnreadableError` unless there is plainly one."""
    sentence = _last_sentence(tokens)
    clause = _trimmed(_after_last(sentence, _CONSEQUENCES))
    clause = without_remarks(clause) if clause else clause
    words = _words(clause)
    if words[:2] == ["there", "are"] and (
        relative := next((n for n, token in enumerate(clause) if token.text in ("who", "that")), 0)
    ):
        # The "not" of "there are 7 who did not pass" denies nothing of the 7.
        words = [word for word in words if word != "not" or word in _words(clause[:relative])]
    if not NEGATIONS.isdisjoint(words) or not (HEDGES - {"or"}).isdisjoint(words):
        raise UnreadableError("it denies or doubts its answer")
    if words[:2] in (["there", "are"], ["there", "is"]) and (count := _count(clause[2:])):
        return count
    if labelled := _labelled_list(clause):
        return labelled
    stated = _after_last(clause, _COPULAS | {"answer"}, colon=True)
    predicate = len(stated) < len(clause) and any(token.kind != "word" for token in stated[:4])
    if _is_alternative(clause[: len(clause) - len(stated)]):
        raise UnreadableError("it offers more than one answer")
    if not MODIFIERS.isdisjoint(_words(stated)):
        raise UnreadableError("its words change the value")
    while stated and (stated[0].text.lower() in _FILLERS or stated[0].kind in (":", "=", "≈", "break")):
        stated = stated[1:]
    try:
        return parse(stated)
    except UnreadableError:
        if "or" in words:
            raise
    # In "6 of them are divisible by 9", what follows the verb is only a circumstance.
    is_stated = any(not _is_governed(stated, start) for start, _ in _segments(stated))
    value = _only_value(stated if is_stated else clause, predicate)
    # In "given u = 2, x = 3u = 6" only the last equation is concluded.
    return value.items[-1] if isinstance(value, Collection) and words[:1] in (["given"], ["since"]) else value


def _count(tokens: list[Token]) -> Node | None:
    """The 12 of "there are 12 primes between 1 and 40"."""
    if len(tokens) < 2 or tokens[0].kind != "number" or tokens[1].kind != "word":
        return None
    words = _words(tokens)
    is_plain = words[0] not in _PREPOSITIONS | MODIFIERS | {"and", *SCALES} and "or" not in words[:3]
    has_second = any(
        tokens[start - 1].text in ("and", ",", "but")
        and not _is_governed(tokens, start)
        and tokens[start].kind == "number"
        and end < len(tokens)
        for start, end in _segments(tokens)[1:]
    )
    return parse(tokens[:2]) if is_plain and not has_second else None


def _is_alternative(lead: list[Token]) -> bool:
    """Whether the value follows another, as in "it is 3 or it is 4" or "3 is 4"."""
    if len(lead) > 1 and all(token.kind in ("number", ",") or token.text == "or" for token in lead[:-1]):
        return True
    return "or" in _words(lead) and not _COPULAS.isdisjoint(_words(lead)[:-1])


def _only_value(tokens: list[Token], predicate: bool) -> Node:
    """`predicate` says that the value comes soon after "is", as in "is a factor of 7"."""
    if not MODIFIERS.isdisjoint(_words(tokens)):
        raise UnreadableError("its words change the value")
    segments = [(start, end) for start, end in _segments(tokens) if end - start > 1 or tokens[start].kind != "letter"]
    for (_, end), (start, _) in pairwise(segments):
        if " ".join(_words(tokens[end:start])) in _OPERATOR_WORDS:
            raise UnreadableError("words stand in the middle of it")
    if len(segments) > 1:
        last = segments[-1]
        if last[1] == len(tokens) and any(token.kind == "=" for token in tokens[last[0] :]):
            segments = [last]
        else:
            segments = [span for span in segments if not _is_governed(tokens, span[0])]
    if len(segments) != 1:
        raise UnreadableError("it states no single value")
    start, end = segments[0]
    if end - start > 2 and tokens[start].kind in ("]", ")") and tokens[start + 1].kind == "=":
        start += 1  # P(heads) = 1/2
    lead = _words(tokens[max(0, start - 2) : start])
    if lead and (lead[-1] in _BOUNDS or (lead[-1] == "to" and lead[0] not in _LEADS_TO)):
        raise UnreadableError("its words change the value")
    is_signed = tokens[start].kind == "-" and end - start > 1 and not tokens[start + 1].spaced
    if start and tokens[start].kind in _CONTINUATIONS and not is_signed:
        raise UnreadableError("words stand in the middle of it")
    if not any(token.kind in ("number", "π", "∞", "=") for token in tokens[start:end]):
        raise UnreadableError("it states no value")
    if end < len(tokens) and tokens[end].text.lower() in _NUMBER_WORDS:
        raise UnreadableError("it offers more than one answer")
    if _goes_on(tokens[end : end + 5]) or _is_operand(tokens, start, end, predicate):
        raise UnreadableError("its words change the value")
    start += tokens[start].kind in ("=", "≈")
    try:
        # With the next word, which may be its unit.
        return parse(tokens[start : end + 1])
    except UnreadableError:
        return parse(tokens[start:end])


def _goes_on(following: list[Token]) -> bool:
    """As in "5 and up", "5 times x" or "5 to the fourth"."""
    said = [token for token in following if token.text not in ("the", "of")]
    if len(said) < 2:
        return False
    word, last = said[:2]
    if word.text == "and":
        return last.text in _OPEN_ENDS
    is_operand = last.text in _OPERANDS or (last.kind == "letter" and word.text in ("times", "over"))
    return is_operand and word.text in _INFIXES and not (len(said) > 2 and said[2].kind == "word")


def _is_operand(tokens: list[Token], start: int, end: int, predicate: bool) -> bool:
    """Whether words make something else of the value: "the square of 7", "is divisible by 7", "erf(7)"."""
    if not start or any(token.kind == "=" for token in tokens[start:end]):
        return False
    *_, before, last = ["", *(token.text.lower() for token in tokens[max(0, start - 2) : start])]
    if tokens[start].kind == "(" and not tokens[start].spaced:
        return True
    if last in _NUMBER_WORDS or (last in _INFIXES - {"to"} and before in _NUMBER_WORDS):
        return True
    if last not in _RELATES:
        return False
    is_fragment = start <= 3 and last != "by" and (start == 1 or tokens[0].text in ("a", "the"))
    has_unit = any(token.kind in ("currency", "%", "°") for token in tokens[start:end]) or (
        end < len(tokens) and tokens[end].text not in ("and", "or")
    )
    return before in _DERIVATIONS or (
        (predicate or is_fragment) and last != "in" and not has_unit and before not in _AMOUNTS
    )


def _is_governed(tokens: list[Token], start: int) -> bool:
    """Whether a value is a circumstance, like the 5 of "18 dollars in 5 days"."""
    before = [token.text.lower() for token in tokens[max(0, start - 4) : start]]
    while before and before[-1] in ("the", "all", "these", "those", "first", "her", "his"):
        before.pop()
    if before[-1:] == ["and"]:
        return "between" in before
    if before[-2:-1] in (["after"], ["before"]) and before[-1].endswith("ing"):
        return True
    return bool(before) and before[-1] in _PREPOSITIONS and before[-2:] != ["total", "of"]


def _labelled_list(tokens: list[Token]) -> Node | None:
    """As in "Minimum: 1, Maximum: 3" or "the width is 2 and the height is 5"."""
    parts: list[list[Token]] = [[]]
    level = 0
    for token in tokens:
        level += (token.kind in ("(", "[", "{", "\\{")) - (token.kind in (")", "]", "}", "\\}"))
        if level == 0 and (token.kind in (",", ";", "break") or token.text == "and"):
            parts.append([])
        else:
            parts[-1].append(token)
    items = []
    for part in filter(None, parts):
        value = _after_last(part, _COPULAS | {"at"}, colon=True, equals=True)
        label = part[: max(0, len(part) - len(value) - 1)]
        names = [token.text.lower() for token in label if token.kind in ("word", "letter", "function")]
        if not value or not any(token.kind == "word" for token in label) or not _segments(value):
            return None
        if any(token.kind in RELATIONS for token in label) or not MODIFIERS.isdisjoint(_words(value)):
            return None
        try:
            name = " ".join(name for name in names if name != "the")
            items.append(Relation((Symbol(f"label:{name}"), parse(value)), ("=",)))
        except UnreadableError:
            return None
    return Collection("and", tuple(items)) if len(items) > 1 else None


def _last_sentence(tokens: list[Token]) -> list[Token]:
    tokens = _trimmed(tokens)
    for position in range(len(tokens) - 1, 0, -1):
        kind = tokens[position].kind
        follows = tokens[position + 1 : position + 2]
        if kind == "⇒" or (kind == "." and follows and follows[0].spaced):
            return tokens[position + 1 :]
        if kind == "break" and not _is_item(tokens[position + 1 :]):
            return tokens[position + 1 :]
    return tokens


def _is_item(line: list[Token]) -> bool:
    """Whether a line may be one of a list, and so not a conclusion by itself."""
    return not any(token.kind in ("word", "=", "⇒") for token in line) or line[0].text in ("or", "and")


def _after_last(tokens: list[Token], words: frozenset[str], colon: bool = False, equals: bool = False) -> list[Token]:
    for position in range(len(tokens) - 1, -1, -1):
        token = tokens[position]
        if token.kind == "word":
            if token.text.lower() in words:
                return tokens[position + 1 :]
        elif (
            position
            and tokens[position - 1].kind == "word"
            and ((colon and token.kind == ":") or (equals and token.kind == "="))
        ):
            return tokens[position + 1 :]
    return tokens


def _segments(tokens: list[Token]) -> list[tuple[int, int]]:
    """The stretches of mathematics between words, less their punctuation."""
    spans = []
    start = 0
    for position in range(len(tokens) + 1):
        if position == len(tokens) or tokens[position].kind == "word":
            end = position
            while start < end and tokens[start].kind in _PUNCTUATION:
                start += 1
            while start < end and tokens[end - 1].kind in _PUNCTUATION - {"!"}:
                end -= 1
            is_hyphen = end - start == 1 and tokens[start].kind in ("-", "'", "(", ")") and not tokens[start].spaced
            if start < end and not is_hyphen:
                spans.append((start, end))
            start = position + 1
    return spans


def _offers_value(tokens: list[Token], conditions: int = 2) -> bool:
    """Whether a remark holds a bare number, or more conditions than one answer needs."""
    stretches = [{token.kind for token in tokens[start:end]} for start, end in _segments(tokens)]
    stated = [kinds for kinds in stretches if not kinds.isdisjoint(RELATIONS)]
    return len(stated) > conditions or any("number" in kinds for kinds in stretches if kinds not in stated)


def _opening_of_last(tokens: list[Token]) -> int:
    level = 0
    for position in range(len(tokens) - 1, 0, -1):
        level += (tokens[position].kind == ")") - (tokens[position].kind == "(")
        if level == 0:
            return position
    return 0


def _words(tokens: list[Token]) -> list[str]:
    return [token.text.lower() for token in tokens if token.kind == "word"]


def _trimmed(tokens: list[Token]) -> list[Token]:
    start, end = 0, len(tokens)
    while start < end and tokens[start].kind in _PUNCTUATION:
        start += 1
    while start < end and tokens[end - 1].kind in _PUNCTUATION and tokens[end - 1].kind != "!":
        end -= 1
    return tokens[start:end]
