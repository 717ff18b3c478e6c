"""The parts of the code grader: finding the program, the forms of reference, and a suite of tests for each form."""
