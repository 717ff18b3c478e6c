"""What must hold of the readers and the stimulus, whatever they are given."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay_sandbox.verilog import slang, text
from assay_sandbox.verilog.design import Design
from assay_sandbox.verilog.extraction import find_design
from assay_sandbox.verilog.outcome import DesignRejectedError
from assay_sandbox.verilog.reference import Range
from assay_sandbox.verilog.roles import Roles, constants_of, find_roles
from assay_sandbox.verilog.stimulus import Generator
from assay_sandbox.verilog.values import PortValues

PIECES = (
    'module top(input a, output y);|endmodule|module|/*|*/|//|"|\\|`|``|```|```verilog\n|\n|\r| |;|(|)|é|\0|'
    "`define M |`M|`ifdef M|`endif|$display|$dis|play|initial|begin|end|#1|force|assign y = a;|8'h|tb.x"
)
MEMBERS = [
    'initial $display("// \\" `x");',
    "always @(a) if (a) $finish; else $write(a);",
    "always @(posedge a) r <= #(1:2:3) ~r;",
    "always @(a) begin #2; case (a) 1: $stop; default: assert (r) else $error; endcase end",
    "(* keep = 1 *) assign #(1, 2) y = a;",
    "/* $finish; */ // force\n",
    "\n`define SAY(x) $display(x)\ninitial `SAY(1);",
    "final $display(1);",
    "always @(a) r <= r + 1'bx == 'z ? {2{a}} : a ? r - 1 : undeclared;",
    "always @(posedge a[3], negedge r.x) if (a == r) r++; else ;",
    "always @(posedge a) case (1'b1) a: r += a; endcase",
]
soup = st.lists(st.sampled_from(PIECES.split("|")), max_size=30).map("".join)


@given(soup)
def test_removing_comments_keeps_lines_and_is_final(source):
    once = text.without_comments(source)
    assert once.count("\n") == source.replace("\r\n", "\n").replace("\r", "\n").count("\n")
    assert once.isascii()
    assert text.without_comments(once) == once


@settings(max_examples=300)
@given(soup, st.lists(st.sampled_from(MEMBERS), max_size=4), soup, st.booleans())
def test_whatever_passes_screening_is_silent_and_can_be_read(before, members, inside, tidy):
    body = "\n".join(members) + ("" if tidy else inside)
    source = find_design(f"{before * (not tidy)}\nmodule top(input a, output y); reg r; {body}\nendmodule", "top", "")
    try:
        design = Design(source or "", "top")
    except DesignRejectedError as error:
        assert not tidy, error  # noqa: PT017
        return
    assert not slang.find(slang.Parsed(design.source).root, slang.Kind.SystemName, slang.Kind.ProceduralForceStatement)
    assert "`" not in design.source
    assert all(column == 0 for column in find_roles(design).clocks)
    assert all(each >= 0 for each in constants_of(design))


@pytest.mark.parametrize(
    ("body", "clocks", "resets"),
    [
        ("always @(posedge a) if (b) q <= 0; else q <= q + c;", [0], {1: 1}),
        ("always @(negedge b) if (c == 1'b1) q <= q ^ a; else q <= 1;", [1], {2: 0}),
        ("always @(posedge a) q <= !b ? 0 : q + c;", [0], {1: 0}),
        ("always @(negedge a or posedge b) if (!a) q <= 0; else q <= c;", [1], {0: 0}),
        (
            "always @(posedge a, posedge b, negedge c) if (b) q <= 0; else if (!c) q <= 1; else q <= ~q;",
            [0],
            {1: 1, 2: 0},
        ),
        ("wire r = b | ~c; always @(posedge a, posedge r) if (r) q <= 0; else q <= ~q;", [0], {1: 1, 2: 0}),
        ("always @(posedge a, negedge a) if (a) q <= b; else q <= c;", [0], {}),
        ("always @(posedge a) if (b) q <= 1; else q <= 0;", [0], {}),
        ("always @* q = a ? 0 : b;", [], {}),
    ],
)
def test_clocks_and_resets_are_found_without_their_names(body, clocks, resets):
    roles = find_roles(Design(f"module top(input a, b, c, output reg [3:0] q); {body} endmodule", "top"))
    assert (roles.clocks, roles.resets) == (clocks, resets)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(3, 70), st.integers(-4, 3), st.integers(0, 2**70))
def test_stimulus_is_repeatable_free_of_races_and_constrained(seed, clocks, width, low, size):
    high = min(low + size, 2 ** (width - 1) - 1)
    ports = [PortValues(f"p{column}", range(column, column + 1), None) for column in range(clocks + 1)]
    ports.append(PortValues("data", range(clocks + 1, clocks + 1 + width), Range(low, high)))
    roles = Roles(list(range(clocks)), {clocks: 0}, advances=[{clocks + 1: 1}], spans=[10])
    rows, again = (Generator(ports, roles, 8, seed, 0).clocked(100, {77}).rows for _ in range(2))
    assert np.array_equal(rows, again)
    changes = rows[1:] != rows[:-1]
    assert (changes[:, :clocks].sum(axis=1) + changes[:, clocks:].any(axis=1)).max() == 1
    values = {int("".join(map(str, row[clocks + 1 :])), 2) for row in rows}
    assert all((value - low) % 2**width <= high - low for value in values)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_exhaustive_means_every_input(widths):
    ends = np.cumsum(widths).tolist()
    ports = [PortValues(f"p{end}", range(end - width, end), None) for end, width in zip(ends, widths, strict=True)]
    assert len(np.unique(Generator(ports, Roles(), 1, 0, 0).exhaustive().rows, axis=0)) == 2 ** sum(widths)
