"""A rule grader, one that runs programs in the jail, and a judge."""
