"""Testbench mode: the task's testbench runs with the response, and its output must match a pattern.

They share a simulator, so the response is first made unable to speak or to name anything of the testbench's
(`screening`, `_isolated`), and afterwards its ports are checked for having pushed back (`wiring`).
"""

import re
from collections import Counter
from collections.abc import Mapping

from assay.grading import InvalidTaskError, shorten
from assay_sandbox.jail import Limits, Program, Run
from assay_sandbox.verilog import screening, slang, text
from assay_sandbox.verilog.design import Design
from assay_sandbox.verilog.icarus import DESIGN_FILE, Icarus, listed, reject_if_failed
from assay_sandbox.verilog.outcome import BOTH_TIERS, CompileError, DesignOutcome, DesignRejectedError, blaming_the_task
from assay_sandbox.verilog.reference import Reference
from assay_sandbox.verilog.slang import Kind, Node, Parsed
from assay_sandbox.verilog.wiring import Wiring

_FILE = "assay/testbench.sv"
_INCLUDE = re.compile(r'`include\s*"([^"\n]*)"')
_MOST_INCLUDES = 200
_SHOWN_LINES = 8
_MARK = "assay$decided"
# Verilog takes an unknown condition as false, so `if (y != expected)` lets an undriven y pass.
_WATCH = f"""
integer {_MARK}_count = 0;
function automatic {_MARK}(input integer place, input condition);
  if ({_MARK}_count < 100000) $fdisplay(32'h8000_0002, "{_MARK} %0d %b", place, condition);
  {_MARK}_count = {_MARK}_count + 1;
  {_MARK} = condition;
endfunction
"""
_DECISION = re.compile(rf"^{re.escape(_MARK)} (\d+) (.)$".encode(), re.MULTILINE)
_ASSIGNMENTS = (Kind.AssignmentExpression, Kind.NonblockingAssignmentExpression)


def data_files(sources: Mapping[str, str] | None) -> dict[str, bytes]:
    """The task's files, to lie where the simulation runs."""
    files = {name: content.encode(errors="replace") for name, content in (sources or {}).items()}
    folders = {name[: slash.start()] for name in files for slash in re.finditer("/", name)}
    if clashes := (folders & files.keys()) | ({"assay"} & (folders | files.keys())):
        raise InvalidTaskError(f"`sources` cannot use the name {min(clashes)!r}: it is also a folder's.")
    return files


