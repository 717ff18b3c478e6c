"""Reads files of tasks, in the formats and layouts that people have."""
