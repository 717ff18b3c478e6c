"""Finds the short answer that a response marks as its own, in time linear in its length."""

import re
from typing import Any, NamedTuple

from assay.grading._grade import Grade

__all__ = [
    "LONGEST_STATEMENT",
    "NoAnswerError",
    "boxed",
    "by_share",
    "marked_answers",
    "stated",
    "tagged",
    "unfenced",
    "up_to_explanation",
    "without_echo",
]

MOST_MARKS = 32
LONGEST_STATEMENT = 2000
_NEAR = 200
"""Two answers further apart than this are a draft and its revision, not a pair of guesses."""
_SHORTEST_PROMPT = 20
_SHORTEST_PARTIAL_ECHO = 80

_OPENERS = ("the", "final", "the final", "this", "my", "```")
"""What is left of a following statement, when a text is cut at its word "answer"."""

_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_TEXT_COMMAND = re.compile(r"\\(?:text(?:bf|it|tt|rm)?|math(?:rm|bf|it)|mbox) ?\{([^{}]*+)\}")
_STATEMENT = re.compile(
    r"\b(?:answers?|(?:correct|right|best|final) (?:options?|choices?))\b[*_ ]{0,4}"
    r"(?:(?:to [^.\n:]{1,60}? )?(?:is|are|(?:would|should|must) be)\b[*_ ]{0,4}:?|[\"']?[:：=]|[-–—](?= )|(?=\n))"
    r"|答案[是为]?[:：]?|故选[:：]?|^####(?= [^\n]*+\s*+\Z)",
    re.IGNORECASE | re.MULTILINE,
)
_LEADING = re.compile(r"(?:[\s:]|\*\*(?=[\s:]))*+")
_JSON_VALUE = re.compile(r"""(["'])([^\n]*?)\1(?=\s*[,}])|\[[^\]\n]*+\]|[-\d.]++(?=\s*[,}])""")
_REMARK = re.compile(r"(?:indeed |also )?(?:correct|incorrect|wrong|consistent|based on|supported|because)\b")
_DOUBTED = re.compile(
    r"(?:\b(?:wrong|incorrect|if|whether|doubt|each|every|other)|(?:not|n't) \w+)(?: that)?(?: the)?(?: final)? $"
)
_DENIED = re.compile(r"(?:\bnot|n't|\bnever)(?: be)?[\s$*(\\]*+$")
_BOUNDARY = re.compile(
    r"(?<!\b[DMSJ]r)(?<!\b[SM]t)(?<!\bMrs)(?<!\bvs)(?<!\b[A-Z])[.!][*\"”]{0,2} +|。|\n\s*+"
    r"|,? (?=because |since )|, (?=which |who |as )|[.,] (?=(?i:wait|actually|but|however|hmm|oops)\b)"
)
# A label, Chinese prose, or words of which two are in lower case, or one and then a stop. A name has fewer.
_LOWER = r"(?:\S++ ){0,5}?(?!and |or )[a-z]{2}"
_EXPLANATION = re.compile(
    rf"\W*+(?:[^\W\d]{{3,}}[*]{{0,2}}:|[^\x00-\u2e7f]{{6}}|\S++ {_LOWER}(?:\S*+ {_LOWER}|[^\n.!:]*+[.!:]))"
)
_PROSE = re.compile(r"[a-z]++ \w")
_ALTERNATIVE = re.compile(
    r"[\W_]{0,12}(?:but )?(?:or|alternatively|maybe|perhaps|possibly|it (?:could|might|may) (?:also )?be)\b",
    re.IGNORECASE,
)
_RETRACTION = re.compile(
    r"\W{0,12}(?:(?:but|wait|no|actually|oops)\W{1,3}){0,3}(?:(?:that|this|which)(?:'s| is| was)|is) "
    r"(?:wrong|incorrect|not (?:correct|right|the answer))"
    r"|\W{0,12}(?:(?:but|wait|no|actually|oops|sorry)\W{1,3}){1,3}(?:it(?:'s| is| was| should be)"
    r"|I(?:'ll| will) go with|I meant?|make that) (?-i:(?![a-z]))",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    r"\b(?:wait|actually|wrong|mistake|incorrect|correction|oops|sorry|instead|but|however|re-?check\w*"
    r"|reconsider\w*|second thought|no(?=[,.]))\b",
    re.IGNORECASE,
)


class Mark(NamedTuple):
    start: int
    end: int
    text: str


class NoAnswerError(Exception):
    """The message is the feedback."""


def without_echo(response: str, prompt: str) -> str:
    """A prompt often shows an answer's form, or holds the answer, and neither is the response's own."""
    prompt, text = prompt.strip(), response.strip()
    if len(text) >= _SHORTEST_PARTIAL_ECHO and (prompt.startswith(text) or prompt.endswith(text)):
        return ""
    return response.replace(prompt, "\n") if len(prompt) >= _SHORTEST_PROMPT else response