class Testbench:
    def __init__(self, reference: Reference, icarus: Icarus, limits: Limits) -> None:
        self._icarus, self._top = icarus, reference.top
        self._pattern = _pattern(reference.pass_pattern)
        self._base = Program(icarus.toolchain, [], data_files(reference.sources), limits=limits)
        source = _joined(reference.testbench or "", reference.sources or {})
        if "`" in text.TIMESCALE.sub("", source):
            with blaming_the_task("The testbench"):
                source = icarus.preprocessed(source, limits)
        self._source = source
        self._timescale = found[0] if (found := text.TIMESCALE.search(source)) else text.DEFAULT_TIMESCALE
        self._parsed = parsed = Parsed(source, name="testbench.sv")
        self._undumped = [
            (*slang.span(statement), " begin end ")
            for statement in slang.find(parsed.root, Kind.ExpressionStatement)
            if statement.expr.getFirstToken().valueText.startswith("$dump")
        ]
        self._validate()
        unit = [each for each in parsed.root.members if each.kind != Kind.ModuleDeclaration]
        declarations = [
            each for member in unit for each in slang.find(member, Kind.Declarator, Kind.TypedefDeclaration)
        ]
        self._scopes = screening.declared_scopes(parsed.root)
        self._global_names = {each.name.valueText for each in declarations} | {_MARK, f"{_MARK}_count"}
        self._global_names |= {name for member in unit for name in screening.declared_scopes(member)}
        self._names = set(re.findall(r"(?<![.\w$])[A-Za-z_][\w$]*", source)) | self._scopes

    def _validate(self) -> None:
        root, top = self._parsed.root, self._top
        defined, used = screening.defined_names(root), screening.instantiated(root)
        instances = [
            name.name.valueText
            for each in slang.find(root, Kind.HierarchyInstantiation)
            if each.type.valueText == top
            for name in slang.find(each, Kind.InstanceName)
        ]
        # Icarus is told to overlook the missing design, and so cannot find what a testbench peeks at inside it.
        peek = re.compile(rf"\b(?:{'|'.join(map(re.escape, instances))})\.") if instances else None
        errors = self._icarus.compile({_FILE: self._file([])}, self._base.limits, incomplete=True)
        excused = {error.place for error in errors if peek and peek.search(error.message)}
        if errors := [error for error in errors if error.place not in excused]:
            raise InvalidTaskError(f"The testbench does not compile:\n{listed(errors, _SHOWN_LINES)}")
        if top in defined:
            raise InvalidTaskError(f"The task's own files define `{top}`, which is the response's to define.")
        if top not in used:
            raise InvalidTaskError(f"The testbench never instantiates `{top}`.")
        if missing := used - defined - {top}:
            raise InvalidTaskError(f"The testbench uses the module `{min(missing)}`, which `sources` does not define.")
        for name in re.findall(r'\$readmem[bh]\s*\(\s*"([^"\n]*)"', self._source):
            if name.removeprefix("./") not in self._base.files and not re.search(r"\$(?:fopen|writemem)", self._source):
                raise InvalidTaskError(f"The testbench reads {shorten(name)!r}, which is not in `sources`.")

    def _file(self, edits: list[tuple[int, int, str]]) -> str:
        return f"{self._timescale}\n{text.edited(self._source, self._undumped + edits)}\n"

    def _isolated(self, design: Design) -> str:
        """Whatever of the design's shares a name with something of the testbench's is renamed.

        An honest design is no different for that. A name that was meant to reach outside now leads nowhere.
        """
        ports = {port.name for port in design.ports}
        shared = {name for name in design.scope_names if name in self._names or name.startswith("genblk")}
        shared = ((shared | self._global_names) - ports) | (design.scope_names & self._scopes)
        if not (shared := shared - {self._top}):
            return design.source
        taken, suffix = self._names | text.words(design.source), "_"
        while any(name + suffix in taken for name in shared):
            suffix += "_"
        return text.renamed(design.source, lambda name: text.escaped(name + suffix) if name in shared else None)

    def check(self, design: Design) -> DesignOutcome:
        source = self._isolated(design)
        wiring = Wiring(self._source, source, self._top)
        sites = self._decisions(wiring.output_names)
        edits = [(*slang.span(site), f"{_MARK}({at}, |({self._text(site)}))") for at, site in enumerate(sites)]
        # The design comes first, so that none of the testbench's directives apply to it.
        alone = {DESIGN_FILE: f"{design.timescale or self._timescale}\n{source}\n"}
        sources = alone | {"assay/watch.sv": self._timescale + _WATCH, _FILE: self._file(edits)}
        try:
            run = self._icarus.simulate(sources, self._base, keep_image=True)
        except CompileError as error:
            if self._icarus.compile(alone, self._base.limits):
                raise
            what = f"does not compile with the testbench:\n{error.message}"
            raise DesignRejectedError("compile_error", what, ("compiles",)) from None
        if port := wiring.contested_port(run.reply):
            raise DesignRejectedError("forbidden", f"drives `{port}`, which is the testbench's to drive.")
        if run.exceeded or run.exit_code < 0:
            reject_if_failed(run)
        printed = run.stdout.decode(errors="replace")
        if run.exit_code or not self._pattern.search(printed):
            last = "\n".join(shorten(line) for line in printed.strip().split("\n")[-_SHOWN_LINES:])
            evidence = f"Its output ends:\n{last}" if last else "It printed nothing."
            return DesignOutcome("wrong_answer", "fails the testbench.", evidence, BOTH_TIERS)
        if (place := _blind_decision(run)) is not None:
            evidence = f"The testbench could not decide `{shorten(self._text(sites[place]))}`."
            return DesignOutcome("wrong_answer", "leaves an output undriven or unknown.", evidence, BOTH_TIERS)
        return DesignOutcome("accepted", "passes the testbench.", "", BOTH_TIERS, 1.0)

    def _text(self, node: Node) -> str:
        return " ".join(self._source[slice(*slang.span(node))].split())

    def _decisions(self, outputs: set[str]) -> list[Node]:
        """The conditions of `if` statements that depend on the design's outputs."""
        root = self._parsed.root
        feeds: dict[str, set[str]] = {}
        flows = [(slang.names_in(each.right), slang.names_in(each.left)) for each in slang.find(root, *_ASSIGNMENTS)]
        flows += [(slang.names_in(each), {each.name.valueText}) for each in slang.find(root, Kind.Declarator)]
        routines = {
            each.name.getFirstToken().valueText: {
                port.name.valueText for port in slang.find(each.parent, Kind.Declarator)
            }
            for each in slang.find(root, Kind.FunctionPrototype)
        }
        for call in slang.find(root, Kind.InvocationExpression):
            flows.append((slang.names_in(call), routines.get(call.left.getFirstToken().valueText, set())))
        for connection in slang.find(root, Kind.NamedPortConnection):
            if connection.parent.parent.type.valueText != self._top:
                flows.append((slang.names_in(connection), {connection.name.valueText}))
        for read, written in flows:
            for name in read:
                feeds.setdefault(name, set()).update(written)
        dependent = text.reachable(outputs, feeds)
        conditions = [each.predicate for each in slang.find(root, Kind.ConditionalStatement)]
        return [each for each in conditions if slang.names_in(each) & dependent]


