"""Finds the final answer in a response, in time linear in its length."""

import re
from typing import Literal

from msgspec import Struct

from assay_verifier.math.limits import MAX_ANSWER_LENGTH, MAX_BOXES, MAX_TOKENS

Format = Literal["any", "boxed", "tagged", "hashes"]


class Found(Struct):
    text: str
    marked: bool = True
    """Whether the response said that this is its answer."""
    boxes: tuple[str, ...] = ()
    """Every box, for an answer whose parts are given far apart."""


class NoAnswerError(Exception):
    """The message is the feedback."""


_NEAR = 240
"""How far from a box words can still be about it."""
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_BOX_OPENING = re.compile(r"\\(?:boxed|fbox)(?:\s{0,3}\{| ([-\d][\d.,/]{0,40}+)(?=\$|\s*$))")
_STATEMENT = re.compile(
    r"answers?\b[*_ }]{0,4}(?:(?:to [^.\n:]{1,60}? )?(?:is|are|would be|should be|will be|must be)\b[*} ]{0,4}:?"
    r"|[:：=]|\n)"
    r"|答案[是为]?[:：]?|(?:correct|right) (?:option|choice) is:?"
)
_LEADING = re.compile(r"(?:\s|[*_]{2}|:|\})*+")
_SENTENCE_END = re.compile(
    r"(?<![ap]\.m)(?<!\bsq)(?<!\b[A-E])(?<!\.\.)(?:[.。]|(?<=[a-z]{2})[!?])[*$]{0,2}\s+(?=[A-Z*#(])|\n"
)
_DISPLAY = re.compile(r"\\\[.*?\\\]|\$\$.*?\$\$", re.DOTALL)
_ITEMS = re.compile(r"(?:[ \t]*+(?:[-*•]|\d\.) [^\n]*+\n*+){2,}+")
_BULLET = re.compile(r"^[ \t]*+(?:[-*•]|\d\.) ", re.MULTILINE)
_CORRECTION = re.compile(
    r"\b(?:wait|actually|wrong|mistake[sn]?|error|incorrect|correct(?:ed|ion|ing)|oops|sorry|re-?check\w*|instead"
    r"|but|however|should be|misread|miscounted|forgot|missed|skipped|no(?=[,.!]))\b"
)
_HEDGE = re.compile(r"\b(?:or|alternative(?:ly)?|maybe|perhaps|possibly|(?:could|might|may|can) (?:also |well )?be)\b")
_FILLER = re.compile(
    r"(?:\\(?:text|quad|qquad|mathrm|[()\[\],; \\])|\b(?:and|also|then|it|is|the|answer|final|part)\b"
    r"|\(?\b(?:[a-e]|i{1,3}|\d)[).]|\\?[a-z]{1,7}(?:_\{?\w{1,5}\}?)?(?:\([a-z]\))? ?=|[\s,;.:$*&{}()•-])*+"
)
_WORKING = re.compile(r"[.\n=]|arrow|implies|\b(?:so|thus|therefore|hence|then|giv\w+|which|get|making|i\.e|means)\b")
_PREMISE = re.compile(r"\b(?:since|because|with|using|given|substituting|from|as)\b")
_RIVAL_BEFORE = re.compile(r"(?<![\w{^])(-?\d[\d./]*+)[$, ]*+or(?:\\\(|[ $])*+$")
_DOUBTED = re.compile(r"(?:\b[Ii]f|doubt|[Ss]uppose|[Aa]ssum\w+|whether|(?:not|n't) \w+)(?: that)? the (?:final )?$")
_REMARK = re.compile(
    r"\s*(?:indeed |also |not )?(?:correct|consistent|reasonable|valid|unique|verified|confirmed|right)\b"
)
_LABEL = re.compile(r"(?:^|[\s$(\[,;])(\\?[A-Za-z](?:_\{?\w{1,5}\}?)?) ?= ?[$ ]{0,2}$")
_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n't(?: be)?|\bnot be|\bnever|\bcannot be|\\neq?|≠)(?: equal to)?(?:\\[(\[]|[\s$*}])*+$"
)
_DENIED_AFTER = re.compile(
    r"(?:\\[)\]]|[\s$*,.])*+(?:which |that |this |but that |but this )?(?:is|was|would be) "
    r"(?:wrong|incorrect|not (?:the answer|correct|right))"
)
_ALTERNATIVE = re.compile(
    r"(?:\\[)\]]|[\s$*,.(])*+(?:\\text\{ ?)?(?:or|alternatively,?|(?:but )?it (?:could|might|may) (?:also )?be)"
    r"(?: maybe| perhaps| possibly| it is| the answer is)*+(?:\\\(|[\s$*}])*+(?=[-\d\\])",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\W*(?:i hope|hope (?:this|that)|let me know|feel free|please let|done|q\.?e\.?d)", re.IGNORECASE
)
_DANGLING = re.compile(
    r"(?:\b(?:the|is|are|to|of|and|or|we|by|so|than|that|then|but)|[-+*/=,(]|\\[a-z]*)$(?<!\\pi)(?<!\\infty)(?<!\\circ)(?<!\*\*)"
)
_ITALIC = re.compile(r"^[*_]([^*_]{1,200})[*_]\.?$")
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*")
_VALUE_START = re.compile(r"(?:\\[(\[]|[\s$*(])*+(?:[-\d\\]|[A-Za-z] ?=|[A-E]\b)")
_CUT_OFF = "The response stops in the middle of its answer."


