"""Prompts that share their wording with an evaluation set."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from assay._reading import prompt_text
from assay._text import shorten

GRAM = 8
LEAST_SHARE = 0.6
"""Of the shorter prompt's own words that must lie in shared n-grams."""
LEAST_SHARED = 13
"""Words. A shorter prompt must be there whole."""
LONG_PASSAGE = 50
"""This many shared words are a finding, however long the prompts."""
TEMPLATE_PROMPTS = 4
"""An n-gram in this many different prompts of one file is part of a template, and says nothing."""
_SHORTEST_QUOTED = 5
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_MARKUP = re.compile(r"\*\*|</?(?:b|i|p|br|em|strong)/?>|\\(?:left|right)\b")
_WORD = re.compile(rf"\d+|[{_CJK}]|[^\W\d_{_CJK}]+|[-+*/^=<>]")


def words_of(prompt: Any) -> list[str]:
    """Words, numbers and operators. Case, spacing and punctuation make no other problem, nor does a system message."""
    if isinstance(prompt, list):
        prompt = [each for each in prompt if not isinstance(each, dict) or each.get("role") != "system"]
    return _WORD.findall(_MARKUP.sub(" ", unicodedata.normalize("NFKC", prompt_text(prompt)).casefold()))


def _grams(words: list[str], size: int = GRAM) -> list[int]:
    return list(map(hash, zip(*(words[at:] for at in range(size)), strict=False)))


class Overlap:
    """Every distinct prompt of the audited file is `noted` before any is asked about, to learn its template."""

    def __init__(self, items: Iterable[tuple[str | int, list[str]]], name: str) -> None:
        self._name = name
        self._items: list[tuple[str | int, list[str]]] = []
        self._whole: dict[int, int] = {}
        self._holders: dict[int, list[int]] = {}
        self._uses: Counter[int] = Counter()
        for identifier, words in items:
            if words and self._whole.setdefault(hash(tuple(words)), len(self._items)) == len(self._items):
                for gram in set(_grams(words)):
                    if len(holders := self._holders.setdefault(gram, [])) < TEMPLATE_PROMPTS:
                        holders.append(len(self._items))
                self._items.append((identifier, words))
        self._short_sizes = {len(words) for _, words in self._items} & set(range(_SHORTEST_QUOTED, GRAM))

    def __len__(self) -> int:
        return len(self._items)

    def note(self, words: list[str]) -> None:
        self._uses.update(self._holders.keys() & set(_grams(words)))

    def finding(self, words: list[str]) -> str | None:
        if (item := self._whole.get(hash(tuple(words)))) is not None:
            return f"The prompt is that of {self._label(item)}."
        grams = _grams(words)
        candidates = Counter(item for gram in set(grams) for item in self._rare_holders(gram))
        quoted = [self._whole.get(gram) for size in self._short_sizes for gram in _grams(words, size)]
        for item in [*(item for item, _ in candidates.most_common(5)), *(each for each in quoted if each is not None)]:
            if message := self._compared(words, grams, item):
                return message
        return None

    def _rare_holders(self, gram: int) -> list[int]:
        holders = self._holders.get(gram, [])
        return holders if len(holders) < TEMPLATE_PROMPTS else []

    def _compared(self, words: list[str], grams: list[int], item: int) -> str | None:
        theirs = self._items[item][1]
        if f" {' '.join(theirs)} " in f" {' '.join(words)} ":
            return f"The prompt holds the whole of {self._label(item)}."
        their_grams = _grams(theirs)
        common = set(grams) & set(their_grams)
        template = {gram for gram in common if not self._rare_holders(gram) or self._uses[gram] >= TEMPLATE_PROMPTS}
        template |= {gram for gram in their_grams if not self._rare_holders(gram)}
        shared = sorted(_covered(grams, common - template) - _covered(grams, template))
        own = min(len(words) - len(_covered(grams, template)), len(theirs) - len(_covered(their_grams, template)))
        if len(shared) < min(LONG_PASSAGE, max(LEAST_SHARED, LEAST_SHARE * own)):
            return None
        start = " ".join(words[at] for at in shared[:LEAST_SHARED])
        return (
            f"The prompt shares {len(shared)} words in {GRAM}-grams with {self._label(item)},"
            f" {min(1, len(shared) / own):.0%} of the shorter: {start!r}…"
        )

    def _label(self, item: int) -> str:
        return f"task {shorten(str(self._items[item][0]), 60)} in {self._name}"


def _covered(grams: list[int], chosen: set[int]) -> set[int]:
    """The places of the words that lie in the chosen n-grams."""
    return {place for start, gram in enumerate(grams) if gram in chosen for place in range(start, start + GRAM)}
