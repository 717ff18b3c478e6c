"""Asking a chat model for a verdict: `guards` before, `prompts` and `fences` in, `verdicts` out."""
