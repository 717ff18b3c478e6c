"""Finds graders and plug-ins, and reads what they declare."""
