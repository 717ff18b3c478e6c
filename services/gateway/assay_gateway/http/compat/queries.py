"""Finds where the prompt ends in an OpenRLHF query, so that an example answer in the prompt is never graded.

A query is the prompt's tokens and the response's, decoded together. Its prompt may have been cut on the left, and
decoding may have changed spaces, composed accents, or replaced an image or an unknown character with other text.
"""

import unicodedata

from assay._errors import InvalidTaskError

MAX_SEARCHED = 2**20
"""Characters of a prompt, and of a query, that are searched when the one does not simply begin the other."""
_ANCHOR = 16
"""Fewer characters in common than this could be chance."""


def response_in(query: str, prompt: str) -> str:
    """What follows the prompt in a query. Raises InvalidTaskError if the prompt cannot be found."""
    if query.startswith(prompt):
        return query[len(prompt) :]
    wanted, _ = _skeleton(prompt[-MAX_SEARCHED:])
    seen, ends = _skeleton(query[:MAX_SEARCHED])
    if not wanted:
        return query
    uncut = seen.startswith(wanted[:_ANCHOR])
    searches = (_after_ending, _after_overlap) if uncut else (_after_overlap, _after_ending)
    for search in searches:
        if length := search(seen, wanted):
            trailing_space = prompt[len(prompt.rstrip()) :]
            return query[ends[length - 1] :].removeprefix(trailing_space)
    raise InvalidTaskError("The prompt cannot be found in the query, so the response cannot be told from it.")


def _skeleton(text: str) -> tuple[str, list[int]]:
    """The characters that survive a tokenizer, and for each the place in the text just after it."""
    characters = []
    ends = []
    for end, character in enumerate(text, 1):
        parts = character if character.isascii() else unicodedata.normalize("NFKD", character)
        for part in parts:
            if not part.isspace() and part != "\N{REPLACEMENT CHARACTER}":
                characters.append(part)
                ends.append(end)
    return "".join(characters), ends


def _after_ending(seen: str, prompt: str) -> int:
    """Where the prompt's last words end in the query, or 0.

    They may recur in the prompt, as turn headers do, so they are passed as often as it has them.
    """
    if seen.startswith(prompt):
        return len(prompt)
    ending = prompt[-_ANCHOR:]
    in_prompt = in_query = -1
    while (in_prompt := prompt.find(ending, in_prompt + 1)) >= 0:
        in_query = seen.find(ending, in_query + 1)
        if in_query < 0:
            return 0
    return in_query + len(ending)


def _after_overlap(seen: str, prompt: str) -> int:
    """The longest end of the prompt that begins the query, by Knuth, Morris and Pratt's prefix function."""
    text = f"{seen[: len(prompt)]} {prompt}"  # neither side holds a space
    borders = [0] * len(text)
    for at in range(1, len(text)):
        length = borders[at - 1]
        while length and text[at] != text[length]:
            length = borders[length - 1]
        if text[at] == text[length]:
            length += 1
        borders[at] = length
    return borders[-1] if borders[-1] >= min(_ANCHOR, len(prompt)) else 0