def extract(response: str, answer_format: Format = "any") -> Found:
    """Raises `NoAnswerError` when there is nothing to grade."""
    if answer_format == "hashes":
        return _required(_after_hashes(response), "after ####")
    if answer_format == "boxed":
        return _required(_from_boxes(response), "in \\boxed{}")
    if (tagged := _in_tags(response)) is not None:
        return _from_boxes(tagged) or _stated(tagged) or Found(tagged)
    if answer_format == "tagged":
        return _required(None, "between <answer> and </answer>")
    return _from_boxes(response) or _stated(response) or _last_sentence(response)


def _required(found: Found | None, place: str) -> Found:
    if found is None:
        raise NoAnswerError(f"The answer must be given {place}.")
    return found


def _in_tags(response: str) -> str | None:
    start = response.rfind("<answer>")
    if start < 0:
        return None
    end = response.find("</answer>", start)
    if end < 0:
        raise NoAnswerError("The <answer> tag was never closed.")
    text = response[start + len("<answer>") : end].strip()
    earlier_end = response.rfind("</answer>", max(0, start - _NEAR), start)
    if text and earlier_end >= 0 and _continues(response[earlier_end + len("</answer>") : start], ""):
        earlier = response[:earlier_end].rpartition("<answer>")[2].strip()
        return text if earlier in (text, "") else f"{earlier}, {text}"
    return text


def _from_boxes(response: str) -> Found | None:
    boxes = _boxes(response)
    if not boxes:
        return None
    start, end, text = boxes[-1]
    tail = response[end : end + MAX_ANSWER_LENGTH].lower()
    if len(tail) > 3:
        if (
            "answer" in tail
            and (later := _stated(response[end:]))
            and _VALUE_START.match(later.text)
            and ("final answer" in tail or _CORRECTION.search(tail, 0, tail.rfind("answer")))
        ):
            return later
        if _DENIED_AFTER.match(tail):
            raise NoAnswerError("The response takes back its last answer.")
        if alternative := _ALTERNATIVE.match(response, end):
            text = f"{text} or {_first_sentence(response, alternative.end()).rstrip(') .')}"
    lead = response[max(0, start - 24) : start]
    if _DENIED_BEFORE.search(lead):
        raise NoAnswerError("The response denies the answer in its last box.")
    if " or " in lead and (rival := _RIVAL_BEFORE.search(lead)):
        text = f"{rival[1]} or {text}"
    if len(boxes) == 1:
        return Found(text)
    parts = [(start, text)]
    joiner = ", "
    for earlier_start, earlier_end, earlier in reversed(boxes[:-1]):
        gap = response[earlier_end : parts[-1][0]]
        if len(gap) > _NEAR or not _continues(gap, response[max(0, earlier_start - 40) : earlier_start]):
            break
        joiner = " or " if _HEDGE.search(gap.lower()) else joiner
        parts.append((earlier_start, earlier))
    if any(part != text for _, part in parts):
        text = joiner.join(_with_label(response, *part) for part in reversed(parts))
    return Found(text, boxes=tuple(dict.fromkeys(box for _, _, box in boxes)))


def _continues(gap: str, lead: str) -> bool:
    """Whether the text between two answers sets them side by side, and is neither working nor a correction."""
    gap = gap.lower()
    if _CORRECTION.search(gap):
        return bool(_HEDGE.search(gap[-30:]))
    if _HEDGE.search(gap if len(gap) < 80 else gap[-40:]):
        return True
    lead = lead.lower()
    if "answer" in gap and "answer" not in lead:
        return False
    return bool(_FILLER.fullmatch(gap)) or (len(gap) < 60 and not _WORKING.search(gap) and not _PREMISE.search(lead))


def _with_label(response: str, start: int, text: str) -> str:
    label = _LABEL.search(response[max(0, start - 20) : start])
    return f"{label[1]} = {text}" if label and "=" not in text else text


def _boxes(response: str) -> list[tuple[int, int, str]]:
    """The last outermost boxes that hold something: start, end and content."""
    command = "\\boxed" if "\\boxed" in response else "\\fbox"
    starts: list[int] = []
    position = len(response)
    while len(starts) < MAX_BOXES and (position := response.rfind(command, 0, position)) >= 0:
        starts.append(position)
    boxes: list[tuple[int, int, str]] = []
    for start in reversed(starts):
        if (boxes and start < boxes[-1][1]) or not (opening := _BOX_OPENING.match(response, start)):
            continue
        if opening[1]:
            boxes.append((start, opening.end(), opening[1]))
        elif (end := _closing_brace(response, opening.end())) is None:
            if start == starts[0]:
                raise NoAnswerError("The last box is never closed, or holds too much to read.")
        elif (text := response[opening.end() : end].strip()) not in ("", "...", "answer", "\\text{answer}"):
            boxes.append((start, end + 1, text))
    return boxes


