"""Follows a design's expressions back to its inputs.

Input bits are known by their column: their place when all inputs are concatenated, most significant bit first.
"""

from pyslang import SVInt, ast

from assay_sandbox.verilog import slang
from assay_sandbox.verilog.design import Design
from assay_sandbox.verilog.slang import Node

Levels = dict[int, int]
"""A value for each of some columns."""
_Expression, _Statement, _Symbol = ast.ExpressionKind, ast.StatementKind, ast.SymbolKind
_Unary, _Binary = ast.UnaryOperator, ast.BinaryOperator
EQUAL, UNEQUAL = (_Binary.Equality, _Binary.CaseEquality), (_Binary.Inequality, _Binary.CaseInequality)
_LOOPS = (_Statement.ForLoop, _Statement.ForeachLoop, _Statement.WhileLoop, _Statement.RepeatLoop)
_MOST_HOPS = 8
"""Through nets and ports, which may form a loop."""


def unsigned(value: object) -> int | None:
    """Wildcards count as 0."""
    if not isinstance(value, SVInt):
        return None
    if value.hasUnknown:
        value = value.resize(value.bitWidth + 1)
        value.flattenUnknowns()
    return int(value) % (1 << value.bitWidth)


def bare(expression: Node) -> Node:
    while expression.kind == _Expression.Conversion:
        expression = expression.operand
    return expression


def children_of(statement: Node) -> list[Node]:
    """Of a statement that only groups or repeats others."""
    if statement.kind == _Statement.List:
        return list(statement.list)
    if statement.kind == _Statement.Timed:
        return [statement.stmt]
    return [statement.body] if statement.kind in (_Statement.Block, *_LOOPS) else []


def symbols(node: Node) -> set[str]:
    return {each.symbol.hierarchicalPath for each in slang.find(node, _Expression.NamedValue)}


def opposite(levels: Levels) -> Levels:
    return {column: 1 - level for column, level in levels.items()}


class Signals:
    def __init__(self, design: Design, columns: dict[str, range]) -> None:
        self._top = design.instance
        self._context = ast.EvalContext(self._top)
        self._inputs = {
            port.internalSymbol.hierarchicalPath: columns[port.name]
            for port in self._top.body.portList
            if port.name in columns and port.internalSymbol
        }
        self.drivers = self._find_drivers()

    def _find_drivers(self) -> dict[str, Node]:
        drivers = {}
        for symbol in slang.find(self._top, _Symbol.Net, _Symbol.ContinuousAssign, _Symbol.Instance):
            if symbol.kind == _Symbol.Net and symbol.initializer:
                drivers[symbol.hierarchicalPath] = symbol.initializer
            elif symbol.kind == _Symbol.ContinuousAssign and symbol.assignment.kind == _Expression.Assignment:
                if symbol.assignment.left.kind == _Expression.NamedValue:
                    drivers[symbol.assignment.left.symbol.hierarchicalPath] = symbol.assignment.right
            elif symbol.kind == _Symbol.Instance:
                for each in symbol.portConnections:
                    port, expression = each.port, each.expression
                    is_input = port.kind == _Symbol.Port and port.direction == ast.ArgumentDirection.In
                    if is_input and expression and port.internalSymbol:
                        drivers[port.internalSymbol.hierarchicalPath] = expression
        return drivers

    def constant(self, expression: Node) -> int | None:
        return unsigned(expression.eval(self._context).value)

    def source(self, expression: Node) -> Node:
        """The expression that a net stands for."""
        expression = bare(expression)
        for _ in range(_MOST_HOPS):
            if expression.kind != _Expression.NamedValue or expression.symbol.hierarchicalPath not in self.drivers:
                break
            expression = bare(self.drivers[expression.symbol.hierarchicalPath])
        return expression

    def columns(self, expression: Node) -> range | None:
        expression = self.source(expression)
        if expression.kind == _Expression.NamedValue:
            return self._inputs.get(expression.symbol.hierarchicalPath)
        if expression.kind == _Expression.ElementSelect and expression.type.bitWidth == 1:
            whole, index = self.columns(expression.value), self.constant(expression.selector)
            if whole and index is not None:
                return whole[abs(index - expression.value.type.fixedRange.left) :][:1]
        if expression.kind == _Expression.RangeSelect and expression.selectionKind == ast.RangeSelectionKind.Simple:
            whole, index = self.columns(expression.value), self.constant(expression.left)
            if whole and index is not None and len(whole) == expression.value.type.fixedRange.width:
                return whole[abs(index - expression.value.type.fixedRange.left) :][: expression.type.bitWidth]
        return None

    def necessary(self, expression: Node, truth: bool) -> Levels:
        """Input levels without which a condition cannot have this truth value."""
        return opposite(self.sufficient(expression, not truth))

    def sufficient(self, expression: Node, truth: bool, hops: int = _MOST_HOPS) -> Levels:
        """Input levels, any one of which gives a condition this truth value."""
        expression = self.source(expression)
        if columns := self.columns(expression):
            return dict.fromkeys(columns, int(truth)) if truth or len(columns) == 1 else {}
        if hops and expression.kind == _Expression.UnaryOp and expression.op in (_Unary.LogicalNot, _Unary.BitwiseNot):
            return self.sufficient(expression.operand, not truth, hops - 1)
        if not hops or expression.kind != _Expression.BinaryOp:
            return {}
        left, right, operator = expression.left, expression.right, expression.op
        if operator in ((_Binary.LogicalOr, _Binary.BinaryOr) if truth else (_Binary.LogicalAnd, _Binary.BinaryAnd)):
            return self.sufficient(left, truth, hops - 1) | self.sufficient(right, truth, hops - 1)
        for signal, other in ((left, right), (right, left)) if operator in EQUAL + UNEQUAL else ():
            if (value := self.constant(other)) is not None:
                equal = truth == (operator in EQUAL)
                if bare(signal).type.bitWidth == 1:
                    return self.sufficient(signal, bool(value) == equal, hops - 1)
                return {} if equal else opposite(self.holding(signal, value))
        return {}

    def holding(self, signal: Node, value: int) -> Levels:
        if (signal := self.source(signal)).kind == _Expression.Concatenation:
            levels: Levels = {}
            for each in reversed(list(signal.operands)):
                levels |= self.holding(each, value) if self.columns(each) else {}
                value >>= each.type.bitWidth
            return levels
        return {column: value >> place & 1 for place, column in enumerate(reversed(self.columns(signal) or ()))}

    def support(self, expression: Node, hops: int = _MOST_HOPS) -> set[int]:
        if columns := self.columns(expression):
            return {columns[-1]}
        found: set[int] = set()
        for path in symbols(expression):
            if path in self._inputs and len(self._inputs[path]) == 1:
                found.update(self._inputs[path])
            elif path in self.drivers and hops:
                found |= self.support(self.drivers[path], hops // 2)
        return found
