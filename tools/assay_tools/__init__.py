"""The `assay` command, and what it does with files: scoring, auditing and reporting."""
