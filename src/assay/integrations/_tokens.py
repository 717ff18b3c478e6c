"""Reads a response from its tokens. Trainers strip special tokens, among which many models have their marks."""

from collections.abc import Collection, Sequence
from typing import Any


def end_tokens_of(tokenizer: Any) -> frozenset[int]:
    """The ids with which a tokenizer ends and pads a text."""
    ids = (getattr(tokenizer, name, None) for name in ("eos_token_id", "pad_token_id"))
    return frozenset(token for token in ids if token is not None)


def decode_with_marks(tokenizer: Any, tokens: Sequence[int], end_tokens: Collection[int]) -> str:
    """Decode a response with its special tokens, but for those that end it."""
    return str(tokenizer.decode(without_ending(tokens, end_tokens), skip_special_tokens=False))


def without_ending(tokens: Sequence[int], end_tokens: Collection[int]) -> Sequence[int]:
    length = len(tokens)
    while length and tokens[length - 1] in end_tokens:
        length -= 1
    return tokens[:length]


def lengths(tokens: Sequence[int], most_tokens: int | None, end_tokens: Collection[int]) -> dict[str, Any]:
    """A response's `tokens` and, where the limit is known, `truncated`."""
    if most_tokens is None:
        return {"tokens": len(tokens)}
    return {"tokens": len(tokens), "truncated": len(tokens) >= most_tokens and tokens[-1] not in end_tokens}
