"""Graders that run untrusted programs, and the jail that they run them in."""
