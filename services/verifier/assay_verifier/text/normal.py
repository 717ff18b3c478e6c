"""SQuAD's normalisation, for every script, and keeping the marks that change what a number or a name is."""

import re
import unicodedata

import regex

_ARTICLES = frozenset({"a", "an", "the"})
_LATIN_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_BARE_POINT = re.compile(r"(?<![\w.])\.(?=\d)")
_DASHES = str.maketrans("−–—‐⁄", "----/")
# The first group is kept: a sign, a mark between digits, and the ends of C++, C# and O-.
_PUNCTUATION = regex.compile(
    r"((?<![\w-])-(?=\$?\d)|(?<=\d)[.,/:^*+=×÷-](?=\d)|(?<=\b\p{L}{1,2}\+?)(?:[+#]|-(?![\w-]))|[<>≤≥](?= ?\d))"
    r"|[\p{P}\p{S}\p{Cf}]"
)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")
_LITERAL = regex.compile(rf"{_UNSPACED.pattern}|\w+|\S")
_ALPHANUMERIC = regex.compile(r"[\p{L}\p{M}\p{N}]+")


def tokens(text: str, *, gap: str = "") -> list[str]:
    """`gap` replaces punctuation. A text of nothing but articles or punctuation keeps them."""
    folded = _folded(text)
    words = _words(folded, gap)
    # A last "a" is a name, as in "vitamin A".
    return [word for word in words[:-1] if word not in _ARTICLES] + words[-1:] or folded.split()


def all_words(text: str) -> list[str]:
    """With the articles."""
    return _words(_folded(text), " ")


def literal_words(text: str) -> list[str]:
    """Words and punctuation marks, as they are written."""
    return _LITERAL.findall(text)


def rouge_words(text: str) -> list[str]:
    """Runs of letters and digits in lower case, as in Google's rouge-score, but of any script."""
    return _ALPHANUMERIC.findall(_UNSPACED.sub(r" \g<0> ", text.lower()))


def same_text(text: str, *others: str) -> bool:
    """Both readings of punctuation are tried: "U.S." is "US", and "Jean-Paul" is "Jean Paul"."""
    return any(tokens(text, gap=gap) in (tokens(other, gap=gap) for other in others) for gap in ("", " "))


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold().translate(_DASHES)
    return unicodedata.normalize("NFC", _LATIN_ACCENT.sub("", decomposed))


def _words(folded: str, gap: str) -> list[str]:
    text = _BARE_POINT.sub("0.", _THOUSANDS.sub("", folded))
    text = _PUNCTUATION.sub(lambda mark: mark[1] or gap, text)
    return (text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)).split()