def _blind_decision(run: Run) -> int | None:
    """A condition may be unknown while the design powers up, but not once it has been known, nor most of the time."""
    known: Counter[bytes] = Counter()
    unknown: Counter[bytes] = Counter()
    for place, value in _DECISION.findall(run.stderr):
        if value not in b"01" and known[place]:
            return int(place)
        (known if value in b"01" else unknown)[place] += 1
    return next((int(place) for place in unknown if unknown[place] > known[place]), None)


def _pattern(pattern: str | None) -> re.Pattern[str]:
    if pattern is None:
        raise InvalidTaskError("A `testbench` needs a `pass_pattern`.")
    try:
        compiled = re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError) as error:
        raise InvalidTaskError(f"`pass_pattern` is not a regular expression: {error}.") from None
    if compiled.search(""):
        raise InvalidTaskError("`pass_pattern` matches a testbench that prints nothing.")
    return compiled


def _joined(testbench: str, sources: Mapping[str, str]) -> str:
    """One text with no includes: the sources that define packages or macros only, the testbench, then the rest."""
    included: list[str] = []

    def expanded(source: str) -> str:
        return _INCLUDE.sub(contents, text.without_comments(source))

    def contents(match: re.Match[str]) -> str:
        if (name := match[1].removeprefix("./")) not in sources:
            raise InvalidTaskError(f"The testbench includes {shorten(name)!r}, which is not in `sources`.")
        included.append(name)
        if len(included) > _MOST_INCLUDES:
            raise InvalidTaskError("The testbench's files include each other without end.")
        return expanded(sources[name])

    main = expanded(testbench)
    others = {name: expanded(source) for name, source in sources.items() if name.endswith((".v", ".sv"))}
    texts = [source for name, source in others.items() if name not in included]
    early = [each for each in texts if "endpackage" in each or "endmodule" not in each]
    return "\n".join([*early, main, *(each for each in texts if each not in early)])