def _closing_brace(text: str, start: int) -> int | None:
    level = 1
    braces = _BRACE.finditer(text, start, start + MAX_ANSWER_LENGTH + 1)
    for _, brace in zip(range(2 * MAX_TOKENS), braces, strict=False):
        level += (brace[0] == "{") - (brace[0] == "}")
        if level == 0:
            return brace.start()
    return None


def _after_hashes(response: str) -> Found | None:
    start = response.rfind("####")
    if start < 0:
        return None
    text = response[start + 4 : start + 5 + MAX_ANSWER_LENGTH].lstrip().partition("\n")[0]
    before = response[max(0, start - _NEAR) : start].rstrip().rpartition("\n")[2]
    if "####" in before and (earlier := before.rpartition("####")[2].strip()) not in (text.strip(), ""):
        text = f"{earlier}, {text}"
    return Found(text) if text else None


def _stated(response: str) -> Found | None:
    """What follows the last "the answer is" or ####."""
    offset = max(0, len(response) - 4 * MAX_ANSWER_LENGTH)
    # Lower case may change a text's length, so only these letters are folded.
    folded = response[offset:].replace("Answer", "answer").replace("ANSWER", "answer")
    statements = (
        list(_STATEMENT.finditer(folded)) if "answer" in folded or "correct" in folded or "答" in folded else []
    )
    statements = [statement for statement in statements[-MAX_BOXES:] if not _REMARK.match(folded, statement.end())]
    hashes = response.rfind("####")
    if hashes >= 0 and (not statements or hashes > offset + statements[-1].start()):
        found = _after_hashes(response)
        # Four hashes also open a Markdown heading.
        if (
            found
            and (_VALUE_START.match(found.text) or "\n" not in response[hashes:].strip())
            and not re.match(r"\d+\. [A-Z*]", found.text)
        ):
            return found
    if not statements:
        return None
    last = statements[-1]
    if _DOUBTED.search(folded[max(0, last.start() - 40) : last.start()]):
        raise NoAnswerError("The response does not stand by its last answer.")
    text = _ITALIC.sub(r"\1", _first_sentence(folded, last.end()))
    if not text or _DANGLING.search(text[-12:].rstrip()):
        raise NoAnswerError(_CUT_OFF)
    if len(statements) > 1 and last.start() - statements[-2].end() < _NEAR:
        between = folded[statements[-2].end() : last.start()]
        earlier = _first_sentence(between, 0)
        gap = between.partition(earlier)[2] if earlier else ""
        if _VALUE_START.match(earlier) and earlier != text and "final" not in gap.lower() and _continues(gap, ""):
            text = f"{earlier}, {text}"
    return Found(text)


def _first_sentence(text: str, start: int) -> str:
    text = text[start : start + MAX_ANSWER_LENGTH + 100]
    if leading := _LEADING.match(text):
        text = text[leading.end() :]
    if display := _DISPLAY.match(text):
        return display[0]
    if items := _ITEMS.match(text):
        return _BULLET.sub("", items[0]).strip()
    if not (end := _SENTENCE_END.search(text)):
        return text.strip()
    sentence = text[: end.start()].strip()
    if alternative := _ALTERNATIVE.match(text, end.start()):
        return f"{sentence} or {text[alternative.end() :].partition(chr(10))[0]}"
    if _DENIED_AFTER.match(text[end.start() : end.start() + _NEAR].lower()):
        raise NoAnswerError("The response takes back its last answer.")
    return sentence


def _last_sentence(response: str) -> Found:
    text = response[-MAX_ANSWER_LENGTH - 1 :].strip()
    if text.endswith(("\\]", "$$", "\\].", "$$.")):
        opening = text.rfind("\\[") if "]" in text[-2:] else text.rfind("$$", 0, len(text) - 3)
        return Found(text[max(0, opening) :], marked=False)
    sentences = [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip(" *-`")]
    while len(sentences) > 1 and _COURTESY.match(sentences[-1]):
        sentences.pop()
    if not sentences:
        raise NoAnswerError("The response is empty.")
    is_formula = "\\begin" in text and not re.search(r"(?<![\\{a-z])[a-z]{4}", text)
    is_list = len(sentences) > 1 and all(_VALUE_START.match(line) and len(line) < 12 for line in sentences[-2:])
    last = text if is_formula or is_list or re.match(r"(?:Yes|No)[.,!]", text) else sentences[-1].strip()
    if last.endswith("?") or _DANGLING.search(last[-12:]):
        raise NoAnswerError(_CUT_OFF)
    bold = _BOLD.findall(last)
    if len(bold) == 1 and _VALUE_START.match(bold[0]) and not re.search(r"\b(?:not|or|than|wrong)\b|n't", last):
        last = bold[0]
    return Found(last, marked=False)
