"""Finds the final answer in a response, in time linear in its length."""

import re

from msgspec import Struct

from assay_verifier.math.limits import MAX_ANSWER_LENGTH, MAX_BOXES, MAX_TOKENS
from assay_verifier.math.options import Format
from assay_verifier.math.vocabulary import SMALL_NUMBERS


class Found(Struct):
    text: str
    marked: bool = True
    """Whether the response said that this is its answer."""
    boxes: tuple[str, ...] = ()
    """Every box, for an answer whose parts are given far apart."""
    restated: str = ""
    """What is called the answer just after the box."""


class NoAnswerError(Exception):
    """The message is the feedback."""


_NEAR = 240
"""How far from a box words can still be about it."""
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_BOX_OPENING = re.compile(r"\\(?:boxed|fbox|framebox)(?:\s{0,3}\{| ([-\d][\d.,/]{0,40}+)(?=\$|\s*$))")
_STATEMENT = re.compile(
    r"answers?\b[*_ }]{0,4}(?:(?:to [^.\n:]{1,60}? )?(?:is|are|would be|should be|will be|must be)\b[*} ]{0,4}:?"
    r"|\"?[:：=]|[-–—] (?=\S)|\n)"
    r"|(?:答案[是为]?|故选)[:：]?|(?:correct|right) (?:option|choice) is:?"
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
_HEDGE = re.compile(
    r"\b(?:or|alternative(?:ly)?|maybe|perhaps|possibly|another possib\w+|guess|(?:option|candidate) \d"
    r"|(?:could|might|may|can) (?:also |well )?be)\b"
)
_FILLER = re.compile(
    r"(?:\\(?:text|quad|qquad|mathrm|[()\[\],; \\])|\b(?:and|also|then|it|is|the|answer|final|part)\b"
    r"|\(?\b(?:[a-e]|i{1,3}|\d)[).]|\\?[a-z]{1,7}(?:_\{?\w{1,5}\}?)?(?:\([a-z]\))? ?=|[\s,;.:$*&{}()•-])*+"
)
_ANSWERS_AGAIN = re.compile(r"[\s$.\\)\]]*+(?:so|thus|therefore|hence),? the answer is[\s$:\\(\[]*+")
_WORKING = re.compile(r"[.\n=]|arrow|implies|\b(?:so|thus|therefore|hence|then|giv\w+|which|get|making|i\.e|means)\b")
_PREMISE = re.compile(r"\b(?:since|because|with|using|given|substituting|from|as)\b")
_RIVAL_BEFORE = re.compile(r"(?<![\w{^])(-?\d[\d./]*+)[$, ]*+or(?:\\\(|[ $])*+$")
_DOUBTED = re.compile(
    r"\b(?:wrong|incorrect) $"
    r"|(?:\b[Ii]f|doubt|[Ss]uppose|[Aa]ssum\w+|whether|(?:not|n't) \w+)(?: that)? the (?:final )?$"
)
_REMARK = re.compile(
    r"\s*(?:indeed |also |not )?(?:correct|consistent|reasonable|valid|unique|verified|confirmed|right)\b"
)
_LABEL = re.compile(r"(?:^|[\s$(\[,;])(\\?[A-Za-z](?:_\{?\w{1,5}\}?)?) ?= ?[$ ]{0,2}$")
_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n't(?: be)?|\bnot be|\bnever|\bcannot be|\\neq?|≠)(?: equal to)?(?:\\[(\[]|[\s$*}])*+$"
)
_GAP = r"(?:\\[)\]]|[\s$*,.])*+"
_SECOND_THOUGHT = r"(?:(?:but|oh|hmm|wait|no|actually|sorry|oops|correction)\b[\s,.:!—]*+){1,5}+"
_DENIED_AFTER = re.compile(
    r"(?:\\[)\]]|[\s$*,.])*+(?:which |that |this |but that |but this )?(?:is|was|would be) "
    r"(?:wrong|incorrect|not (?:the answer|correct|right))"
    rf"|{_GAP}{_SECOND_THOUGHT}(?:(?:that|this)(?:'s| is| was) (?:wrong|incorrect|not (?:correct|right))"
    r"|i made an? (?:mistake|error))"
)
_REPLACED = re.compile(
    rf"{_GAP}{_SECOND_THOUGHT}(?:it(?:'s| is| should be| must be)|make that|i meant?)? ?"
    r"(\$[^$\n=]{1,60}\$|-?\d[\d,./]{0,40}+)[\s.!]*+$"
)
_ALTERNATIVE = re.compile(
    r"(?:\\[)\]]|[\s$*,.(])*+(?:\\text\{ ?)?(?:or|alternatively,?|(?:but )?it (?:could|might|may) (?:also )?be)"
    r"(?: maybe| perhaps| possibly| it is| it's| the answer is)*+(?:\\\(|[\s$*}])*+"
    rf"(?=[-\d\\]|[a-z][-+^/]\d|(?:{SMALL_NUMBERS.replace(' ', '|')})\W*$)",
    re.IGNORECASE,
)
_RESTATED = re.compile(
    rf"{_GAP}(?:(?:(?:so|thus|therefore|hence),? )?(?:the )?answer(?: is:?|:)|####)"
    r"[ $*]*+(-?\d[\d,./]{0,40}+)[$*.]*+(?:\n|\s*+$)"
)
_COURTESY = re.compile(
    r"\W*(?:i hope|hope (?:this|that)|let me know|feel free|please let|done|q\.?e\.?d)", re.IGNORECASE
)
_DANGLING = re.compile(
    r"(?:\b(?:the|is|are|to|of|and|or|we|by|so|than|that|then|but)|[-+*/=,(]|\\[a-z]*)$(?<!\\pi)(?<!\\infty)(?<!\\circ)(?<!\*\*)"
)
_WRAPPED = re.compile(r'^(?:[*_"“]|<<<)([^*_"”>]{1,200})(?:[*_"”]|>>>)\.?$|^([^_]{1,200})__\.?$')
_END_OF_PROOF = re.compile(r"(?<=[.\n])\s{0,9}(?:\$|\\\()? ?(?:\\(?:blacksquare|square|Box|qed)|[∎□■]) ?(?:\$|\\\))?$")
_TENTATIVE = re.compile(
    r"(?:(?:Now|Next|First|Then),? )?(?:let|assum|suppos|try|check|test|consider|see|substitut|plug)(?:e|ing|'s)?\b",
    re.IGNORECASE,
)
_JSON_VALUE = re.compile(r'\s*+(?:"([^"\n]{1,2000})"|([-+\d.eE]{1,200}))\s*+[,}]')
_CONCLUDES = re.compile(r"\b(?:so|then|thus|hence|gives|yields|shows|get|find|obtain|have)\b|[,:] (?:the|there|it)\b")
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
    if found := _from_boxes(response):
        return found
    response = response.rstrip()
    if mark := _END_OF_PROOF.search(response, max(0, len(response) - 30)):
        response = response[: mark.start()]
    return _stated(response) or _last_sentence(response)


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
    restated = ""
    if len(tail) > 3:
        if (
            "answer" in tail
            and (later := _stated(response[end:]))
            and _VALUE_START.match(later.text)
            and ("final answer" in tail or _CORRECTION.search(tail, 0, tail.rfind("answer")))
        ):
            return later
        if replaced := _REPLACED.match(tail):
            return Found(response[end:][replaced.start(1) : replaced.end(1)])
        if _DENIED_AFTER.match(tail):
            raise NoAnswerError("The response takes back its last answer.")
        if alternative := _ALTERNATIVE.match(response, end):
            text = f"{text} or {_first_sentence(response, alternative.end()).rstrip(') .')}"
        elif again := _RESTATED.match(tail):
            restated = again[1]
    lead = response[max(0, start - 24) : start]
    if _DENIED_BEFORE.search(lead):
        raise NoAnswerError("The response denies the answer in its last box.")
    if " or " in lead and (rival := _RIVAL_BEFORE.search(lead)):
        text = f"{rival[1]} or {text}"
    if len(boxes) == 1:
        return Found(text, restated=restated)
    parts = [(start, text)]
    joiner = ", "
    for earlier_start, earlier_end, earlier in reversed(boxes[:-1]):
        gap = response[earlier_end : parts[-1][0]]
        if len(gap) > _NEAR or not _continues(gap, response[max(0, earlier_start - 40) : earlier_start]):
            break
        joiner = (
            " or " if _HEDGE.search(gap.lower()) else " = " if gap.strip(" $") == "=" and len(boxes) == 2 else joiner
        )
        parts.append((earlier_start, earlier))
    if any(part != text for _, part in parts):
        text = joiner.join(_with_label(response, *part) for part in reversed(parts))
    return Found(text, boxes=tuple(dict.fromkeys(box for _, _, box in boxes)), restated=restated)


