"""Verilog that the audit writes: a known design under the task's name, and modules that do nothing."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from assay_sandbox.verilog import text

_DECLARATION = re.compile(r"\b(?:input|output|inout|parameter|localparam)\b[^;]*+;")
_ROUTINE = re.compile(r"\b(function|task)\b.*?(?:\bend\1\b|\Z)", re.DOTALL)
_OUTPUTS = re.compile(r"\boutput\b(.*?)(?=\b(?:input|output|inout)\b|;|\Z)", re.DOTALL)
_RANGE = re.compile(r"\[[^\[\]]*+\]")
_INITIAL_VALUE = re.compile(r"=[^,;)]*+")
_VARIABLE = re.compile(r"\b(output\s++)(?:reg|logic)\b")
_CONNECTION = re.compile(r"\.\s*+(\w++)\s*+\(")
_DEFINE = re.compile(r"^[ \t]*+`define\b.*", re.MULTILINE)


def named(source: str, top: str) -> str:
    """With its top module called `top`: a golden design's name may differ."""
    clean = text.without_comments(source)
    modules = {each.name: text.words(clean[each.start : each.end]) - {each.name} for each in text.modules(clean)}
    roots = modules.keys() - set().union(*modules.values())
    if top in modules or len(roots) != 1:
        return source
    return re.sub(rf"(?<![\w$]){re.escape(roots.pop())}(?![\w$])", lambda _: top, source)


def junk_designs(reference: Mapping[str, Any], sources: list[str]) -> Iterator[tuple[str, str]]:
    """Ports come from the first of `sources` that declares the module, and from how a testbench connects it."""
    top = reference["top"]
    if header := next(filter(None, (_header(source, top) for source in sources)), None):
        outputs = [
            words[-1]
            for declaration in _OUTPUTS.findall(_RANGE.sub("", header))
            for item in declaration.split(",")
            if (words := re.findall(r"[A-Za-z_][\w$]*", item))
        ]
        yield "an empty module", f"{header}\nendmodule"
        for value, meaning in (("'0", "all zeros"), ("'1", "all ones")) if outputs else ():
            body = "".join(f"  assign {name} = {value};\n" for name in outputs)
            yield f"a module whose outputs are {meaning}", f"{header}\n{body}endmodule"
    if isinstance(testbench := reference.get("testbench"), str):
        yield "an empty module whose ports are all inputs", _fitting(text.without_comments(testbench), top)


def _header(source: str, top: str) -> str | None:
    """Up to the last declaration of a port, with every output a wire."""
    source = text.without_comments(source)
    opening = re.search(rf"\bmodule\s++{re.escape(top)}\s*+[(#][^;]*+;", source)
    if not opening:
        return None
    header = opening[0]
    if not re.search(r"\b(?:input|output)\b", header):
        body = _ROUTINE.sub("", source[opening.end() :].partition("endmodule")[0])
        header = "\n".join([header, *_DECLARATION.findall(body)])
    header = _OUTPUTS.sub(lambda match: _INITIAL_VALUE.sub("", match[0]), _VARIABLE.sub(r"\1", header))
    return "\n".join([*_DEFINE.findall(source), header])


def _fitting(testbench: str, top: str) -> str:
    """A port that nothing drives looks the same from outside whichever way it points, so all are inputs."""
    instance = re.search(rf"\b{re.escape(top)}\b\s*+(#[^;]*?\))?\s*+\w++\s*+\(([^;]*)\)\s*+;", testbench)
    settings, wires = (instance[1] or "", instance[2]) if instance else ("", "")
    ports = _CONNECTION.findall(wires) or [f"port{number}" for number in range(wires.count(",") + 1)]
    names = _CONNECTION.findall(settings) or [f"P{number}" for number in range(settings.count(",") + 1)]
    parameters = ", ".join(f"parameter {name} = 1" for name in names)
    return f"module {top} #({parameters}) ({', '.join(f'input {port}' for port in ports)});\nendmodule"
