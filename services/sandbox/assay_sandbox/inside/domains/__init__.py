"""The jobs of the sql, program_io and puzzle graders. Each writes one JSON report to descriptor 3."""
