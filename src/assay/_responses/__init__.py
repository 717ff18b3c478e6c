"""Reads what trainers send as prompts and responses, once, into turns, thinking, final text, tool calls and images."""

from assay._responses.parts import Image, Prompt, Response, ToolCall, Turn
from assay._responses.reader import Reader, Reading, read_prompt

__all__ = ["Image", "Prompt", "Reader", "Reading", "Response", "ToolCall", "Turn", "read_prompt"]
