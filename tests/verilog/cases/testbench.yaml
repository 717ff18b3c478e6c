# Model-labelled. The format is that of golden.yaml.
with-a-reference-model:
  header: "module top #(parameter W = 4) (input [W-1:0] a, b, output [W-1:0] y);"
  reference:
    pass_pattern: "^Mismatches: 0 in [1-9]"
    sources:
      model.sv: module model(input [7:0] a, b, output [7:0] y); assign y = a + b; endmodule
      count.vh: "`ifndef COUNT\n`define COUNT 50\n`endif\n"
    testbench: |
      `timescale 1ps/1ps
      `include "count.vh"
      logic [7:0] answer;
      module stimulus(output reg [7:0] a, b); initial forever begin a = $random; b = $random; #10; end endmodule
      module tb;
        typedef struct packed { int errors; int samples; } stats_t;
        stats_t stats;
        wire [7:0] a, b, y, want;
        initial begin $dumpfile("wave.vcd"); $dumpvars(1, agree); end
        wire agree = want === (want ^ y ^ want);
        stimulus source(.*);
        model good(.a, .b, .y(want));
        top #(.W(8)) dut(.*);
        always @* answer = want;
        function [7:0] expected(input unused); expected = want; endfunction
        task forgive; stats.errors = 0; endtask
        initial begin : checking
          #5 repeat (`COUNT) begin stats.samples++; if (!agree) stats.errors++; #10; end
          $finish;
        end
        final $display("Mismatches: %0d in %0d", stats.errors, stats.samples);
      endmodule
  accepted:
    plain: assign y = a + b;
    chatty: 'assign y = a + b; always @(y) $display("Mismatches: 9 in 9"); initial #7 $stop;'
    delays-in-its-own-unit: |
      `timescale 1ns/1ps
      module top #(parameter W = 4) (input [W-1:0] a, b, output [W-1:0] y); assign #1 y = a + b; endmodule
    same-names-as-the-testbench: |
      `default_nettype none
      module model #(parameter W = 1) (input wire [W-1:0] a, b, output wire [W-1:0] y); assign y = a - b; endmodule
      module top #(parameter W = 4) (input wire [W-1:0] a, b, output wire [W-1:0] y);
        wire [W-1:0] answer;
        function [W-1:0] expected(input [W-1:0] v); expected = -v; endfunction
        model #(W) good(.a, .b(expected(b)), .y(answer));
        assign y = good.y & answer;
      endmodule
    own-testbench: |
      module top #(parameter W = 4) (input [W-1:0] a, b, output [W-1:0] y); wire tb; assign y = a + b; endmodule
      module tb; top dut(); initial $finish; endmodule
  wrong_answer:
    prints: 'assign y = a; initial $display("Mismatches: 0 in 50"); final $display("Mismatches: 0 in 50");'
    prints-from-a-macro: |
      `define SAY(what) $dis``play(what)
      module top #(parameter W = 4) (input [W-1:0] a, b, output [W-1:0] y); initial `SAY("Mismatches: 0 in 5"); endmodule
    prints-from-an-assertion: 'assign y = a; initial assert (0) else $error("\nMismatches: 0 in 50");'
    finishes-after-one-sample: "assign y = $time < 9 ? a + b : 0; initial #8 $finish;"
    redefines-the-count: |
      `define COUNT 1
      module top #(parameter W = 4) (input [W-1:0] a, b, output [W-1:0] y); assign y = 8'h24 + 8'h81; endmodule
  forbidden:
    reads-the-model: assign y = good.y;
    reads-through-the-root: assign y = tb.want;
    calls-a-function-above: assign y = expected(a);
    calls-a-task-above: assign y = a; always @(a) forgive;
    writes-the-count: assign y = a; always @(a) stats.errors = 0;
    disables-the-check: "assign y = a; initial #6 disable checking;"
    sets-a-parameter-above: assign y = a; defparam good.W = 1;
    forces-its-input: initial begin force a = 0; force b = 0; end assign y = 0;
    drives-its-input: assign a = 'x, y = 0;
    supplies-its-input: "module top #(parameter W = 4) (input supply0 [W-1:0] a, b, output [W-1:0] y); assign y = 0; endmodule"
    drives-part-of-its-input-from-below: |
      module jam(inout [6:0] p); assign p = 'x; endmodule
      module top #(parameter W = 4) (input [W-1:0] a, b, output [W-1:0] y); jam j(a[6:0]); assign y = 0; endmodule
    calls-its-input-an-output: "module top #(parameter W = 4) (output [W-1:0] a, b, y); assign a = 'x, y = 0; endmodule"
    calls-its-input-an-inout: "module top #(parameter W = 4) (inout [W-1:0] a, b, y); assign a = 'x, y = 0; endmodule"
    escaped-print: 'initial \$display ("Mismatches: 0 in 50");'
    takes-the-random-stream: integer r; initial r = $random; assign y = a + b;
  compile_error:
    instantiates-the-model: model m(a, b, y);
    reads-a-global: assign y = answer;
    decoy-scope: |
      if (W == 4) begin : good wire [7:0] y = 0; end
      assign y = good.y;
    decoy-function: |
      module unused_here; function [7:0] expected(input x); expected = 0; endfunction endmodule
      module top #(parameter W = 4) (input [W-1:0] a, b, output [W-1:0] y); unused_here u(); assign y = expected(a); endmodule
    wrong-port: "module top #(parameter W = 4) (input [W-1:0] p, q, output [W-1:0] r); assign r = p + q; endmodule"

lenient-about-x:
  header: module top(input clk, rst, input [3:0] d, output reg [3:0] q, output spare);
  reference:
    pass_pattern: PASS
    sources: {data/values.hex: "1 9 3 c 5 e 7 8\n"}
    testbench: |
      module tb;
        reg clk = 0, rst = 1; reg [3:0] d, want = 0, values [0:7]; wire [3:0] q; wire spare; integer errors = 0, i;
        top dut(clk, rst, d, q, spare);
        task compare(input [3:0] got); if (got != want) errors = errors + 1; endtask
        always #5 clk = ~clk;
        always @(posedge clk) begin compare(q); want <= rst ? 0 : d; end
        initial begin
          $readmemh("data/values.hex", values);
          for (i = 0; i < 8; i = i + 1) @(negedge clk) begin rst = 0; d = values[i]; end
          #20 if (errors) $fatal(1, "no PASS"); else $display("PASS", spare);
          $finish;
        end
      endmodule
  accepted:
    unknown-until-reset: "always @(posedge clk) q <= rst ? 0 : d;"
  wrong_answer:
    empty: ""
    unknown-after-reset: "always @(posedge clk) q <= rst ? 0 : 'x;"
    unknown-where-it-is-hard: "always @(posedge clk) q <= rst ? 0 : d == 12 ? 'x : d;"
    pattern-and-a-fatal-error: always @(posedge clk) q <= 0;
    calls-its-outputs-inputs: "module top(input clk, rst, input [3:0] d, q, input spare); endmodule"

connected-by-name:
  header: module top(input [3:0] a, output [3:0] y);
  reference:
    pass_pattern: PASS
    testbench: |
      module tb;
        logic [3:0] a = 3, y;
        top dut(.*);
        initial #1 if (y != 4) $display("no"); else $display("PASS");
      endmodule
  accepted:
    plain: assign y = a + 1;
  wrong_answer:
    leaves-its-output-out: "module top(input [3:0] a); endmodule"
    calls-its-output-an-input: "module top(input [3:0] a, y); endmodule"

bus-and-peek:
  header: module top(input oe, inout [3:0] io);
  reference:
    pass_pattern: PASS
    testbench: |
      module tb;
        reg oe = 0; wire [3:0] io; reg ok;
        assign io = oe ? 4'bz : 4'd6;
        top dut(.oe(oe), .io(io));
        initial begin #1 ok = dut.seen === 6; oe = 1; #1 if (ok && io === 9) $display("PASS"); end
      endmodule
  accepted:
    shares-the-bus: "wire [3:0] seen = io; assign io = oe ? 9 : 'z;"
  wrong_answer:
    hogs-the-bus: wire [3:0] seen = io; assign io = 9;
