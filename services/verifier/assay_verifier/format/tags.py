"""A response that is a fixed sequence of tagged parts."""

from collections.abc import Sequence


def tags_problem(response: str, names: Sequence[str], thinking: tuple[str, str], prompt: str) -> str | None:
    """A response that ends with its thinking has no answer, so plain text must follow then, and only then."""
    pairs = [thinking if name == "think" else (f"<{name}>", f"</{name}>") for name in names]
    rest = response.strip()
    if rest in prompt:
        return "The response only repeats the prompt's example."
    if prompt.rstrip().endswith(pairs[0][0]) and not rest.startswith(pairs[0][0]):
        rest = pairs[0][0] + rest
    for tag in (tag for pair in pairs for tag in pair):
        if (times := rest.count(tag)) != 1:
            return f"The tag {tag} must appear once, and appears {times} times."
    for opening, closing in pairs:
        if not rest.startswith(opening):
            return f"The parts must be in order with nothing around them, and {opening} is not in its place."
        content, _, rest = rest.removeprefix(opening).partition(closing)
        if not content.strip().strip(".…"):
            return f"There is nothing between {opening} and {closing}."
        rest = rest.lstrip()
    if pairs[-1] == thinking:
        return None if rest else f"An answer must follow {thinking[1]}."
    return f"Nothing may follow {pairs[-1][1]}." if rest else None
