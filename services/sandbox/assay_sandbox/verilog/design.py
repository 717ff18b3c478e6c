"""A screened design and its ports."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from pyslang import ast

from assay.grading import InvalidTaskError
from assay_sandbox.verilog import slang, text
from assay_sandbox.verilog.outcome import DesignRejectedError
from assay_sandbox.verilog.screening import definitions, screen

Direction = Literal["input", "output", "inout"]
_DIRECTIONS: dict[ast.ArgumentDirection, Direction] = {
    ast.ArgumentDirection.In: "input",
    ast.ArgumentDirection.Out: "output",
    ast.ArgumentDirection.InOut: "inout",
}


class Port(NamedTuple):
    name: str
    direction: Direction
    width: int
    """0 for a port that is not a vector of bits."""

    def __str__(self) -> str:
        size = f"{self.width} bit{'s' * (self.width > 1)}" if self.width else "no fixed number of bits"
        return f"an {self.direction} of {size}"


class Design:
    def __init__(self, source: str, top: str, parameters: Mapping[str, int] | None = None) -> None:
        """`source` has no comments. `parameters` take the place of the top module's defaults."""
        screened = screen(source, top)
        self.top = top
        self.source, self.timescale, self.scope_names = screened.source, screened.timescale, screened.scope_names
        if parameters:
            self.source = _with_parameters(self.source, top, parameters)

    def file(self) -> str:
        return f"{self.timescale or text.DEFAULT_TIMESCALE}\n{self.source}\n"

    def for_yosys(self) -> bytes:
        """Yosys refuses an `always_comb` that implies a latch, which Icarus simulates like any other."""
        return re.sub(r"(?<![\w$\\])always_(?:comb|latch)(?![\w$])", "always @*", self.source).encode()

    @cached_property
    def _compilation(self) -> ast.Compilation:
        return slang.elaborate([slang.Parsed(self.source)], self.top)

    @cached_property
    def instance(self) -> slang.Node:
        if not (instances := self._compilation.getRoot().topInstances):
            raise DesignRejectedError(
                "compile_error", f"cannot stand alone: does each parameter of `{self.top}` have a value?"
            )
        return instances[0]

    @cached_property
    def ports(self) -> list[Port]:
        return [port_of(each) for each in self.instance.body.portList if each.name]


def _with_parameters(source: str, top: str, values: Mapping[str, int]) -> str:
    """Written into the text, so that the simulator, the solver and synthesis all see them."""
    parsed = slang.Parsed(source)
    module = next(each for each in definitions(parsed) if each.header.name.valueText == top)
    statements = [each for each in module.members if each.kind == slang.Kind.ParameterDeclarationStatement]
    declared = {
        each.name.valueText: each
        for place in filter(None, [module.header.parameters, *statements])
        for each in slang.find(place, slang.Kind.Declarator)
        if each.parent.keyword.valueText != "localparam"
    }
    if missing := values.keys() - declared.keys():
        raise DesignRejectedError("wrong_answer", f"has no parameter `{min(missing)[:100]}`.")
    edits = [(*slang.span(declared[name]), f"{text.escaped(name)}= {value}") for name, value in values.items()]
    return text.edited(source, edits)


def port_of(symbol: slang.Node) -> Port:
    if symbol.kind != ast.SymbolKind.Port:
        return Port(symbol.name, "inout", 0)
    width = symbol.type.bitWidth if symbol.type.isIntegral else 0
    return Port(symbol.name, _DIRECTIONS.get(symbol.direction, "inout"), width)


def golden_top(source: str, top: str) -> str:
    """The module named like the response's or, failing that, the root of the largest hierarchy."""
    bodies = {each.name: source[each.start : each.end] for each in text.modules(source)}
    if top in bodies:
        return top
    if not bodies:
        raise InvalidTaskError("The golden design holds no complete module.")
    uses = {name: (text.words(body) & bodies.keys()) - {name} for name, body in bodies.items()}
    with_outputs = [name for name, body in bodies.items() if text.words(body) & {"output", "inout"}] or list(bodies)
    sizes = {name: len(text.reachable([name], uses)) for name in with_outputs}
    largest = [name for name in sizes if sizes[name] == max(sizes.values())]
    if len(largest) > 1:
        raise InvalidTaskError(f"The golden's top module could be any of {', '.join(largest[:10])}. Name it `{top}`.")
    return largest[0]


def interface_difference(expected: Sequence[Port], actual: Sequence[Port]) -> str | None:
    """Words to follow "The design". The order of ports does not matter."""
    theirs = {port.name: port for port in actual}
    for port in expected:
        if port.name not in theirs:
            return f"has no port `{port.name}`, which should be {port}."
        if (other := theirs.pop(port.name)) != port:
            return f"declares `{port.name}` as {other}, but it should be {port}."
    return f"has a port `{next(iter(theirs))[:100]}` that was not asked for." if theirs else None