def _continues(gap: str, lead: str) -> bool:
    """Whether the text between two answers sets them side by side, and is neither working nor a correction."""
    gap = gap.lower()
    if _CORRECTION.search(gap):
        return bool(_HEDGE.search(gap[-30:]))
    if _HEDGE.search(gap if len(gap) < 80 else gap[-40:]):
        return True
    lead = lead.lower()
    if gap.strip(" $") == "=" or ("answer is" in lead[-20:] and _ANSWERS_AGAIN.fullmatch(gap)):
        return True
    if "answer" in gap and "answer" not in lead:
        return False
    return bool(_FILLER.fullmatch(gap)) or (len(gap) < 60 and not _WORKING.search(gap) and not _PREMISE.search(lead))


def _with_label(response: str, start: int, text: str) -> str:
    label = _LABEL.search(response[max(0, start - 20) : start])
    return f"{label[1]} = {text}" if label and "=" not in text else text


def _boxes(response: str) -> list[tuple[int, int, str]]:
    """The last outermost boxes that hold something: start, end and content."""
    starts: list[int] = []
    for command in ("\\boxed", "\\fbox", "\\framebox"):
        position, room = len(response), len(starts) + MAX_BOXES
        while len(starts) < room and (position := response.rfind(command, 0, position)) >= 0:
            starts.append(position)
    starts = sorted(starts, reverse=True)[:MAX_BOXES]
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
        list(_STATEMENT.finditer(folded))
        if "answer" in folded or "correct" in folded or "答" in folded or "选" in folded
        else []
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
    text = _WRAPPED.sub(r"\1\2", _first_sentence(folded, last.end()))
    if '"' in last[0] and (field := _JSON_VALUE.match(folded, last.end())):
        text = field[1] or field[2]
    elif '"' in last[0] and "}" not in folded[last.end() :]:
        raise NoAnswerError(_CUT_OFF)
    if not text or _DANGLING.search(text[-12:].rstrip()):
        raise NoAnswerError(_CUT_OFF)
    if len(statements) > 1 and last.start() - statements[-2].end() < _NEAR:
        between = folded[statements[-2].end() : last.start()]
        earlier = _first_sentence(between, 0)
        gap = between.partition(earlier)[2] if earlier else ""
        supersedes = "final" in gap.lower() and "final" not in folded[: statements[-2].start()][-8:].lower()
        if _VALUE_START.match(earlier) and earlier != text and not supersedes and _continues(gap, ""):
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
    tail = text[end.start() : end.start() + _NEAR]
    if replaced := _REPLACED.match(tail.lower()):
        return tail[replaced.start(1) : replaced.end(1)]
    if _DENIED_AFTER.match(tail.lower()):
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
    is_working = _TENTATIVE.match(last) and not _CONCLUDES.search(last)
    if is_working or last.endswith(("?", ":")) or _DANGLING.search(last[-12:]):
        raise NoAnswerError(_CUT_OFF)
    bold = _BOLD.findall(last)
    ends_in_bold = last.rstrip(".").endswith("**") and not any(map(str.isdigit, last))
    if (
        len(bold) == 1
        and (ends_in_bold or _VALUE_START.match(bold[0]))
        and not re.search(r"\b(?:not|n?or|never|than|wrong|maybe|perhaps|might|if)\b|n't", last)
    ):
        last = bold[0]
    return Found(last, marked=False)
