"""Similarity from 0 to 1 between an answer and the references of a task."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import regex

_HAN = regex.compile(r"\p{Han}")


def token_f1(answer: Sequence[str], reference: Sequence[str]) -> float:
    return 2 * (Counter(answer) & Counter(reference)).total() / (len(answer) + len(reference))


def rouge_l(answer: Sequence[str], reference: Sequence[str]) -> float:
    return 2 * common_subsequence(answer, reference) / ((len(answer) + len(reference)) or 1)


def common_subsequence(one: Sequence[str], other: Sequence[str]) -> int:
    """The length of the longest. A row of the usual table is one integer, whose zero bits mark its steps."""
    places: dict[str, int] = {}
    for at, word in enumerate(other):
        places[word] = places.get(word, 0) | 1 << at
    row = full = (1 << len(other)) - 1
    for word in one:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & full
    return len(other) - row.bit_count()


def bleu(answer: str, references: Sequence[str]) -> float:
    tokenizer = "zh" if any(map(_HAN.search, references)) else "13a"
    return _share(_sacrebleu(tokenizer).sentence_score(answer, references).score)


def chrf(answer: str, references: Sequence[str]) -> float:
    return _share(_sacrebleu(None).sentence_score(answer, references).score)


def _share(percent: float) -> float:
    return min(1.0, round(percent / 100, 12))


@cache
def _sacrebleu(tokenizer: str | None) -> Any:
    from sacrebleu.metrics.bleu import BLEU  # slow to import, and exact match does without it
    from sacrebleu.metrics.chrf import CHRF

    return BLEU(tokenize=tokenizer, effective_order=True) if tokenizer else CHRF()
