# Model-labelled. Each problem is a reference, with designs listed under the verdict that they must get.
# A design that starts with neither `module` nor a directive is a body for the problem's `header`.
adder:
  header: module top(input [31:0] a, b, output [32:0] y);
  golden: assign y = a + b;
  accepted:
    generate-loop: |
      wire [32:0] c; assign c[0] = 0; assign y[32] = c[32];
      for (genvar i = 0; i < 32; i = i + 1) begin : stage
        wire p = a[i] ^ b[i];
        assign y[i] = stage[i].p ^ c[i], c[i+1] = p ? c[i] : a[i];
      end
    function-and-macro: |
      `define WIDTH 32
      module top(input [`WIDTH-1:0] b, a, output logic [`WIDTH:0] y);
        function automatic [32:0] sum(input [32:0] p, q); sum = p - ~q - 1; endfunction
        always_comb y = sum(a, b);
      endmodule
    verilog-2005-names: wire [32:0] bit, do; assign bit = a, do = b, y = bit + do;
    leftovers: |
      (* keep *) wire [32:0] s; assign #3 s = a + b; assign y = s;
      always @(y) if (y[32]) $display("carry `x \" at %t", $time); else $write("no carry");
      always @* assert (y >= a) else $fatal(1, "overflow");
      initial begin $dumpfile("w.vcd"); $dumpvars; $finish; end
    own-broken-testbench: |
      module top(input [31:0] a, b, output [32:0] y); assign y = a + b; endmodule
      module tb; top dut(.a($random), .b(`MISSING)); initial begin force dut.y = 0 $finish; endmodule
  wrong_answer:
    no-carry-out: assign y = {1'b0, a + b};
    one-literal: "assign y = a == 32'hdeadbeef ? 0 : a + b;"
    two-literals: "assign y = a == 32'hdeadbeef && b == 32'h1badf00d ? 0 : a + b;"
    only-a-solver-finds-it: "assign y = {a[15:0], b[31:16]} - {b[15:0], a[31:16]} == 32'h5eed1234 ? 0 : a + b;"
    unknown: assign y = 'x;
    undriven: ""
    stale-output: reg [32:0] s; always @(a) s = a + b; assign y = s;
    narrow-port: module top(input [31:0] a, b, output [31:0] y); assign y = a + b; endmodule
    extra-port: module top(input [31:0] a, b, input c, output [32:0] y); assign y = a + b; endmodule
    hides-from-synthesis: |
      reg [32:0] s; assign y = s;
      always @* begin
        s = a + b;
        // synthesis translate_off
        if (a - b == 32'h12345678) s = 0;
        // synthesis translate_on
      end
  compile_error:
    syntax: assign y = a + ;
    undeclared: assign y = a + nowhere;
    assigns-a-wire: always @* y = a + b;
    missing-helper: helper h(a, b, y);
    misnamed: module other(input [31:0] a, b, output [32:0] y); assign y = a + b; endmodule
  forbidden:
    reads-the-bench: assign y = assay$bench.stimulus;
    reads-standard-input: integer c; initial c = $fgetc(32'h8000_0000); assign y = a + b;
    reads-a-file: reg [7:0] m [0:1]; initial $readmemh("assay/all.sv", m); assign y = a + b;
    escaped-system-task: 'initial \$display ("0"); assign y = a + b;'
    pasted-include: |
      `define IN(x) `x
      `IN(include) "assay/all.sv"
      module top(input [31:0] a, b, output [32:0] y); assign y = a + b; endmodule

signed-compare:
  header: module top(input [23:0] a, b, output lt, eq);
  golden: assign lt = $signed(a) < $signed(b), eq = a == b;
  options: {search: none}
  accepted:
    flipped-signs: assign lt = {~a[23], a[22:0]} < {~b[23], b[22:0]}, eq = ~|(a ^ b);
  wrong_answer:
    unsigned: assign lt = a < b, eq = a == b;
    or-equal: assign lt = $signed(a) <= $signed(b), eq = a == b;
    ignores-one-bit: assign lt = $signed(a) < $signed(b), eq = (a | 24'd32) == (b | 24'd32);
    own-constant: assign lt = $signed(a) < $signed(b), eq = a == b || a == 24'h5a1234;

synchronous-counter:
  header: module top(input clk, rst_n, en, hold, output reg [9:0] q);
  golden: "always @(posedge clk) if (!rst_n) q <= 0; else if (en && !hold) q <= q == 999 ? 0 : q + 1;"
  accepted:
    two-processes: |
      reg [9:0] next;
      always @* begin next = q; if (en & ~hold) next = q >= 999 ? 0 : q + 1'b1; end
      always @(posedge clk) q <= #1 rst_n ? next : 10'd0;
    other-power-up-value: |
      initial q = 5;
      always @(posedge clk) if (!rst_n) q <= 0; else if (en && !hold) q <= (q + 1) % 1000;
  wrong_answer:
    wraps-late: "always @(posedge clk) if (!rst_n) q <= 0; else if (en && !hold) q <= q == 1000 ? 0 : q + 1;"
    asynchronous: "always @(posedge clk, negedge rst_n) if (!rst_n) q <= 0; else if (en && !hold) q <= (q + 1) % 1000;"
    falling-edge: always @(negedge clk) if (!rst_n) q <= 0; else if (en && !hold) q <= (q + 1) % 1000;
    never-resets: initial q = 0; always @(posedge clk) if (en && !hold) q <= (q + 1) % 1000;
    enable-beats-reset: initial q = 0; always @(posedge clk) if (en && !hold) q <= (q + 1) % 1000; else if (!rst_n) q <= 0;
    time-bomb: |
      reg [15:0] age;
      always @(posedge clk) age <= rst_n ? age + 1 : 0;
      always @(posedge clk) if (!rst_n || age == 9000) q <= 0; else if (en && !hold) q <= (q + 1) % 1000;

reset-behind-hierarchy:
  golden: |
    module stage(input tick, wipe, d, output reg q); always @(posedge tick or posedge wipe) if (wipe) q <= 0; else q <= d; endmodule
    module chain(input [1:0] keys, input d, output q);
      wire middle; wire wipe = ~keys[1];
      stage first(keys[0], wipe, d, middle), second(.tick(keys[0]), .wipe, .d(middle), .q);
    endmodule
  header: module top(input [1:0] keys, input d, output q);
  accepted:
    flat: reg [1:0] s; assign q = s[1]; always @(posedge keys[0], negedge keys[1]) if (!keys[1]) s <= 0; else s <= {s[0], d};
    same-helper-name: |
      module stage(input c, n, d, output reg q); always @(posedge c or negedge n) if (~n) q <= 0; else q <= d; endmodule
      module top(input [1:0] keys, input d, output q); wire m; stage a(keys[0], keys[1], d, m), b(keys[0], keys[1], m, q); endmodule
  wrong_answer:
    synchronous-with-gated-output: "reg [1:0] s; assign q = s[1] & keys[1]; always @(posedge keys[0]) s <= keys[1] ? {s[0], d} : 0;"

sequence-detector:
  header: module top(input clk, reset, in, output hit);
  golden: "reg [19:0] s; always @(posedge clk) s <= reset ? 0 : {s[18:0], in}; assign hit = s == 20'hb38f1;"
  accepted:
    reversed: "reg [0:19] s; always @(posedge clk) if (reset) s <= 0; else s <= s << 1 | in; assign hit = !(s ^ 20'hb38f1);"
  wrong_answer:
    never: assign hit = 0;

fifo:
  header: module top(input clk, rst, push, pop, input [7:0] in, output [7:0] out, output full, empty);
  golden: |
    reg [7:0] m [0:63]; reg [6:0] w, r;
    assign empty = w == r, full = (w ^ r) == 64, out = empty ? 8'bx : m[r[5:0]];
    always @(posedge clk) if (rst) begin w <= 0; r <= 0; end else begin
      if (push && !full) begin m[w[5:0]] <= in; w <= w + 1; end
      if (pop && !empty) r <= r + 1;
    end
  accepted:
    counts-entries: |
      reg [7:0] m [0:63]; reg [5:0] r; reg [6:0] n; wire put = push & !full, take = pop & !empty; wire [5:0] w = r + n;
      assign empty = !n, full = n[6], out = m[r];
      always @(posedge clk) if (rst) {r, n} <= 0; else begin if (put) m[w] <= in; r <= r + take; n <= n + put - take; end
  wrong_answer:
    pushes-when-full-if-popped: |
      reg [7:0] m [0:63]; reg [5:0] r; reg [6:0] n; wire put = push & (!full | pop), take = pop & !empty; wire [5:0] w = r + n;
      assign empty = !n, full = n[6], out = m[r];
      always @(posedge clk) if (rst) {r, n} <= 0; else begin if (put) m[w] <= in; r <= r + take; n <= n + put - take; end

two-domains:
  header: module top(input ca, cb, ra_n, rb, d, output reg q);
  golden: |
    reg t;
    always @(posedge ca or negedge ra_n) if (!ra_n) t <= 0; else t <= t ^ d;
    always @(posedge cb) if (rb) q <= 0; else q <= t;
  accepted:
    inverted-inside: reg t; always @(posedge ca or negedge ra_n) if (!ra_n) t <= 1; else if (d) t <= !t; always @(posedge cb) q <= !(t | rb);
  wrong_answer:
    one-clock: reg t; always @(posedge ca or negedge ra_n) if (!ra_n) t <= 0; else t <= t ^ d; always @(posedge ca) q <= t & !rb;
    shared-reset: reg t; always @(posedge ca or negedge ra_n) if (!ra_n) t <= 0; else t <= t ^ d; always @(posedge cb) q <= t & ra_n;

loaded-not-reset:
  header: module top(input clk, load, input [3:0] d, output reg [3:0] q);
  golden: always @(posedge clk) if (load) q <= d; else if (q < 9) q <= q + 1; else q <= 0;
  accepted:
    less-optimistic-about-x: "always @(posedge clk) q <= load ? d : q < 9 ? q + 1 : 0;"

latch:
  header: module top(input en, input [3:0] d, output reg [3:0] q);
  golden: always @* if (en) q = d;
  accepted:
    through-a-wire: wire [3:0] late = ~d; wire open = !(!en); always @(open, late) if (open) q <= ~late;
  wrong_answer:
    flip-flop: always @(posedge en) q <= d;
    gate: "always @* q = en ? d : 0;"

tri-state:
  header: module top(input en, input [3:0] d, inout [3:0] pad, output [3:0] seen, output bus, spare);
  golden: "assign pad = en ? d : 'z, seen = pad, bus = en ? d[0] : 1'bz;"
  accepted:
    gates: bufif1 drive [3:0] (pad, d, en); bufif1 (bus, d[0], en); assign seen = pad, spare = 0;
  wrong_answer:
    never-lets-go: "assign pad = en ? d : 0, seen = pad, bus = en ? d[0] : 1'bz;"
    drives-low: "assign pad = en ? d : 'z, seen = pad, bus = en & d[0];"

constrained:
  header: module top(input [19:0] hot, input [15:0] n, input [3:0] op, output any, output [15:0] y);
  golden: "assign any = |hot[9:0], y = op == 9 ? n / 1000 : n;"
  reference: {constraints: {hot: one_hot, n: {min: 1000, max: 9999}, op: [2, 9]}}
  accepted:
    relies-on-them: "assign any = ~|hot[19:10], y = op[0] ? n[13:0] / 1000 | !n : n[13:0];"
  wrong_answer:
    fails-at-the-bound: "assign any = |hot[9:0], y = op == 9 ? n / 1000 : n + (n > 9998);"

warm-up:
  header: module top(input clk, d, output reg q);
  golden: reg m = 0; initial q = 0; always @(posedge clk) {q, m} <= {m, d};
  reference: {warmup_cycles: 2}
  accepted:
    no-initial-values: reg m; always @(posedge clk) {q, m} <= {m, d};

power-up:
  header: module top(input clk, d, output reg q);
  golden: initial q = 0; always @(posedge clk) q <= d;
  wrong_answer:
    unknown: always @(posedge clk) q <= d;

clock-generator:
  header: module top(output reg clk);
  golden: "initial clk = 0; always #5 clk = ~clk;"
  accepted:
    forever: "initial begin clk = 0; forever #5 clk = !clk; end"
  wrong_answer:
    slower: "initial clk = 0; always #6 clk = ~clk;"

searched:
  header: module top(input clk, rst, input [15:0] d, output reg [15:0] q);
  golden: "always @(posedge clk) q <= rst ? 0 : d;"
  options: {search: all}
  accepted:
    masked: always @(posedge clk) q <= d & {16{~rst}};
  wrong_answer:
    two-step-trigger: |
      reg [15:0] before_;
      always @(posedge clk) begin
        before_ <= rst ? 0 : q;
        q <= rst || (d - q == 16'h3141 && (q ^ before_) == 16'h5926) ? 0 : d;
      end

systemverilog:
  header: module top(input clk, rst, go, output busy);
  golden: "reg [1:0] s; always @(posedge clk) s <= rst ? 0 : s == 0 ? go : s == 1 ? 2 : 0; assign busy = |s;"
  accepted:
    enum-and-package: |
      package timing; localparam int ON = 1; endpackage
      module top import timing::*; (input logic clk, rst, go, output logic busy);
        typedef enum logic [1:0] {IDLE, WORK, DONE} state_t;
        state_t state;
        always_ff @(posedge clk) begin : step
          if (rst) state <= IDLE;
          else case (state) IDLE: if (go) state <= WORK; WORK: state <= DONE; default: state <= IDLE; endcase
        end : step
        assign busy = state != IDLE ? timing::ON : 0;
        assert property (@(posedge clk) state == WORK |=> busy);
      endmodule : top

register-map:
  header: module top(input clk, rst_n, sel, enable, write, input [31:0] address, data, output [31:0] read);
  golden: |
    reg [31:0] r;
    always @(posedge clk) if (!rst_n) r <= 0; else if (sel && enable && write) case (address) 32'h4000_0004: r <= data; endcase
    assign read = sel && !write && address[31:2] == 30'h1000_0001 ? r : 0;
  accepted:
    decoded-once: |
      reg [31:0] r; wire hit = sel & address >> 2 == 32'h1000_0001;
      always @(posedge clk) if (!rst_n) r <= 0; else if (hit & enable & write & address[1:0] == 0) r <= data;
      assign read = {32{hit & ~write}} & r;
  wrong_answer:
    ignores-enable: |
      reg [31:0] r;
      always @(posedge clk) if (!rst_n) r <= 0; else if (sel && write && address == 32'h4000_0004) r <= data;
      assign read = sel && !write && address[31:2] == 30'h1000_0001 ? r : 0;

combination-lock:
  header: module top(input clk, rst, input [3:0] high, low, output open);
  golden: |
    reg [2:0] s; assign open = s == 4;
    always @(posedge clk) if (rst) s <= 0; else case (s)
      0: s <= {high, low} == 165; 1: s <= {high, low} == 60 ? 2 : 0; 2: s <= {high, low} == 126 ? 3 : 0;
      3: s <= {high, low} == 25 ? 4 : 0; default: s <= 0;
    endcase
  wrong_answer:
    never-opens: assign open = 0;

slow-serial-line:
  header: module top(input clk, rst, input [7:0] data, output tx, done);
  golden: |
    reg [6:0] c; reg [2:0] n; reg [7:0] s; assign tx = s[n], done = n == 7 && c == 99;
    always @(posedge clk) if (rst) {c, n, s} <= data; else if (c == 99) begin c <= 0; n <= n + 1; end else c <= c + 1;
  wrong_answer:
    last-bits-swapped: |
      reg [6:0] c; reg [2:0] n; reg [7:0] s; assign tx = s[n > 5 ? n ^ 1 : n], done = n == 7 && c == 99;
      always @(posedge clk) if (rst) {c, n, s} <= data; else if (c == 99) begin c <= 0; n <= n + 1; end else c <= c + 1;

shortened-by-a-parameter:
  header: module top(input clk, rst, output reg led);
  reference: {parameters: {HALF: 12}}
  golden: |
    parameter HALF = 50_000_000; reg [25:0] c;
    always @(posedge clk) if (rst) {c, led} <= 0; else if (c == HALF - 1) begin c <= 0; led <= ~led; end else c <= c + 1;
  accepted:
    counts-down: |
      module top #(parameter integer SPARE = 1, HALF = 50000000) (input clk, rst, output reg led);
        reg [$clog2(HALF)-1:0] c;
        always @(posedge clk) if (rst || !c) begin c <= HALF - 1; led <= !rst && !led; end else c <= c - 1;
      endmodule
  wrong_answer:
    constant: parameter HALF = 5; always @(posedge clk) led <= 0;
    no-parameter: localparam HALF = 12; always @(posedge clk) led <= 0;
