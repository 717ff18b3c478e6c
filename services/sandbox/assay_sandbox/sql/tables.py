"""Compares the results of two queries."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

MAX_ARRANGEMENTS = 2000
"""Partial orders of columns that are tried. Only columns that hold the same values need more than one each."""
Row = tuple[Any, ...]


class Table(NamedTuple):
    rows: list[Row]
    width: int
    read: frozenset[str]
    """What the query uses, as `table.` and `table.column`."""


def arrangements(given: Table, gold: Table) -> Iterator[list[Row]]:
    """The given rows, with their columns in each order that makes them the gold's rows in some order."""
    if (given.width, len(given.rows)) != (gold.width, len(gold.rows)):
        return
    if Counter(given.rows) == Counter(gold.rows):
        yield given.rows
    columns, wanted = list(zip(*given.rows, strict=True)), list(zip(*gold.rows, strict=True))
    bags = list(map(Counter, columns))
    pending: list[list[int]] = [[]]
    for _ in range(MAX_ARRANGEMENTS):
        if not pending or not columns:
            return
        chosen = pending.pop()
        rows = list(zip(*(columns[at] for at in chosen), strict=True))
        if Counter(rows) != Counter(zip(*wanted[: len(chosen)], strict=True)):
            continue
        if len(chosen) == gold.width:
            yield rows
            continue
        bag = Counter(wanted[len(chosen)])
        fitting = {columns[at]: at for at in range(gold.width) if at not in chosen and bags[at] == bag}
        pending += [[*chosen, at] for at in fitting.values()]


def tie_ends(rising: list[Row], falling: list[Row]) -> list[int]:
    """Where runs of tied rows end, given one result with its ties broken both ways."""
    ends = []
    balance: dict[Row, int] = {}
    for count, pair in enumerate(zip(rising, falling, strict=False), 1):
        for row, step in zip(pair, (1, -1), strict=True):
            if total := balance.pop(row, 0) + step:
                balance[row] = total
        if not balance:
            ends.append(count)
    return ends


def same_but_for_ties(given: list[Row], gold: list[Row], ends: list[int]) -> bool:
    runs = zip([0, *ends], [*ends, len(gold)], strict=True)
    return all(Counter(given[start:end]) == Counter(gold[start:end]) for start, end in runs)


def row_overlap(given: Table, gold: Table) -> float:
    return _f1(*((frozenset(Counter(row).items()) for row in table.rows) for table in (given, gold)))


def cell_overlap(given: Table, gold: Table) -> float:
    return _f1(*((cell for row in table.rows for cell in row) for table in (given, gold)))


def _f1(given: Iterable[Hashable], gold: Iterable[Hashable]) -> float:
    one, other = Counter(given), Counter(gold)
    return 2 * (one & other).total() / ((one.total() + other.total()) or 1)
