"""When the letters in an answer matter: named coordinates, free constants, and what a value is said to be of."""

import re

from assay_verifier.math import tree
from assay_verifier.math.prompts import Prompt
from assay_verifier.math.tree import Apply, Call, Node, Relation, Symbol

_CONSTANTS = frozenset("CcK")
_COUNTERS = frozenset("knm")
_ARGUMENTS = frozenset("xyztuvnrsθ")
_STEM = re.compile(r"[^_'^]*")
_SHIFT = re.compile(r"'|\^-1|(?<=[a-z])[-+]\d")
_DECORATED = re.compile(r"\\(?:vec|overrightarrow):.+|\\hat:[ijk]|c_\d")
_DECORATION = re.compile(r"\\\w+:")
_AXES = tuple(Symbol(f"axis:{letter}") for letter in "ijk")
_UNIT_VECTORS: dict[Node, Node] = {tree.IMAGINARY: _AXES[0]} | {
    Symbol(accent + letter): axis
    for accent in ("", "\\hat:", "\\vec:")
    for letter, axis in zip("ijk", _AXES, strict=True)
}


def distinct_names(items: tuple[Node, ...], prompt: Prompt) -> list[str]:
    """The names in "x = 2, y = 5". Those in "x_1 = 2, x_2 = 5" only number a list, unless the prompt has them."""
    subjects = [item.sides[0] for item in items if isinstance(item, Relation) and item.signs[0] in "=≈"]
    names = [subject.name for subject in subjects if isinstance(subject, Symbol | Call)]
    if not len(items) == len(set(names)) > 1:
        return []
    is_numbering = len({name.rstrip("0123456789") for name in names}) == 1
    return [] if is_numbering and not prompt.tells_apart(names) else names


def as_coordinates(names: list[str], items: tuple[Node, ...], prompt: Prompt) -> tuple[Node, ...]:
    """Named values in the order of the prompt's tuple, or else in the customary one."""
    order = prompt.tuple_of(names) or next((list(run) for run in ("xyz", "abcd") if set(names) <= set(run)), names)
    return tuple(items[names.index(name)] for name in order if name in names) or items


def is_derived(ours: Node | None, theirs: Node | None) -> bool:
    """Whether one is made from the other, as f', f⁻¹ and a_{n+1} are from f and a_n."""
    if not (isinstance(ours, Symbol | Call) and isinstance(theirs, Symbol | Call)):
        return False
    if _STEM.findall(ours.name)[0] != _STEM.findall(theirs.name)[0]:
        return False
    return _SHIFT.findall(ours.name) != _SHIFT.findall(theirs.name)


def with_free_letter_of(answer: Apply, reference: Apply, prompt: Prompt) -> Node | None:
    """The answer with the reference's name for a constant of integration, or for the k of x + 2πk."""
    given, expected = tree.variables(answer), tree.variables(reference)
    changed, shared = given ^ expected, given & expected
    if len(changed) != 2 or len(given) != len(expected):
        return None
    ours, theirs = Symbol((given - expected).pop()), Symbol((expected - given).pop())
    is_constant = changed <= _CONSTANTS and "b" not in shared and not _ARGUMENTS.isdisjoint(shared)
    if is_constant or (changed <= _COUNTERS and _counts_turns(reference, theirs) and not prompt.mentions(ours.name)):
        return tree.substitute(answer, {ours: theirs})
    return None


def with_plain_letters(node: Node) -> Node:
    """With one spelling for a vector, which may be bold or wear an arrow, and for numbered constants."""
    names = tree.variables(node)
    plain = {
        name: _DECORATION.sub("", name).replace("c_", "C_") if _DECORATED.fullmatch(name) else name for name in names
    }
    if len(set(plain.values())) < len(names):
        return node  # the decoration is all that tells two of them apart
    changed = {name: tree.IMAGINARY if new == "i" else Symbol(new) for name, new in plain.items() if new != name}
    return tree.substitute(node, {Symbol(name): new for name, new in changed.items()}) if changed else node


def _counts_turns(node: Apply, counter: Symbol) -> bool:
    terms = [list(tree.walk(term)) for term in node.args] if node.op == "add" else []
    counted = [parts for parts in terms if counter in parts]
    return len(counted) == 1 and tree.PI in counted[0]


def along_axes(expression: Node, coordinates: tuple[Node, ...]) -> tuple[Node, Node] | None:
    """2i + 3j and (2, 3), both as sums over the same unit vectors."""
    combination = tree.substitute(expression, _UNIT_VECTORS)
    if not 2 <= len(coordinates) <= 3 or tree.variables(combination).isdisjoint(axis.name for axis in _AXES[1:]):
        return None
    return combination, Apply("add", tuple(map(tree.product, coordinates, _AXES)))
