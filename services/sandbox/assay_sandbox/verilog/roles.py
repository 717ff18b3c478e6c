"""Reads from a design's structure how to exercise it: its clocks, resets, counters and constants.

Input bits are known by their column: their place when all inputs are concatenated, most significant bit first.
"""

import re
from dataclasses import dataclass, field

from pyslang import SVInt, ast

from assay_sandbox.verilog import slang
from assay_sandbox.verilog.design import Design
from assay_sandbox.verilog.slang import Node

Levels = dict[int, int]
"""A value for each of some columns."""
_Expression, _Statement, _Symbol = ast.ExpressionKind, ast.StatementKind, ast.SymbolKind
_Unary, _Binary = ast.UnaryOperator, ast.BinaryOperator
_CLOCK_NAME = re.compile(r"clk|clock", re.IGNORECASE)
_RESET_NAME = re.compile(r"(?<!fi)(?<!bu)(?<!wo)rst|(?<!p)reset|hreset|presetn", re.IGNORECASE)
_LOW_NAME = re.compile(r"(?:rst|reset)_?[nbl]i?(?:_|$)|(?:^|_)n_?(?:rst|reset)|_ni?$", re.IGNORECASE)
_EQUAL, _UNEQUAL = (_Binary.Equality, _Binary.CaseEquality), (_Binary.Inequality, _Binary.CaseInequality)
_ORDER = (_Binary.LessThan, _Binary.LessThanEqual, _Binary.GreaterThan, _Binary.GreaterThanEqual)
_STEPS = (_Unary.Preincrement, _Unary.Predecrement, _Unary.Postincrement, _Unary.Postdecrement)
_LOOPS = (_Statement.ForLoop, _Statement.ForeachLoop, _Statement.WhileLoop, _Statement.RepeatLoop)
_EDGES = (ast.EdgeKind.PosEdge, ast.EdgeKind.NegEdge, ast.EdgeKind.BothEdges)
_MOST_HOPS = 8
"""Through nets and ports, which may form a loop."""


@dataclass
class Roles:
    clocks: list[int] = field(default_factory=list)
    resets: Levels = field(default_factory=dict)
    loads: Levels = field(default_factory=dict)
    """What else gives registers a known value."""
    advances: list[Levels] = field(default_factory=list)
    """What makes each counter count."""
    spans: list[int] = field(default_factory=list)
    """How far each counter goes."""
    marks: list[int] = field(default_factory=list)
    """The counts at which something happens."""
    has_registers: bool = False


def columns_of(design: Design) -> dict[str, range]:
    columns, start = {}, 0
    for port in design.ports:
        if port.direction != "output":
            columns[port.name] = range(start, start := start + port.width)
    return columns


def constants_of(design: Design) -> set[int]:
    """Literals, parameters, and whatever constant expression something is compared with."""
    context, found = ast.EvalContext(design.instance), set()
    for node in slang.find(design.instance, _Expression.IntegerLiteral, _Symbol.Parameter, _Expression.BinaryOp):
        if node.kind == _Expression.IntegerLiteral:
            found.add(_unsigned(node.value))
        elif node.kind == _Symbol.Parameter:
            found.add(_unsigned(node.value.value))
        elif node.op in _EQUAL + _UNEQUAL + _ORDER:
            found.update(_unsigned(side.eval(context).value) for side in (node.left, node.right))
    return {each for each in found if each is not None}


def _unsigned(value: object) -> int | None:
    """Wildcards count as 0."""
    if not isinstance(value, SVInt):
        return None
    if value.hasUnknown:
        value = value.resize(value.bitWidth + 1)
        value.flattenUnknowns()
    return int(value) % (1 << value.bitWidth)


def find_roles(design: Design) -> Roles:
    return _Reader(design).read()


def _bare(expression: Node) -> Node:
    while expression.kind == _Expression.Conversion:
        expression = expression.operand
    return expression


def _children(statement: Node) -> list[Node]:
    """Of a statement that only groups or repeats others."""
    if statement.kind == _Statement.List:
        return list(statement.list)
    if statement.kind == _Statement.Timed:
        return [statement.stmt]
    return [statement.body] if statement.kind in (_Statement.Block, *_LOOPS) else []


def _leading(statement: Node) -> list[Node]:
    children = _children(statement)
    return [each for child in children for each in _leading(child)] if children else [statement]


def _symbols(node: Node) -> set[str]:
    return {each.symbol.hierarchicalPath for each in slang.find(node, _Expression.NamedValue)}


