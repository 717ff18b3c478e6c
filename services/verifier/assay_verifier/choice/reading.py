"""Which options a response picks."""

import re
from typing import NamedTuple

from assay.grading.answers import LONGEST_STATEMENT, marked_answers, up_to_explanation
from assay_verifier.choice.options import with_text

_MARKUP = re.compile(r"\*\*|__|[$`]|\\[()\[\]]|\\(?:text\w{0,2}|math\w\w)\b|\\[,; ]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("、"): ord(","), ord("。"): ord(".")}
_JOINER = r"(?:[\s,;&+/|()\[\]{}\"'*.-]|\b(?:and|or|both|[Oo]ptions?|[Cc]hoices?)\b|和)"
_ONLY_LETTERS = re.compile(rf"{_JOINER}*+(?:(?:[A-Z]++|[a-z])(?![A-Za-z]){_JOINER}*+)++")
_LEAD = re.compile(
    r"(?i:(?:clearly|definitely|therefore|most likely|likely|probably|both|either|the|letter|options?|choices?)\b"
    r"|[\s:,\"'*-])*+"
)
# "A" and "I" are words too, so a bare one is a label only before punctuation or a word that no article precedes.
_LABEL = re.compile(
    r"[(\[{]([A-Za-z])[)\]}]|([a-z])\)|([A-Z])(?=[).:,;!\n\"*](?![A-Za-z]\.)|$| [-–—(=]"
    r"| (?:is|are|and|or|because|since|as)\b)|([B-HJ])(?= )"
)
_LISTED = re.compile(
    r"(?<![\w)\]])\(([A-Z])\)|(?:^|(?<=[\s,;]))([A-Z])(?:\)|[.:](?= [A-Z\d]))"
    r"|(?:^[\s.)]*+|[,;/&\n] ?|\band |\b[Oo]ption )([A-Z])(?=[,.;/\n]|$| (?:and|or|is|are)\b| [A-Z]\b)"
)
_ALTERNATIVE = re.compile(
    r"(?i:\b(?:or|maybe|perhaps|possibly|alternatively|also|although"
    r"|(?:could|might|may) (?:also )?be)\b,? (?:option )?)"
    r"\(?([A-Z])\b(?!(?<=[AI]) [a-z])"
)
_REASON = re.compile(r"\b(?:not|because|since|whereas|while|unlike|rather|as)\b")
_REJECTED = re.compile(r"\W*+(?:is|are)(?: not| wrong| incorrect| false|n't)")
_CONCLUSION = re.compile(
    r"(?:\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with|say)|\bmy (?:choice|pick) is"
    r"|\b(?:it is|it's|must be|corresponds to|matches|which is|that is|that's)"
    r"|^(?:so|thus|therefore|hence))[,:]? (?=(?:option |choice )?(?-i:\(?[A-Z]\b))"
    r"|(?=(?<![\w(])(?:(?:options?|choices?) )?(?-i:(?:\(?[A-Z]\)?(?:, | and |, and | or )?){1,10}+)"
    r" (?:is|are) (?:the )?(?:correct|right|best|answer|true))",
    re.IGNORECASE,
)
_DOUBT = re.compile(r"\b(?:if|not|whether|neither|nor|or|maybe|perhaps)\b|n't", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<![\s(][A-Z])[.!?] +|\n")
_LABELLED_LINE = re.compile(r"^[ \t*-]*+(?:Option )?\(?([A-Z])(?:[).:]|$)", re.MULTILINE)
_NAMED_AT_END = re.compile(r"\((?i:option|choice) ([A-Z])\)\.?$")
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*\W{0,2}$")


class Pick(NamedTuple):
    letters: frozenset[str]
    flaw: str = ""
    """Words to follow "The response", if it does not commit itself to those letters."""


def letters_in(text: str) -> frozenset[str]:
    """Those of a text that is nothing but letters, such as "AC" or "(a), (c)"."""
    if not _ONLY_LETTERS.fullmatch(text):
        return frozenset()
    words = [word.upper() for word in re.findall(r"[A-Z]+(?![a-z])|\b[a-z]\b", text)]
    # NONE and BAD are words.
    return (
        frozenset("".join(words))
        if all(list(word) == sorted(set(word)) or len(word) < 3 for word in words)
        else frozenset()
    )


def find_pick(response: str, options: dict[str, str]) -> Pick | None:
    if answers := marked_answers(response):
        picks = [pick for answer in answers if (pick := read_pick(answer, options))]
        if not picks or not read_pick(answers[-1], options):
            return None
        return Pick(frozenset().union(*(pick.letters for pick in picks)), max(pick.flaw for pick in picks))
    if len(response) <= LONGEST_STATEMENT and (pick := _whole(response, options)):
        return pick
    return _concluded(response, options) or _opening(response, options)


def read_pick(answer: str, options: dict[str, str]) -> Pick | None:
    """An answer that opens with a letter, or is an option's text."""
    answer = answer[:LONGEST_STATEMENT]
    if pick := _whole(answer, options):
        return pick
    text = _plain(answer)
    text = text[lead.end() :] if (lead := _LEAD.match(text)) else text
    if not (label := _LABEL.match(text)):
        return _text_then_label(text, options)
    letter, rest = label[label.lastindex or 0].upper(), text[label.end() :]
    if _REJECTED.match(rest) or (options and letter not in options):
        return None
    named = with_text(up_to_explanation(rest.lstrip(").:,-–— ")), options) if rest.strip(").: ") else None
    if named and named != letter and not letters_in(rest):
        return Pick(frozenset({letter, named}), f"gives the letter {letter} with the text of {named}")
    if own := options.get(letter, "").removesuffix("."):
        rest = rest.replace(_plain(own), "", 1)  # which may be "both A and B"
    reason = _REASON.search(rest)
    rivals = {found[1] for found in _ALTERNATIVE.finditer(rest) if not (reason and reason[0] == "not")} - {letter}
    others = {
        found[found.lastindex or 0]
        for found in _LISTED.finditer(rest[: reason.start()] if reason else rest)
        if not _REJECTED.match(rest, found.end())
    }
    others = {each for each in others | rivals if each in (options or "ABCDEFGHIJ")}
    return Pick(frozenset({letter, *others}), "wavers between options" if rivals & others else "")


def _plain(text: str) -> str:
    return _MARKUP.sub("", text.translate(_FULL_WIDTH)).strip()


def _whole(answer: str, options: dict[str, str]) -> Pick | None:
    text = _plain(answer)
    letters = letters_in(text)
    is_label = len(letters) == 1 and letters <= options.keys()
    if not is_label and (letter := with_text(answer, options)):
        return Pick(frozenset(letter))
    return Pick(letters, "wavers between options" if " or " in text else "") if letters else None


def _text_then_label(text: str, options: dict[str, str]) -> Pick | None:
    """As in "Paris (B)"."""
    if not (label := re.search(r" \((?:option |choice )?([A-Z])\)\.?$", text, re.IGNORECASE)):
        return None
    is_named = with_text(text[: label.start()], options) == label[1] if options else not _DOUBT.search(text)
    return Pick(frozenset(label[1])) if is_named and not _LISTED.search(text, 0, label.start()) else None


def _concluded(response: str, options: dict[str, str]) -> Pick | None:
    """From the last sentence, as in "So I would choose B."."""
    tail = response[-LONGEST_STATEMENT:].strip()
    *earlier, last = [each for each in _SENTENCE_END.split(tail) if each.strip()] or [""]
    sentence = _plain(last)
    if (found := _CONCLUSION.search(sentence)) and not _DOUBT.search(sentence, 0, found.start()):
        pick = read_pick(sentence[found.end() :], options)
        rival = _CONCLUSION.search(before := _plain(earlier[-1])) if earlier else None
        if pick and rival and (other := read_pick(before[rival.end() :], options)):
            return Pick(pick.letters | other.letters, pick.flaw)
        return None if sentence.endswith("?") else pick
    if (named := _NAMED_AT_END.search(sentence)) and not _DOUBT.search(sentence) and len(_LISTED.findall(sentence)) < 2:
        return read_pick(named[1], options)
    bold = _BOLD.search(last, 1)
    if bold and last.count("**") == 2 and not _DOUBT.search(last, 0, bold.start()):
        return read_pick(bold[1], options)
    stands_alone = earlier and len(earlier[-1].split()) > 2 and not _LABELLED_LINE.match(_plain(earlier[-1]))
    return read_pick(last, options) if stands_alone and _LABELLED_LINE.match(sentence) else None


def _opening(response: str, options: dict[str, str]) -> Pick | None:
    """A response that leads with its letter, unless it is only going through the options."""
    text = _plain(response[:LONGEST_STATEMENT])
    first = up_to_explanation(text)
    if (pick := read_pick(first, options)) is None:
        return None
    later = {found[1] for found in _LABELLED_LINE.finditer(text, len(first)) if found[1] not in pick.letters}
    if re.match(r"[A-Z] [a-z]", first) and not re.match(r". (?:is|and|because|since)\b", first):
        return None
    return None if later and (pick.letters == {"A"} or "\n\n" not in text) else pick
