"""Puts a response into a prompt so that it can neither end its own quotation nor write the verdict."""

import hashlib
from collections.abc import Sequence

VERDICT_KEY = "verdict"


class Fence:
    """Its code is a hash of the texts that it quotes, so none of them can hold it."""

    def __init__(self, texts: Sequence[str]) -> None:
        joined = "\0".join(texts)
        self.code = hashlib.sha256(joined.encode(errors="surrogatepass")).hexdigest()[:16]
        folded = joined.casefold().replace("ı", "i").replace("\u0307", "")
        self.holds_verdict_key = VERDICT_KEY in folded or "\\u00" in folded  # JSON can spell it with escapes

    def around(self, name: str, text: str) -> str:
        """Quote a text."""
        return f"[[begin {name} {self.code}]]\n{text}\n[[end {name} {self.code}]]"

    def mark(self, name: str) -> str:
        """A line inside the fence that the quoted texts cannot forge."""
        return f"[[{name} {self.code}]]"
