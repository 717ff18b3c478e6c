"""Reads what trainers send as prompts and responses, once, into turns, thinking, final text, tool calls and images.

`forms` and `messages` unwrap what is sent. `dialect` picks, from the table in `families`, the marks that count.
`flattened` parts a text into turns and `turns` takes each apart, with `calls`, `text_calls` and `syntaxes`; `harmony`
does both for gpt-oss. docs/responses.md has the rules.
"""

from assay._responses.reader import Reader, prompt_text, read_prompt, response_text

__all__ = ["Reader", "prompt_text", "read_prompt", "response_text"]
