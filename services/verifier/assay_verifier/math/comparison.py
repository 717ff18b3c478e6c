"""Decides whether two trees are the same answer."""

from itertools import pairwise

from assay_verifier.math import forms, naming, regions, tree, words
from assay_verifier.math.limits import MAX_ITEMS, UndecidedError
from assay_verifier.math.prompts import Prompt
from assay_verifier.math.rearranging import as_fraction
from assay_verifier.math.scalars import Scalars
from assay_verifier.math.statements import (
    Statement,
    alternatives,
    is_name,
    same_statement,
    statement_of,
    value_readings,
)
from assay_verifier.math.tree import (
    Apply,
    Based,
    Bracketed,
    Clock,
    Collection,
    Matrix,
    Node,
    Number,
    Quantity,
    Ratio,
    Relation,
    SetBuilder,
    SetOperation,
    Symbol,
    Words,
)
from assay_verifier.math.units import ANY_UNIT, DEGREE, PERCENT, RADIAN

_SCALAR = (Number, Apply, Symbol, tree.Call)


class Comparison:
    """One answer against one reference. `reason` is left saying why they differ, when there is something to say."""

    def __init__(self, scalars: Scalars, prompt: Prompt) -> None:
        self.scalars = scalars
        self.rules = scalars.rules
        self.prompt = prompt
        self.reason = ""

    def same_answer(self, answer: Node, reference: Node, signs: bool = True) -> bool:
        """Pass `signs` as false when neither holds a ±."""
        if signs:
            answer, reference = alternatives(answer), alternatives(reference)
        return self.same(answer, reference)

    def same(self, answer: Node, reference: Node) -> bool:
        self.scalars.budget.spend(4)
        if isinstance(answer, _SCALAR) and isinstance(reference, _SCALAR):
            return self._same_scalar(answer, reference)
        if answer == reference:
            return True
        if isinstance(answer, Words) or isinstance(reference, Words):
            return self._same_words(answer, reference)
        if (forms.is_region(answer) or forms.is_region(reference)) and (
            same := regions.same_region(answer, reference, self.scalars)
        ) is not None:
            return same
        if isinstance(answer, Collection) or isinstance(reference, Collection):
            return self._same_collection(answer, reference)
        if isinstance(answer, Relation) or isinstance(reference, Relation):
            return self._same_relation(answer, reference)
        if isinstance(answer, Quantity) or isinstance(reference, Quantity):
            return self._same_quantity(answer, reference)
        if isinstance(answer, Bracketed | Matrix) and isinstance(reference, Bracketed | Matrix):
            return self._same_array(answer, reference)
        return self._same_notation(answer, reference)

    def _same_scalar(self, answer: Node, reference: Node) -> bool:
        if self.scalars.equal(answer, reference):
            return True
        if not (isinstance(answer, Apply) and isinstance(reference, Apply)):
            return False
        if answer.op == reference.op == "congruent":
            return self._in_order(forms.reduced(answer.args), forms.reduced(reference.args))
        if tree.variables(answer) == tree.variables(reference):
            return False
        plain = naming.with_plain_letters(answer), naming.with_plain_letters(reference)
        if plain != (answer, reference):
            return self.scalars.equal(*plain)
        renamed = naming.with_free_letter_of(answer, reference, self.prompt)
        return renamed is not None and self.scalars.equal(renamed, reference)

    def _same_words(self, answer: Node, reference: Node) -> bool:
        if isinstance(answer, Words):
            if isinstance(reference, Words) and words.same_words(answer.words, reference.words):
                return True
            if {answer, reference} in words.TRUTH_VALUES:
                return self.prompt.allows_true_or_false()
            if reference == words.NO and "exist" in self.prompt.text and words.denies_existence(answer):
                return True
            if (stated := words.predicate(answer.words)) and self.same(stated, reference):
                return True
        if isinstance(reference, Words):
            if (stated := words.predicate(reference.words)) and not isinstance(stated, Words):
                return self.same(answer, stated)
            longest = max(len(side.words) for side in (answer, reference) if isinstance(side, Words))
            if longest > (words.MAX_NAME_WORDS if isinstance(answer, Words) else words.MAX_SHORT_WORDS):
                raise UndecidedError("rules cannot tell whether two wordings say the same")
        return False

    def _in_order(self, answers: tuple[Node, ...], references: tuple[Node, ...]) -> bool:
        return len(answers) == len(references) and all(map(self.same, answers, references))

    def _in_any_order(self, answers: tuple[Node, ...], references: tuple[Node, ...]) -> bool:
        left = list(answers)
        for reference in references:
            match = (
                reference if reference in left else next((item for item in left if self.same(item, reference)), None)
            )
            if match is None:
                return False
            left.remove(match)
        return not left

    def _same_collection(self, answer: Node, reference: Node) -> bool:
        for whole, other, swapped in ((answer, reference, False), (reference, answer, True)):
            if (
                isinstance(whole, Relation)
                and isinstance(other, Collection)
                and (unpacked := forms.unpacked(whole)) is not None
            ):
                return self.same(other, unpacked) if swapped else self.same(unpacked, other)
        if not isinstance(reference, Collection):
            return isinstance(answer, Collection) and self._list_for_one(answer, reference)
        if not isinstance(answer, Collection):
            if len(reference.items) > 1 and forms.vector_of(answer) and reference.joiner in (",", "and"):
                is_interval = isinstance(answer, Bracketed) and len(answer.items) == 2 and answer.brackets != "()"
                return not is_interval and self._in_order(forms.vector_of(answer), reference.items)
            self.reason = "it has too few parts" if len(reference.items) > 1 else ""
            # A reference may give one answer in two forms.
            is_one = len(reference.items) == 1 or reference.joiner == "or"
            return is_one and all(self.same(answer, item) for item in reference.items)
        given, expected = answer.items, reference.items
        if max(len(given), len(expected)) > MAX_ITEMS:
            raise UndecidedError("the list is too long")
        if "set" in (answer.joiner, reference.joiner):
            given, expected = tuple(dict.fromkeys(given)), tuple(dict.fromkeys(expected))
        if len(given) != len(expected):
            self.reason = f"it has too {'few' if len(given) < len(expected) else 'many'} parts"
            return False
        if sum(map(forms.is_set, given)) != sum(map(forms.is_set, expected)):
            return False
        names, their_names = naming.distinct_names(expected, self.prompt), naming.distinct_names(given, self.prompt)
        if names and their_names and set(names) == set(their_names):
            return self._in_order(tuple(given[their_names.index(name)] for name in names), expected)
        if names and answer.joiner == "or":
            return False
        if reference.joiner != "set" and (names or self.rules.ordered):
            return self._in_order(given, expected)
        return self._in_any_order(given, expected)

    def _list_for_one(self, answer: Collection, reference: Node) -> bool:
        if (
            isinstance(reference, Relation)
            and (statement := statement_of(reference))
            and forms.vector_of(statement.value)
        ):
            reference = statement.value
        if len(coordinates := forms.vector_of(reference)) > 1 and answer.joiner in (",", "and"):
            is_interval = isinstance(reference, Bracketed) and len(coordinates) == 2 and reference.brackets != "()"
            names = naming.distinct_names(answer.items, self.prompt)
            items = naming.as_coordinates(names, answer.items, self.prompt)
            if (names or not is_interval) and self._in_order(items, coordinates):
                return True
        if answer.items and all(self.same(item, reference) for item in answer.items):
            return True
        self.reason = "it gives several answers where one is asked for" if len(answer.items) > 1 else ""
        return False

    def _same_relation(self, answer: Node, reference: Node) -> bool:
        given = statement_of(answer) if isinstance(answer, Relation) else Statement(None, answer, answer)
        expected = statement_of(reference) if isinstance(reference, Relation) else Statement(None, reference, reference)
        if (
            isinstance(answer, Relation)
            and isinstance(reference, Relation)
            and same_statement(answer, reference, self.scalars)
        ):
            return True
        if given is None or expected is None:
            return False
        if expected.subject is None and forms.vector_of(reference) and isinstance(answer, Relation):
            named = forms.unpacked(answer)
            if isinstance(answer.sides[0], Bracketed) and isinstance(named, Collection):
                return self._list_for_one(named, reference)
        if expected.subject is not None and not is_name(expected.subject) and tree.variables(expected.subject):
            # The reference is an equation, and its right side alone does not answer it.
            if given.subject is None or not self.same(given.subject, expected.subject):
                return False
        elif not self._subjects_agree(given, expected):
            self.reason = "it gives the value of something else"
            return False
        targets = [expected.value] if expected.last is expected.value else [expected.value, expected.last]
        readings = value_readings(given.renamed_like(expected), self.scalars)
        return any(self.same(value, wanted) for value in readings for wanted in targets)

    def _subjects_agree(self, given: Statement, expected: Statement) -> bool:
        ours, theirs = given.subject, expected.subject
        if ours is None or ours == theirs:
            return True
        if naming.is_derived(ours, theirs):
            return False
        if isinstance(ours, Symbol) and isinstance(theirs, Symbol) and len(ours.name) == len(theirs.name) == 1:
            names = {ours.name, theirs.name}
            return bool(self.prompt.text) and not names <= set("xyz") and not all(map(self.prompt.mentions, names))
        if isinstance(ours, tree.Call) and isinstance(theirs, tree.Call):
            return all(isinstance(arg, Symbol) for arg in ours.args) or self._in_order(ours.args, theirs.args)
        if is_name(ours) or not tree.variables(ours):
            return True
        # "a + b = 7" states a value; "2x = 10" and "x + y - 4 = 0" are equations still to be solved.
        return theirs is None and (given.states_value() or self.scalars.equal(ours, given.value))

    def _same_quantity(self, answer: Node, reference: Node) -> bool:
        if isinstance(answer, Quantity) and isinstance(reference, Quantity):
            return self._same_measure(answer, reference)
        quantity, other = (answer, reference) if isinstance(answer, Quantity) else (reference, answer)
        if not isinstance(quantity, Quantity):
            return False
        readings = [quantity.value]
        if quantity.product:
            names = tree.variables(quantity.product)
            if tree.variables(other) or not quantity.spaced or any(map(self.prompt.has_variable, names)):
                readings = [quantity.product]
        elif quantity.unit is PERCENT:
            readings.append(forms.scaled(quantity.value, Number(PERCENT.scale / 100)))
        elif quantity.unit is DEGREE:
            readings.append(forms.in_radians(quantity.value))
        if quantity is answer and self.rules.units != "ignored" and self._sign_changes_value(quantity):
            del readings[0]
        if self.rules.units == "required" and quantity is reference and quantity.unit.dimensions:
            self.reason = "it has no unit"
            readings = [reading for reading in readings if reading is not quantity.value]
        return any(self.same(value, other) if quantity is answer else self.same(other, value) for value in readings)

    def _sign_changes_value(self, quantity: Quantity) -> bool:
        """A probability of 0.25 is not 0.25%, nor is an angle of π/3 that many degrees."""
        value = quantity.value
        if quantity.unit is PERCENT:
            size = as_fraction(value)
            is_share = size is not None and 0 < size < 1
            return is_share and bool(self.prompt.text) and not self.prompt.speaks_of_percent()
        above = value.args[0] if isinstance(value, Apply) and value.op == "div" else value
        return quantity.unit is DEGREE and tree.PI in (above, *tree.children(above))

    def _same_measure(self, answer: Quantity, reference: Quantity) -> bool:
        ours, theirs = answer.unit, reference.unit
        if ours == theirs or self.rules.units == "ignored" or ANY_UNIT in (ours, theirs):
            return self.same(answer.value, reference.value)
        if ours is DEGREE and theirs is RADIAN:
            return self.same(forms.in_radians(answer.value), reference.value)
        if ours is RADIAN and theirs is DEGREE:
            return self.same(answer.value, forms.in_radians(reference.value))
        if DEGREE in (ours, theirs) and (ours.offset or theirs.offset):
            return self.same(answer.value, reference.value)
        self.reason = "its unit differs"
        if ours.dimensions != theirs.dimensions or not ours.scale or not theirs.scale:
            return False
        # Each side is tried in the other's unit, since either may have been rounded in its own.
        return self.same(answer.value, forms.converted(reference, ours)) or self.same(
            forms.converted(answer, theirs), reference.value
        )

    def _same_array(self, answer: Bracketed | Matrix, reference: Bracketed | Matrix) -> bool:
        if isinstance(answer, Bracketed) and isinstance(reference, Bracketed):
            brackets = {answer.brackets, reference.brackets}
            if len(brackets) > 1 and len(answer.items) == 2 and brackets != {"()", "⟨⟩"}:
                self.reason = "its brackets differ"
                return False
            return self._in_order(answer.items, reference.items)
        given, expected = forms.rows_of(answer), forms.rows_of(reference)
        if (
            not (isinstance(answer, Matrix) and isinstance(reference, Matrix))
            and forms.vector_of(answer)
            and forms.vector_of(reference)
        ) and (len(given) == 1 or len(expected) == 1):
            return self._in_order(forms.vector_of(answer), forms.vector_of(reference))
        return len(given) == len(expected) and all(map(self._in_order, given, expected))

    def _same_notation(self, answer: Node, reference: Node) -> bool:
        """Bases, times, ratios, and what is written around a matrix or a set."""
        if (
            isinstance(answer, Clock)
            or isinstance(reference, Clock)
            or (forms.clock_of(answer) and forms.clock_of(reference))
        ):
            return forms.same_time(forms.clock_of(answer), forms.clock_of(reference))
        match answer, reference:
            case (Based(digits, base), Number(value)) | (Number(value), Based(digits, base)):
                asked = self.prompt.asks_base(base)
                if digits.isdigit() and value == int(digits):
                    return asked or (isinstance(reference, Based) and not self.prompt.text) or len(digits) == 1
                return not asked and value == int(digits, base)
            case Ratio(given), Ratio(expected):
                crossed = [
                    (tree.product(a, d), tree.product(b, c))
                    for (a, b), (c, d) in zip(pairwise(given), pairwise(expected), strict=False)
                ]
                if len(given) != len(expected) or any(self.scalars.equal(part, tree.integer(0)) for part in given):
                    return self._in_order(given, expected)
                return all(self.scalars.equal(left, right) for left, right in crossed)
            case (Ratio(), _) | (_, Ratio()):
                return self.scalars.equal(answer, reference)
            case SetOperation(op, given), SetOperation(other_op, expected) if op == other_op:
                return self._in_order(given, expected) if op == "∖" else self._in_any_order(given, expected)
            case SetBuilder(member, condition), SetBuilder(other_member, other_condition):
                return self.same(member, other_member) and self.same(condition, other_condition)
            case (tree.Call(name, args), Bracketed("()") as point) | (Bracketed("()") as point, tree.Call(name, args)):
                return name.isupper() and self._in_order(args, point.items)
            case Apply(), Matrix() | Bracketed():
                if sums := naming.along_axes(answer, forms.vector_of(reference)):
                    return self.scalars.equal(*sums)
                return (spread := forms.multiplied_out(answer)) is not None and self.same(spread, reference)
            case Matrix() | Bracketed(), Apply():
                if sums := naming.along_axes(reference, forms.vector_of(answer)):
                    return self.scalars.equal(*sums)
                return (spread := forms.multiplied_out(reference)) is not None and self.same(answer, spread)
        return False
