"""Cuts the bytes that it is fed into overlapping blocks of whole lines, the same however they were fed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol, runtime_checkable

from msgspec import Struct

from firstfault.scan.thresholds import Thresholds

NO_BREAK_SPACE = "\u00a0".encode()
LONGEST_LITERAL = 256  # kept of a line longer than a block, so that no literal is cut in two
LONGEST_PASTE = 32 << 20  # bytes; more than any web page shows
PROBE = 1 << 14  # bytes in which a block's last line is sought on disk
LONGEST_UNCUT = 1 << 19


class Block(Struct, gc=False):
    """It begins with the end of the block before, so that a hit can bring the lines above it into view."""

    data: bytes
    fresh: int  # where the block before ended
    kept: int  # where the next block begins
    following: Callable[[], bytes] | None = None  # gives the bytes to come; None where the log ends, at least for now


@runtime_checkable
class OnDisk(Protocol):
    size: int

    def look(self, position: int, size: int) -> bytes: ...

    def tell(self) -> int: ...

    def seek(self, position: int) -> None: ...


class Cutter:
    def __init__(self, thresholds: Thresholds) -> None:
        self.feedless = False  # the whole log's lines ended in carriage returns alone
        self._size, self._overlap = thresholds.block, thresholds.before
        self._begun = False
        self._pasted_blocks = LONGEST_PASTE // self._size
        self._kept = self._unfinished = b""
        self._held = b""  # a short rest joins it, so that the last block shows how the log ends
        self._rest = bytearray()

    def cut_in_place(self, file: OnDisk) -> Iterator[Block]:
        """The same first blocks as feeding gives, but each is read whole, which spares copying it.

        It stops at anything unusual, and leaves the file where feeding must go on.
        """
        size, probe, begun = self._size, min(PROBE, self._size), file.tell()
        while (end := file.tell() + size) + size <= file.size:
            length = end - probe + (cut := file.look(end - probe, probe).rfind(b"\n") + 1) - begun
            data = file.look(begun, length) if cut else b""
            if not cut or len(data) < length or (self._pasted_blocks and _as_printed(data) != data):
                break
            block = self._block(data, partial(file.look, end, size))
            self._unfinished, begun = file.look(end - probe + cut, probe - cut), begun + block.kept
            file.seek(end)
            yield block

    def feed(self, data: bytes) -> Iterator[Block]:
        for chunk in self._chunks(data):
            held, self._held = self._held, chunk
            if held:
                yield self._cut(held, chunk)

    def drain(self, *, ended: bool) -> Block:
        """All that is left, but for the unfinished line of a log that may still grow."""
        rest = b"".join((self._unfinished, self._held, self._rest))
        if ended and not self._begun and b"\n" not in rest:  # as a terminal's text may be copied
            self.feedless, rest = True, rest.replace(b"\r", b"\n")
        end = len(rest) if ended else _end_of_lines(rest)
        data, fresh = self._kept + _as_printed(rest[:end]), len(self._kept)
        self._kept, self._unfinished, self._held, self._rest = b"", rest[end:], b"", bytearray()
        self._begun |= bool(data)
        return Block(data, fresh, len(data))

    def _chunks(self, data: bytes) -> Iterator[bytes]:
        if len(data) == self._size and not self._rest:
            yield data
            return
        self._rest += data
        while len(self._rest) >= self._size:
            chunk = bytes(self._rest[: self._size])
            del self._rest[: self._size]
            yield chunk

    def _cut(self, chunk: bytes, following: bytes) -> Block:
        if b"\n" not in chunk:
            chunk, self._unfinished = self._unfinished + chunk, b""
        end = _end_of_lines(chunk)
        data = b"".join((self._kept, self._unfinished, memoryview(chunk)[:end]))
        self._unfinished = chunk[end:]
        return self._block(_as_printed(data) if self._pasted_blocks else data, lambda: following)

    def _block(self, data: bytes, following: Callable[[], bytes]) -> Block:
        self._pasted_blocks -= bool(self._pasted_blocks)
        fresh, reach = len(self._kept), max(len(data) - self._overlap, 0)
        if data.endswith(b"\n") or not data:
            kept = reach and data.find(b"\n", reach - 1) + 1
        else:
            kept = len(data) - LONGEST_LITERAL
        self._kept, self._begun = data[kept:], True
        return Block(data, fresh, kept, following)


def _end_of_lines(data: bytes) -> int:
    end = data.rfind(b"\n") + 1
    return len(data) if len(data) - end > LONGEST_UNCUT else end


def _as_printed(paste: bytes) -> bytes:
    """Undoes what a web page does to a log that is copied from it."""
    return paste.replace(NO_BREAK_SPACE, b" ") if NO_BREAK_SPACE[0] in paste else paste  # one byte is found fastest