class _Reader:
    def __init__(self, design: Design) -> None:
        self._top = design.instance
        self._context = ast.EvalContext(self._top)
        columns = columns_of(design)
        self._name_of = {column: name for name, each in columns.items() for column in each}
        self._single_bits = {each[0] for each in columns.values() if len(each) == 1}
        self._inputs = {
            port.internalSymbol.hierarchicalPath: columns[port.name]
            for port in self._top.body.portList
            if port.name in columns and port.internalSymbol
        }
        self._drivers = self._find_drivers()
        self._roles = Roles()
        self._clearing: list[Levels] = []
        self._counters: dict[str, int] = {}

    def read(self) -> Roles:
        roles = self._roles
        for process in slang.find(self._top, _Symbol.ProceduralBlock):
            if process.procedureKind != ast.ProceduralBlockKind.Initial:
                self._read_process(process.body)
                self._find_counters(process.body, {})
        for expression in self._drivers.values():
            self._find_steps(expression, {})
        roles.clocks = sorted(set(roles.clocks))
        if roles.has_registers:
            self._add_synchronous_resets()
            self._measure_counters()
        roles.resets = {column: level for column, level in roles.resets.items() if column not in roles.clocks}
        return roles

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

    def _constant(self, expression: Node) -> int | None:
        return _unsigned(expression.eval(self._context).value)

    def _source(self, expression: Node) -> Node:
        """The expression that a net stands for."""
        expression = _bare(expression)
        for _ in range(_MOST_HOPS):
            if expression.kind != _Expression.NamedValue or expression.symbol.hierarchicalPath not in self._drivers:
                break
            expression = _bare(self._drivers[expression.symbol.hierarchicalPath])
        return expression

    def _columns(self, expression: Node) -> range | None:
        expression = self._source(expression)
        if expression.kind == _Expression.NamedValue:
            return self._inputs.get(expression.symbol.hierarchicalPath)
        if expression.kind == _Expression.ElementSelect and expression.type.bitWidth == 1:
            whole, index = self._columns(expression.value), self._constant(expression.selector)
            if whole and index is not None:
                return whole[abs(index - expression.value.type.fixedRange.left) :][:1]
        return None

    def _sufficient(self, expression: Node, truth: bool, hops: int = _MOST_HOPS) -> Levels:
        """Input levels, any one of which gives a condition this truth value."""
        expression = self._source(expression)
        if columns := self._columns(expression):
            return dict.fromkeys(columns, int(truth)) if truth or len(columns) == 1 else {}
        if hops and expression.kind == _Expression.UnaryOp and expression.op in (_Unary.LogicalNot, _Unary.BitwiseNot):
            return self._sufficient(expression.operand, not truth, hops - 1)
        if not hops or expression.kind != _Expression.BinaryOp:
            return {}
        left, right, operator = expression.left, expression.right, expression.op
        if operator in ((_Binary.LogicalOr, _Binary.BinaryOr) if truth else (_Binary.LogicalAnd, _Binary.BinaryAnd)):
            return self._sufficient(left, truth, hops - 1) | self._sufficient(right, truth, hops - 1)
        for signal, other in ((left, right), (right, left)) if operator in _EQUAL + _UNEQUAL else ():
            if (value := self._constant(other)) is not None:
                equal = truth == (operator in _EQUAL)
                if _bare(signal).type.bitWidth == 1:
                    return self._sufficient(signal, bool(value) == equal, hops - 1)
                return {} if equal else _opposite(self._holding(signal, value))
        return {}

    def _holding(self, signal: Node, value: int) -> Levels:
        return {column: value >> place & 1 for place, column in enumerate(reversed(self._columns(signal) or ()))}

    def _support(self, expression: Node, hops: int = _MOST_HOPS) -> set[int]:
        if columns := self._columns(expression):
            return {columns[-1]}
        found: set[int] = set()
        for path in _symbols(expression):
            if path in self._inputs and len(self._inputs[path]) == 1:
                found.update(self._inputs[path])
            elif path in self._drivers and hops:
                found |= self._support(self._drivers[path], hops // 2)
        return found

    def _read_process(self, body: Node) -> None:
        events = slang.find(body, ast.TimingControlKind.SignalEvent)
        if not (edges := [each for each in events if each.edge in _EDGES]):
            return
        self._roles.has_registers = True
        choices = [each for each in _leading(body) if each.kind == _Statement.Conditional]
        tested, chain = set(), choices
        for _ in edges[1:]:
            tested |= {path for each in chain for path in _symbols(each.conditions[0].expr)}
            otherwise = [each for choice in chain if choice.ifFalse for each in _leading(choice.ifFalse)]
            chain = [each for each in otherwise if each.kind == _Statement.Conditional]
        several = len({str(each.expr.syntax).strip() for each in edges}) > 1
        for event in edges:
            support = self._support(event.expr)
            named = {column for column in support if _CLOCK_NAME.search(self._name_of[column])}
            reset_like = any(_RESET_NAME.search(self._name_of[column]) for column in support)
            if several and (reset_like or (_symbols(event.expr) & tested and not named)):
                self._roles.resets |= self._sufficient(event.expr, event.edge == ast.EdgeKind.PosEdge)
            else:
                self._roles.clocks += named or support
        branches = [(each.conditions[0].expr, each.ifTrue, each.ifFalse) for each in choices]
        for each in _leading(body):
            is_assignment = each.kind == _Statement.ExpressionStatement and each.expr.kind == _Expression.Assignment
            if is_assignment and (value := self._source(each.expr.right)).kind == _Expression.ConditionalOp:
                branches.append((value.conditions[0].expr, value.left, value.right))
        for condition, if_true, if_false in branches:
            self._read_branches(condition, if_true, if_false)

    def _read_branches(self, condition: Node, if_true: Node, if_false: Node) -> None:
        clears = [branch is not None and self._only_reads(branch, inputs=False) for branch in (if_true, if_false)]
        if clears[0] != clears[1]:
            self._clearing.append(self._sufficient(condition, clears[0]))
        if self._only_reads(if_true, inputs=True):
            self._roles.loads = self._sufficient(condition, True) | self._roles.loads

    def _only_reads(self, branch: Node, *, inputs: bool) -> bool:
        """Whether a branch's values are constants, or else also inputs."""
        values = [branch]
        if isinstance(branch, ast.Statement):
            leading = _leading(branch)
            if any(each.kind != _Statement.ExpressionStatement for each in leading):
                return False
            values = [getattr(each.expr, "right", each.expr) for each in leading]
        return all(self._constant(each) is not None or (inputs and self._columns(each)) for each in values)

    def _add_synchronous_resets(self) -> None:
        resets = self._roles.resets
        clearing = {column: level for each in reversed(self._clearing) for column, level in each.items()}
        for column in sorted(self._single_bits - resets.keys()):
            if _RESET_NAME.search(name := self._name_of[column]):
                resets[column] = clearing.get(column, int(not _LOW_NAME.search(name)))
        if not resets and len(clearing) == 1 and all(self._clearing):
            resets |= clearing

    def _find_counters(self, statement: Node, path: Levels) -> None:
        if statement.kind == _Statement.Conditional:
            for branch, truth in ((statement.ifTrue, True), (statement.ifFalse, False)):
                if branch:
                    needed = _opposite(self._sufficient(statement.conditions[0].expr, not truth))
                    self._find_counters(branch, path | needed)
        elif statement.kind == _Statement.Case:
            for item in statement.items:
                value = self._constant(item.expressions[0])
                self._find_counters(item.stmt, path | ({} if value is None else self._holding(statement.expr, value)))
            if statement.defaultCase:
                self._find_counters(statement.defaultCase, path)
        elif statement.kind == _Statement.ExpressionStatement:
            self._find_steps(
                getattr(statement.expr, "right", statement.expr), path, getattr(statement.expr, "left", None)
            )
        for child in _children(statement):
            self._find_counters(child, path)

    def _find_steps(self, value: Node, path: Levels, target: Node = None) -> None:
        value, counter = _bare(value), None
        if value.kind == _Expression.ConditionalOp:
            for branch, truth in ((value.left, True), (value.right, False)):
                self._find_steps(
                    branch, path | _opposite(self._sufficient(value.conditions[0].expr, not truth)), target
                )
        elif value.kind == _Expression.UnaryOp and value.op in _STEPS:
            counter = value.operand
        elif value.kind == _Expression.BinaryOp and value.op == _Binary.Mod:
            self._find_steps(value.left, path, target)
        elif value.kind == _Expression.BinaryOp and value.op in (_Binary.Add, _Binary.Subtract):
            left, right = _bare(value.left), _bare(value.right)
            if self._constant(left) is not None:
                left, right = right, left
            if self._constant(right) is not None or right.type.bitWidth == 1:
                counter = target if left.kind == _Expression.LValueReference else left
                path = path | _opposite(self._sufficient(right, False))
        if counter is not None and not self._columns(counter) and (key := _key(counter)):
            self._counters[key] = counter.type.bitWidth
            if path not in self._roles.advances:
                self._roles.advances.append(path)

    def _measure_counters(self) -> None:
        compared: dict[str | None, set[int]] = {key: set() for key in self._counters}
        for each in slang.find(self._top, _Expression.BinaryOp):
            for signal, other in ((each.left, each.right), (each.right, each.left)):
                is_counter = each.op in _EQUAL + _UNEQUAL + _ORDER and (key := _key(_bare(signal))) in compared
                # A counter that is compared only with 0 or 1 may be counting down to them.
                if is_counter and (value := self._constant(other) or 0) > 1:
                    compared[key].add(value)
        for key, width in self._counters.items():
            self._roles.spans.append(min(2**width, max(compared[key], default=2**width) + 1))
        self._roles.marks = sorted(set().union(*compared.values()))


def _key(signal: Node) -> str | None:
    """Tells counters apart, those in slices of one register too."""
    if signal.kind == _Expression.NamedValue:
        return str(signal.symbol.hierarchicalPath)
    return str(signal.syntax).strip() if signal.kind == _Expression.RangeSelect else None


def _opposite(levels: Levels) -> Levels:
    return {column: 1 - level for column, level in levels.items()}
