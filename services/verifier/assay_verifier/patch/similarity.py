"""difflib's ratio with `autojunk` off, from substring searches in C in place of its table in Python."""

MAX_WORK = 600_000_000
"""Characters searched for one response, which takes a few seconds at worst."""
_COST_OF_A_SEARCH = 300


class Similarity:
    """Once its work is spent it finds no more matches, so a huge answer earns less than its ratio, and never more."""

    def __init__(self) -> None:
        self._work = MAX_WORK

    def ratio(self, one: str, other: str) -> float:
        if one == other:
            return 1.0
        matched, pending = 0, [(one, other, min(len(one), len(other)))]
        while pending and self._work > 0:
            left, right, longest = pending.pop()
            start, size = self._longest_match(left, right, longest)
            if size:
                matched += size
                at = right.find(left[start : start + size])
                pending += [(left[:start], right[:at], size - 1), (left[start + size :], right[at + size :], size)]
        return 2 * matched / (len(one) + len(other))

    def _longest_match(self, left: str, right: str, longest: int) -> tuple[int, int]:
        """The first of the longest, which is known to be at most `longest`."""
        best = size = start = 0
        longest, step = min(longest, len(right)), 1
        while size < longest and start + size < len(left) and self._work > 0:
            self._work -= len(right) + size + _COST_OF_A_SEARCH
            if start + size + step <= len(left) and left[start : start + size + step] in right:
                best, size, step = start, size + step, 2 * step
            elif step > 1:
                step = 1
            else:
                start += 1
        return best, size
