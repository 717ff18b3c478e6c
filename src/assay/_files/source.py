"""A file's bytes, unzipped, and its text as UTF-8 whatever it was saved as."""

import codecs
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from assay._errors import AssayError

MAX_ROW_MB = 256
BLOCK_BYTES = 2**20
_GZIP = b"\x1f\x8b"
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# With no mark, the zero bytes of the first two characters tell.
_ZEROS = {(1, 3): "utf-16-le", (0, 2): "utf-16-be", (1, 2, 3): "utf-32-le", (0, 1, 2): "utf-32-be"}


class Source:
    """`-` is standard input. Blocks are handed on as they arrive, so a pipe can be answered line by line."""

    def __init__(self, path: str, name: str | None = None) -> None:
        self.name = name or ("standard input" if path == "-" else path)
        try:
            self.file = open(0 if path == "-" else path, "rb", buffering=0, closefd=path != "-")  # noqa: SIM115
        except OSError as error:
            raise AssayError(f"Cannot read {self.name}: {error.strerror}.") from None
        self.identity = os.fstat(self.file.fileno())
        self.size = self.identity.st_size if stat.S_ISREG(self.identity.st_mode) else None
        self.bytes_read = 0
        self.zipped = False

    def blocks(self) -> Iterator[bytes]:
        start, blocks = peek(iter(self._read, b""), len(_GZIP))
        self.zipped = start.startswith(_GZIP)
        return self._unzipped(blocks) if self.zipped else blocks

    def _read(self) -> bytes:
        try:
            block = self.file.read(BLOCK_BYTES)
        except OSError as error:
            raise AssayError(f"Cannot read {self.name}: {error.strerror}.") from None
        self.bytes_read += len(block)
        return block

    def _unzipped(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        member = zlib.decompressobj(_GZIP_WINDOW)
        try:
            for block in blocks:
                while block := block.lstrip(b"\0") if member.eof else block:
                    if member.eof:  # gzip files may be joined end to end, and padded
                        member = zlib.decompressobj(_GZIP_WINDOW)
                    yield member.decompress(block, BLOCK_BYTES)
                    block = member.unused_data if member.eof else member.unconsumed_tail
            yield member.flush()
        except zlib.error:
            raise AssayError(f"{self.name} is damaged: its gzip data cannot be unpacked.") from None
        if not member.eof:
            raise AssayError(f"{self.name} is cut off: its gzip data ends early.")


def peek(blocks: Iterator[bytes], least: int) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and all the blocks again."""
    start = b""
    while len(start) < least and (block := next(blocks, None)) is not None:
        start += block
    return start, chain([start], blocks)


def as_utf8(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    start, blocks = peek(blocks, 4)
    encoding = next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None)
    if encoding is None and (zeros := tuple(at for at, byte in enumerate(start[:4]) if not byte)):
        if zeros not in _ZEROS:
            raise AssayError(f"{name} is not text in UTF-8 or UTF-16.")
        encoding = _ZEROS[zeros]
    if encoding:
        return (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
    return chain([next(blocks).removeprefix(codecs.BOM_UTF8)], blocks)


def split_lines(blocks: Iterable[bytes]) -> Iterator[list[bytes | None]]:
    """Each block's whole lines, without their ends. None stands for one that is too long to keep."""
    pending, too_long, split_ending = bytearray(), False, False
    for block in filter(None, blocks):
        block, split_ending = block.removeprefix(b"\n") if split_ending else block, block.endswith(b"\r")
        first, *others = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        too_long = too_long or len(pending) + len(first) > MAX_ROW_MB * 2**20
        if too_long:
            pending.clear()
        else:
            pending += first
        if others:
            yield [None if too_long else bytes(pending), *others[:-1]]
            pending, too_long = bytearray(others[-1]), False
    if pending or too_long:
        yield [None if too_long else bytes(pending)]


def too_long(line: int) -> str:
    return f"Line {line} is longer than {MAX_ROW_MB} MiB."
