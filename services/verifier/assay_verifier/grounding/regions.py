"""Boxes and time spans, as models write them."""

import math
import re
from typing import NamedTuple

_NUMBER = r"-?(?:\d{1,12}+(?:\.\d{1,20}+)?|\.\d{1,20}+)(?:[eE][-+]?\d{1,2})?"
_TIME = r"(?:\d{1,4}+:){0,2}\d{1,12}+(?:\.\d{1,20}+)?"
_UNIT = r"(?: ?(?:seconds?|secs?|s)\b)?"
_GAP = r"\s{0,20}+"
_NEXT = rf"(?:{_GAP},{_GAP}|\s{{1,20}}+)"
_BOX = re.compile(
    rf"(?:[(\[:]|<box>|\bis|\A){_GAP}({_NUMBER}){_NEXT}({_NUMBER})"
    rf"(?:{_GAP}[)\]]{_GAP}[a-z ,:-]{{0,30}}+{_GAP}[(\[]{_GAP}|{_NEXT})"
    rf"({_NUMBER}){_NEXT}({_NUMBER}){_GAP}(?:[)\]]|</box>|\.?\Z)"
)
_SPAN = re.compile(
    rf"(?:[(\[]|\A){_GAP}\"?({_TIME}){_UNIT}\"?{_GAP},{_GAP}\"?({_TIME}){_UNIT}\"?{_GAP}(?:[)\]]|\Z)"
    rf"|(?<![\w.:])({_TIME}){_UNIT}{_GAP}(?:[-–—~]|to|until|and(?: ends at)?){_GAP}({_TIME})"
)
_KEYS = {
    4: ("x_?(?:1|min)", "y_?(?:1|min)", "x_?(?:2|max)", "y_?(?:2|max)"),
    2: ("start(?:[_ ]time)?", "end(?:[_ ]time)?"),
}
_NAMED = {
    size: [re.compile(rf"\b{key}[\"']?{_GAP}[:=]{_GAP}[\"']?(-?{_TIME})", re.IGNORECASE) for key in keys]
    for size, keys in _KEYS.items()
}
_OBJECT = re.compile(r"(\{[^{}]*+\})")
_LABEL = re.compile(rf"""["'](?i:label|name|category|class)["']{_GAP}:{_GAP}(?:"([^"]*+)"|'([^']*+)')""")


class Region(NamedTuple):
    """A span is start and end; a box is left, top, right and bottom."""

    corners: tuple[float, ...]
    label: str | None = None

    @property
    def sides(self) -> list[tuple[float, float]]:
        half = len(self.corners) // 2
        return list(zip(self.corners[:half], self.corners[half:], strict=True))

    @property
    def size(self) -> float:
        return math.prod(max(0.0, high - low) for low, high in self.sides)

    def iou(self, other: "Region") -> float:
        pairs = zip(self.sides, other.sides, strict=True)
        shared = math.prod(max(0.0, min(one[1], two[1]) - max(one[0], two[0])) for one, two in pairs)
        return min(1.0, round(shared / (self.size + other.size - shared), 12)) if shared else 0.0


def regions_in(text: str, coordinates: int) -> list[Region]:
    regions = []
    for piece in _OBJECT.split(text.strip()):
        label = found[1] or found[2] if piece.startswith("{") and (found := _LABEL.search(piece)) else None
        written = [filter(None, each) for each in (_BOX if coordinates == 4 else _SPAN).findall(piece)]
        named = zip(*(key.findall(piece) for key in _NAMED[coordinates]), strict=False)
        regions += [Region(tuple(map(_value, numbers)), label) for numbers in written or named]
    return regions


def _value(text: str) -> float:
    """1:30 is 90."""
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))
