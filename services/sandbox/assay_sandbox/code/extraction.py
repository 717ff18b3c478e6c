"""Which of a response's blocks is its program. Only one is ever run, so offering several gains nothing."""

import re
from collections.abc import Collection

from assay_sandbox.blocks import code_blocks
from assay_sandbox.languages import Language

_MOST_BLOCKS = 32
_WORD = re.compile(r"[^\W\d]\w*")


def find_program(response: str, language: Language, wanted: Collection[str]) -> str | None:
    """The last block that is a solution, with the blocks that define what it lacks.

    `wanted` are the names that the tests use; with none, a solution is a program that reads its input.
    """
    blocks = code_blocks(response, language.tags)[-_MOST_BLOCKS:]
    if len(blocks) <= 1:
        return blocks[0] if blocks else None
    defined = [language.definitions(block) for block in blocks]
    order = range(len(blocks) - 1, -1, -1)
    if wanted:
        main = max(order, key=lambda at: len(defined[at].intersection(wanted)))
    else:
        signs = [[bool(sign.search(block)) for sign in language.program_signs] for block in blocks]
        main = max(order, key=signs.__getitem__)
    chosen, have, used = {main}, set(defined[main]), set(_WORD.findall(blocks[main])).union(wanted)
    if not wanted:
        chosen |= _driver_after(main, blocks, defined, language)
        if signs[main][0] and not signs[main][-1]:  # it reads, and a later block prints
            last = next((at for at in order if signs[at][-1]), main)
            chosen.update(range(main, last + 1))
    for at in [*order, *order]:  # twice, since a helper may need another
        if (
            at not in chosen
            and defined[at] & used - have
            and not defined[at] & have
            and language.only_defines(blocks[at])
        ):
            chosen.add(at)
            have |= defined[at]
            used.update(_WORD.findall(blocks[at]))
    return "\n".join(blocks[at] for at in sorted(chosen, key=lambda at: (not language.only_defines(blocks[at]), at)))


def _driver_after(main: int, blocks: list[str], defined: list[set[str]], language: Language) -> set[int]:
    """A block of functions does nothing until a later one calls them."""
    if not language.only_defines(blocks[main]):
        return set()
    callers = [at for at in range(main + 1, len(blocks)) if defined[main].intersection(_WORD.findall(blocks[at]))]
    return {at for at in callers[-1:] if not defined[at] & defined[main]}
