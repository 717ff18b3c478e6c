"""Asking a chat model for a verdict. A `panel` puts `prompts` together, `quoting` in `fences`, and reads `verdicts`."""
