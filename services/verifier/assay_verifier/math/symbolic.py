"""The last resort: SymPy, on a small expression built from our tree, with every giant number left as a symbol."""

from typing import Any

from flint import ctx, fmpq

from assay_verifier.math.limits import MAX_SYMBOLIC_NODES, MAX_SYMBOLIC_TERMS, Budget, UndecidedError
from assay_verifier.math.numeric import START_PRECISION, Evaluator, NotScalarError, UndefinedError
from assay_verifier.math.tree import Apply, Node, Number, Symbol, is_whole, variables, walk

_SMALL_BITS = 256
_MAX_EXPONENT = 8


def provably_equal(left: Node, right: Node, integers: set[str], budget: Budget) -> bool:
    """False means only that no proof was found."""
    gap = Apply("add", (left, Apply("neg", (right,))))
    if sum(1 for _ in walk(gap)) > MAX_SYMBOLIC_NODES or _terms(gap) > MAX_SYMBOLIC_TERMS:
        return False
    with ctx.workprec(START_PRECISION):
        return bool(_Builder(integers, budget).build(gap).expand() == 0)


def _terms(node: Node) -> int:
    """A bound on the terms of the expanded form."""
    if not isinstance(node, Apply):
        return 1
    counts = [_terms(arg) for arg in node.args]
    if node.op == "pow":
        return min(counts[0] ** (_small_exponent(node.args[1]) or 1), 10**6)
    total = 1
    for count in counts:
        total *= count
    return sum(counts) if node.op == "add" else total


def _small_exponent(node: Node) -> int | None:
    is_small = isinstance(node, Number) and is_whole(node) and 0 < abs(node.value) <= _MAX_EXPONENT
    return abs(int(node.value.p)) if isinstance(node, Number) and is_small else None


class _Builder:
    def __init__(self, integers: set[str], budget: Budget) -> None:
        import sympy  # half a second that few answers need

        self.sympy = sympy
        self.integers = integers
        self.evaluator = Evaluator({}, budget)
        self.unknowns: dict[object, Any] = {}

    def build(self, node: Node) -> Any:
        sympy = self.sympy
        if isinstance(node, Symbol):
            assumptions = {"integer": True} if node.name in self.integers else {"real": True}
            return self._unknown(node, **assumptions)
        if (exact := self._small_value(node)) is not None:
            return sympy.Rational(int(exact.p), int(exact.q))
        if not isinstance(node, Apply) or node.op in ("sum", "prod", "cases"):
            return self._unknown(node)
        args = [self.build(arg) for arg in node.args]
        match node.op:
            case "add":
                return sympy.Add(*args)
            case "mul":
                return sympy.Mul(*args)
            case "neg":
                return -args[0]
            case "div" if args[1] != 0:
                return args[0] / args[1]
            case "pow" if _small_exponent(node.args[1]) and not args[0].is_Number:
                return args[0] ** args[1]
            case "abs" | "floor" | "ceil" if args[0].is_polynomial():
                return {"abs": sympy.Abs, "floor": sympy.floor, "ceil": sympy.ceiling}[node.op](args[0])
        return self._unknown((node.op, *(arg.expand() for arg in args)))

    def _unknown(self, key: object, **assumptions: bool) -> Any:
        if key not in self.unknowns:
            self.unknowns[key] = self.sympy.Symbol(f"u{len(self.unknowns)}", **assumptions)
        return self.unknowns[key]

    def _small_value(self, node: Node) -> fmpq | None:
        if variables(node):
            return None
        try:
            value = self.evaluator.value(node)
        except (UndecidedError, UndefinedError, NotScalarError):
            return None
        return value if isinstance(value, fmpq) and value.height_bits() <= _SMALL_BITS else None
