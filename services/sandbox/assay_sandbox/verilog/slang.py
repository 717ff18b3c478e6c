"""Our few ways of calling pyslang."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyslang
from pyslang import ast, parsing, syntax

from assay.grading import shorten

Node = Any
"""A syntax node, symbol, statement or expression. Its `kind` says which attributes it has."""
Kind = syntax.SyntaxKind
_SHOWN_ERRORS = 3
_FLAGS = ast.CompilationFlags
# Icarus decides what compiles, so slang should understand as much as it can.
_LENIENT = (
    _FLAGS.AllowUseBeforeDeclare
    | _FLAGS.RelaxEnumConversions
    | _FLAGS.RelaxStringConversions
    | _FLAGS.AllowMergingAnsiPorts
    | _FLAGS.AllowHierarchicalConst
    | _FLAGS.DisableInstanceCaching
)


class Parsed:
    """A source and its tree. It can include no file."""

    def __init__(self, source: str, manager: pyslang.SourceManager | None = None, name: str = "design.sv") -> None:
        self.source = source
        self.manager = manager or pyslang.SourceManager()
        options = parsing.PreprocessorOptions()
        options.maxIncludeDepth = 0
        self.tree = syntax.SyntaxTree.fromFileInMemory(source, self.manager, name, "", pyslang.Bag([options]))
        self.root: Node = self.tree.root
        self.errors = [each for each in self.tree.diagnostics if each.isError()]

    def explain_errors(self) -> str:
        engine, lines, messages = pyslang.DiagnosticEngine(self.manager), self.source.split("\n"), []
        for error in self.errors[:_SHOWN_ERRORS]:
            number = self.source.count("\n", 0, self.manager.getFullyExpandedLoc(error.location).offset)
            message = shorten(engine.formatMessage(error))
            messages.append(f"line {number + 1}: {message}\n    {shorten(lines[number].strip())}")
        return "\n".join(messages)

    def expanded(self) -> str:
        """The source with its macros expanded and no directives."""
        printer = syntax.SyntaxPrinter(self.manager).setIncludeDirectives(False).setExpandMacros(True)
        return printer.setSquashNewlines(False).print(self.tree).str()


def span(node: Node) -> tuple[int, int]:
    return node.sourceRange.start.offset, node.sourceRange.end.offset


def visit(node: Node, handlers: Mapping[Any, Callable[[Node], object]]) -> None:
    node.visit(lookup_table=dict(handlers))


def find(node: Node, *kinds: Any) -> list[Node]:
    found: list[Node] = []
    visit(node, dict.fromkeys(kinds, found.append))
    return found


def names_in(node: Node) -> set[str]:
    return {each.identifier.valueText for each in find(node, Kind.IdentifierName, Kind.IdentifierSelectName)}


def elaborate(sources: Iterable[Parsed], top: str | None = None) -> ast.Compilation:
    options = ast.CompilationOptions()
    options.flags = _LENIENT
    options.defaultTimeScale = pyslang.TimeScale()
    if top:
        options.topModules = {top}
    compilation = ast.Compilation(pyslang.Bag([options]))
    for parsed in sources:
        compilation.addSyntaxTree(parsed.tree)
    compilation.getRoot()  # while `top` is alive: the options only point to it
    return compilation
