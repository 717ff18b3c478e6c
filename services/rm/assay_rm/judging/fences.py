"""Puts a response into a prompt so that it can neither end its own quotation nor write the verdict."""

import hashlib
import re
from collections.abc import Sequence

VERDICT_KEY = "verdict"
# A server turns these into real control tokens, with which a response could end the user's turn and take the judge's.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜]|[a-z_]{1,20}\|>|/?(?:s|think|bos|eos|pad|sep|cls|(?:start|end)_of_\w{1,20}|extra_(?:id_)?\d{1,3})>|<SYS>)"
    r"|<(?=/?seed:|__(?:media|image)__>|image_soft_token>)|\](?=~!?b[\[\]])"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_CALLS|IMG|SEP|CLS|PAD|gMASK)\]|e~\[)"
)


def defused(text: str) -> str:
    return _CONTROL_TOKEN.sub(r"\g<0> ", text)


class Fence:
    """Its code is a hash of the texts that it quotes, so none of them can hold it."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.code = hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()[:16]
        # The plain key is kept where it is safe: a server compiles each new JSON schema anew.
        folded = "\0".join(texts).casefold().replace("ı", "i").replace("\u0307", "")
        taken = VERDICT_KEY in folded or "\\u00" in folded  # JSON can spell it with escapes
        self.verdict_key = f"{VERDICT_KEY}_{self.code}" if taken else VERDICT_KEY

    def around(self, name: str, text: str) -> str:
        return f"[[begin {name} {self.code}]]\n{defused(text)}\n[[end {name} {self.code}]]"
