"""A bounded search, with Yosys's SAT solver, for inputs on which two designs differ."""

import re
from typing import NamedTuple

import numpy as np

from assay_sandbox.jail import Limits
from assay_sandbox.verilog.bench import Bench, part
from assay_sandbox.verilog.design import Design
from assay_sandbox.verilog.roles import Roles
from assay_sandbox.verilog.values import Bits, PortValues
from assay_sandbox.verilog.yosys import Yosys

SEARCHED_CYCLES = 20
_COMBINATIONAL_LIMITS, _SEQUENTIAL_LIMITS = Limits(cpu_s=1), Limits(cpu_s=5)
_READ = """read_verilog -sv {name}.sv
hierarchy -check -top {top}
proc
flatten
memory_collect
memory_map
rename -top {name}
design -stash {name}
"""
_JOIN = """design -copy-from gold gold
design -copy-from gate gate
read_verilog -sv miter.sv
hierarchy -top miter
flatten
{storage}
opt -keepdc -fast
sat -enable_undef -set-def-inputs -set allowed 1 -prove differs 0 -show stimulus {steps}
"""
_MITER = """module miter(input [{last_input}:0] stimulus, output allowed, output differs);
  wire [{last_output}:0] expected, actual, wrong;
  gold gold({gold});
  gate gate({gate});
  for (genvar i = 0; i <= {last_output}; i = i + 1)
    assign wrong[i] = expected[i] !== 1'bx && expected[i] !== actual[i];
  assign allowed = {allowed};
  assign differs = |wrong;
endmodule
"""
_VALUE = re.compile(rb"^ +(?:\d+ +)?\\stimulus +\S+ +\S+ +([01]+)$", re.MULTILINE)


class Found(NamedTuple):
    finished: bool
    """Not if Yosys could not read a design, or ran out of time."""
    counterexample: Bits | None = None
    """A row of inputs for each cycle."""


class Search:
    """Every register is taken to tick once a cycle. That is only a guess, which simulation then confirms or not."""

    def __init__(self, yosys: Yosys, golden: Design, bench: Bench, inputs: list[PortValues], roles: Roles) -> None:
        self._yosys, self._golden, self._width = yosys, golden, bench.input_width
        self._limits = _SEQUENTIAL_LIMITS if roles.clocks else _COMBINATIONAL_LIMITS
        self._has_inout = bool(bench.inputs.keys() & bench.outputs.keys())
        self._miter = _MITER.format(
            last_input=bench.input_width - 1,
            last_output=bench.output_width - 1,
            gold=bench.connections.replace("(observed[", "(expected["),
            gate=bench.connections.replace("(observed[", "(actual["),
            allowed=" && ".join(each.condition(bench.driven[each.name]) for each in inputs),
        )
        if not roles.clocks:
            self._join = _JOIN.format(storage="select -assert-none t:*dff* t:*latch*", steps="")
            return
        steps = [f"-seq {SEARCHED_CYCLES + 1} -set-init-undef -prove-skip 1"]
        for column, level in roles.resets.items():
            steps.append(f"-set-at 1 {part('stimulus', slice(column, column + 1), self._width)} {level}")
        self._join = _JOIN.format(storage="async2sync\ndffunmap", steps=" ".join(steps))

    def against(self, design: Design) -> Found:
        if self._has_inout:
            return Found(finished=False)
        script = _READ.format(name="gold", top=self._golden.top) + _READ.format(name="gate", top=design.top)
        files = {"gold.sv": self._golden.for_yosys(), "gate.sv": design.for_yosys(), "miter.sv": self._miter.encode()}
        run = self._yosys.run(script + self._join, files, self._limits)
        if run.failure:
            return Found(finished=False)
        if rows := [row for row in _VALUE.findall(run.stdout) if len(row) == self._width]:
            return Found(True, np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1) - ord("0"))
        return Found(finished=b"\nSAT proof finished - no model found: SUCCESS!" in run.stdout)