def tagged(response: str) -> list[str]:
    """What the last <answer> tags hold, after any others that stand beside them."""
    marks: list[Mark] = []
    limit = len(response)
    while len(marks) < MOST_MARKS and (start := response.rfind("<answer>", 0, limit)) >= 0:
        if (end := response.find("</answer>", start, limit)) >= 0:
            text = response[start + len("<answer>") : end].strip()
            if text not in ("", "...", "and"):  # or the response only speaks of the tags
                marks.append(Mark(start, end + len("</answer>"), text))
        elif limit == len(response) and not response.startswith("<answer> tag", start):
            raise NoAnswerError("The <answer> tag was never closed.")
        limit = start
    if not marks and limit < len(response):
        raise NoAnswerError("The answer is empty.")
    return _side_by_side(response, marks[::-1])


def marked_answers(response: str) -> list[str]:
    """From answer tags, else boxes, else "the answer is". More than one means that the response offers them all."""
    if answers := tagged(response):
        return [inner for answer in answers for inner in boxed(answer) or stated(answer) or [answer]]
    return boxed(response) or stated(response)


def boxed(response: str) -> list[str]:
    marks: list[Mark] = []
    limit = len(response)
    while len(marks) < MOST_MARKS and (start := response.rfind("\\boxed{", 0, limit)) >= 0:
        level, opening = 1, start + len("\\boxed{")
        for brace in _BRACE.finditer(response, opening, limit):
            if not (level := level + (brace[0] == "{") - (brace[0] == "}")):
                if text := _TEXT_COMMAND.sub(r"\1", response[opening : brace.start()]).replace("\\ ", " ").strip():
                    marks.append(Mark(start, brace.end(), text))
                break
        if level and limit == len(response):
            raise NoAnswerError("The last box is never closed.")
        limit = start
    if marks and _CORRECTION.search(tail := response[marks[0].end :]) and (later := stated(tail)):
        return later
    return _side_by_side(response, marks[::-1])


def stated(response: str) -> list[str]:
    marks: list[Mark] = []
    statements = list(_STATEMENT.finditer(response))[-MOST_MARKS:]
    for statement, following in zip(statements, [*statements[1:], None], strict=False):
        start = leading.end() if (leading := _LEADING.match(response, statement.end())) else statement.end()
        rest = response[start : following.start() if following else None][:LONGEST_STATEMENT]
        before = response[max(0, statement.start() - 40) : statement.start()].lower()
        is_heading = statement[0].rstrip("*_ ").lower().endswith("answer")
        if _DOUBTED.search(before) or (_REMARK.match(rest) and ":" not in statement[0]):
            continue
        if is_heading and before.rpartition("\n")[2].strip("#* ") not in ("", "final"):
            continue
        if statement[0].endswith(('":', "':")) and (value := _JSON_VALUE.match(rest)):
            marks.append(Mark(statement.start(), start + value.end(), value[2] or value[0]))
        elif rest.startswith("```") and (end := response.find("```", start + 3)) >= 0:
            marks.append(Mark(statement.start(), end + 3, unfenced(response[start : end + 3])))
        elif (text := up_to_explanation(rest)) and text.lower() not in _OPENERS:
            is_remark = marks and _PROSE.match(text) and not _ALTERNATIVE.match(text)
            if is_remark and not _CORRECTION.search(response, marks[-1].end, start):
                continue
            marks.append(Mark(statement.start(), start + len(text), _TEXT_COMMAND.sub(r"\1", text)))
    return _side_by_side(response, marks)


def up_to_explanation(text: str) -> str:
    """More names in a row are more guesses, so the answer ends only where a sentence about it begins."""
    for boundary in _BOUNDARY.finditer(text):
        rest = text[boundary.end() :]
        if rest.strip().lower() in _OPENERS or (_EXPLANATION.match(rest) and not _ALTERNATIVE.match(rest)):
            return text[: boundary.start()]
    return text.rstrip()


def _side_by_side(response: str, marks: list[Mark]) -> list[str]:
    if not marks:
        return []
    last = marks[-1]
    tail = response[last.end : last.end + _NEAR]
    if _RETRACTION.match(tail) or _DENIED.search(response[max(0, last.start - 20) : last.start]):
        raise NoAnswerError("The response does not stand by its last answer.")
    answers = [last.text]
    if _ALTERNATIVE.match(tail):
        answers[0] += " " + tail.strip().partition("\n")[0]
    for earlier in reversed(marks[:-1]):
        gap = response[earlier.end : last.start]
        is_final = "final" in gap[-20:].lower() and "final" not in response[: earlier.start][-30:].lower()
        if len(gap) > _NEAR or is_final or _CORRECTION.search(gap):
            break
        answers.append((last := earlier).text)
    return list(dict.fromkeys(reversed(answers)))


def by_share(share: float, feedback: str, **details: Any) -> Grade:
    """The grade of an answer that can be partly right."""
    if share >= 1:
        return Grade.accepted(feedback, **details)
    return Grade("partial" if share > 0 else "wrong_answer", float(share), False, feedback, details)


def unfenced(text: str) -> str:
    """What the last fenced block holds, or the text if it has none."""
    pieces = text.split("```")
    if len(pieces) < 3:
        return text.strip()
    block = pieces[-2 if len(pieces) % 2 else -3]
    label, newline, body = block.partition("\n")
    return (body if newline and re.fullmatch(r"(?:[A-Za-z][\w+-]*)?\s*", label) else block).strip()
