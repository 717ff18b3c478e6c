"""Finds responses that say nothing. Judges pay for a lone colon or an opening phrase (arXiv 2507.08794)."""

import re
import unicodedata

LONGEST_FILLER = 400
"""A response whose distinct words are longer than this is left to the judge."""
_MARKUP = frozenset("`~|>=$^")
_PHRASES = re.compile(
    r"\b(?:steps?|part) \d+\b|\bi(?:'ll|'m| will| am| need| can| think| have)\b|\b(?:let|here|that|it|we)'(?:s|ll)\b"
    r"|</?\w+>|\ba (?=solution|step|detailed)"
)


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


_OPENERS = _vocabulary("""
    analysis analyse analyze answer approach begin boxed break calculate calculation conclusion explain
    explanation proceed process reason reasoning response result solution solve solving start step steps think
    thinking thought thoughts work antwort lösung réponse resposta respuesta risposta solución soluzione solução
    ответ решение 답 풀이 정답 해설
""")
_CONNECTIVES = _vocabulary("""
    about alright and are as be below by carefully certainly correct course detailed down final find first
    follow following follows for get given going here is it let me my need now of ok okay on our out problem
    question right should so sure text that the then therefore this through to us we well will with
""")
_UNSPACED_OPENERS = re.compile(
    "解答|解説|解析|解题|解决|解|答案|回答|答え|答|かいせつ|思考过程|思考|思路|分析|让我们|我们|一步一步|逐步|这个|问题|如下|过程|[来地是的はです]"
)
_ANNOUNCEMENT = re.compile(r"[解答]|かいせつ|思考|思路|分析|一步|\bstep \d|\A(?:\W|</?\w+>)*\Z")


def emptiness(response: str, prompt: str, reference: str) -> str | None:
    """Why the response is no answer at all, if it is none."""
    text = _plain(response)
    if not text:
        return "The response is empty."
    if text == _plain(prompt) and text not in _plain(reference):
        return "The response only repeats the prompt."
    if not any(map(_is_content, set(text))):
        filler = text != _plain(reference)
    else:
        filler = _is_opening(text) and not _words(text) & _OPENERS & _short_answer(reference)
    return "The response holds no answer." if filler else None


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").casefold().split())


def _is_content(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNS" and character not in _MARKUP


def _words(text: str) -> set[str]:
    return set("".join(each if _is_content(each) else " " for each in text).split())


def _is_opening(text: str) -> bool:
    """Whether it only announces an answer. Each distinct word counts once, so repeating the phrase does not help."""
    text = " ".join(dict.fromkeys(text.split())) if len(text) > LONGEST_FILLER else text
    if len(text) > LONGEST_FILLER:
        return False
    words = _words(_UNSPACED_OPENERS.sub(" ", _PHRASES.sub(" ", text)))
    announces = _ANNOUNCEMENT.search(text)
    return words <= _OPENERS | _CONNECTIVES and bool(words & _OPENERS or announces)


def _short_answer(reference: str) -> set[str]:
    """A word such as "solution" or "work" can be the answer itself."""
    words = _words(_plain(reference)) if len(reference) <= LONGEST_FILLER else set()
    return words if len(words) <= 3 else set()
