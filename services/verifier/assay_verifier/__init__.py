"""Graders that are pure computation: they run no program and ask no model."""
