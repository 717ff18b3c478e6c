"""The parts of the Verilog grader.

A response is cut out of its prose (`extraction`), reduced to the design that its top module needs (`screening`), and
handed to one of three checks: `equivalence`, `testbench` or `cocotb_tests`. Only pyslang sees it in the worker;
Icarus and Yosys see it in the jail.
"""
