"""What is said around a value. Reading drops it, so two equal values may still be different answers."""

import re
from collections.abc import Callable

from assay_verifier.math import tree
from assay_verifier.math.cleaning import unmarked
from assay_verifier.math.reading import Answer, read
from assay_verifier.math.tree import Node, Number, Relation, Words
from assay_verifier.math.vocabulary import wordset

_OPPOSED = [
    [wordset(sense) for sense in group.split("|")]
    for group in (
        "north northward|south southward|east eastward|west westward|northeast|northwest|southeast|southwest",
        "increase increases increased increasing rise rises gain gains profit more higher surplus"
        "|decrease decreases decreased decreasing fall falls loss loses less fewer lower deficit",
        "left leftward|right rightward",
        "up upward upwards|down downward downwards",
        "clockwise|counterclockwise anticlockwise counter anti",
        "maximum max largest greatest|minimum min smallest",
        "inward inwards toward towards|outward outwards away",
        "attractive|repulsive",
        "absorbed|released",
        "before earlier early ago|after later late",
        "faster|slower",
        "older|younger",
        "longer taller|shorter",
        "converges convergent|diverges divergent",
        "horizontal|vertical",
        "even|odd",
        "bc bce|ad ce",
        "january jan|february feb|march|april|may|june|july|august|september|october|november|december",
        "monday|tuesday|wednesday|thursday|friday|saturday|sunday",
    )
]
_ANY_OPPOSED = frozenset(word for group in _OPPOSED for sense in group for word in sense)
_RESTRICTIONS = wordset("even odd prime composite permutation cyclic coprime irrational")
_WORD = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{2,}+")
_RATE = re.compile(r"\b(?:per|each|an?|every) (second|minute|hour|day|week|month|year)\b")
_COUNTED = re.compile(r"(?<![\d.])([\d.]++) *+([a-z]{3,})")
_DIGITS = re.compile(r"\d+")
_CONDITION = re.compile(r"(?:\b(?:for|when|where|if)\b(?: all| any| every)?|[,(] *(?=[nk] ?[\\≥]))(.{3,60}?)\)?$")
_AFTER_VERDICT = re.compile(r"(?:yes|no|true|false)\W(?!.*(?:example|instance|e\.g)) *(.*\d.*)", re.IGNORECASE)


def disagreement(answer: Answer, reference: Answer, same: Callable[[Node, Node], bool]) -> str:
    """Why the words around two equal values keep them from being the same answer, if they do."""
    ours, theirs = _WORD.findall(answer.text), _WORD.findall(reference.text)
    said, wanted = ({word.lower() for word in side} for side in (ours, theirs))
    if said != wanted and _is_family(answer) and _is_family(reference) and _restrictions(said) != _restrictions(wanted):
        return "only one of them narrows its values in words"
    if not ours or not theirs:
        return _after_value(answer, reference, same) if _is_bounded(answer) and _is_bounded(reference) else ""
    given, expected = unmarked(answer.text), unmarked(reference.text)
    if _are_opposed(said, wanted) or _names_another(ours, theirs) or _rates_differ(given, expected):
        return "the words around its value say something else"
    if _counts_are_swapped(given, expected):
        return "its numbers count other things"
    return _after_value(answer, reference, same)


def _after_value(answer: Answer, reference: Answer, same: Callable[[Node, Node], bool]) -> str:
    """Compare the conditions, or what follows a yes or no, when both sides have one."""
    given, expected = unmarked(answer.text), unmarked(reference.text)
    for pattern, kinds in ((_CONDITION.search, Relation), (_AFTER_VERDICT.match, Node)):
        if (first := pattern(given)) and (second := pattern(expected)):
            left, right = read(first[1]).node, read(second[1]).node
            if left is None or right is None or not (isinstance(left, kinds) and isinstance(right, kinds)):
                continue
            if (kinds is Node or _bound_alike(left, right)) and not same(left, right):
                return "what follows its value differs"
    return ""


def _is_bounded(side: Answer) -> bool:
    """Whether it may end in a bound with no word before it, as in "a_n = 2^n, n ≥ 1"."""
    return "\\ge" in side.text or "≥" in side.text


def _restrictions(words: set[str]) -> frozenset[str]:
    return _RESTRICTIONS.intersection(word.removesuffix("s") for word in words)


def _is_family(side: Answer) -> bool:
    """Whether "odd" or "prime" would narrow it, as in "odd n ≥ 3" and unlike "12 odd numbers"."""
    node = side.node
    if isinstance(node, Relation):
        return node.signs[0] not in "=≈"
    if isinstance(node, tree.Collection):
        return all(isinstance(item, tree.Bracketed) for item in node.items)
    return not isinstance(node, Number | Words | tree.Quantity | tree.Apply)


def _bound_alike(left: Node, right: Node) -> bool:
    """Whether both are inequalities in the same variables. Equations may be two witnesses of one maximum."""
    return tree.variables(left) == tree.variables(right) and all(
        isinstance(side, Relation) and side.signs[0] in "<>≤≥≠" for side in (left, right)
    )


def _are_opposed(said: set[str], wanted: set[str]) -> bool:
    if _ANY_OPPOSED.isdisjoint(said) or _ANY_OPPOSED.isdisjoint(wanted):
        return False
    for group in _OPPOSED:
        ours, theirs = ({sense for sense in group if sense & side} for side in (said, wanted))
        if ours and theirs and ours.isdisjoint(theirs):
            return True
    return False


def _names_another(ours: list[str], theirs: list[str]) -> bool:
    """Whether they are one sentence about two people."""
    if len(ours) != len(theirs) or len(ours) < 2:
        return False
    changed = [(a, b) for a, b in zip(ours, theirs, strict=True) if a.lower() != b.lower()]
    common = ("Answer", "The", "There", "It", "He", "She", "They", "So", "Thus", "Therefore", "Hence")
    return bool(changed) and all(word.istitle() and word not in common for pair in changed for word in pair)


def _counts_are_swapped(given: str, expected: str) -> bool:
    ours, theirs = ({noun: count for count, noun in _COUNTED.findall(text)} for text in (given, expected))
    return ours != theirs and ours.keys() == theirs.keys() and sorted(ours.values()) == sorted(theirs.values())


def _rates_differ(given: str, expected: str) -> bool:
    ours, theirs = _RATE.findall(given), _RATE.findall(expected)
    return bool(ours and theirs) and ours != theirs and _DIGITS.findall(given) == _DIGITS.findall(expected)
