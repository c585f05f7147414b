"""Cuts a log into blocks of whole lines."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

from msgspec import Struct

BLOCK_SIZE = 1 << 20
NO_BREAK_SPACE = "\u00a0".encode()
OVERLAP = 256  # of a line longer than a block, so that no literal is cut in two
USUAL_LINE = 4096


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Stored(Protocol):
    """A log that several threads may read at once, anywhere."""

    size: int

    def read_at(self, position: int, size: int, /) -> bytes: ...


class Block(Struct, gc=False):
    held: bytes | None
    last: bool
    feedless: bool = False  # its lines ended in carriage returns alone
    load: Callable[[], bytes] | None = None

    @property
    def data(self) -> bytes:
        if self.held is None:
            assert self.load
            self.held = self.load()
        return self.held

    def release(self) -> None:
        """Most blocks hold no hit, and are not needed again."""
        if self.load:
            self.held = None


def blocks_of(file: Readable) -> Iterator[Block]:
    """A short read at the end joins the block before it, so that the last block shows how the log ends."""
    unfinished, chunk = b"", file.read(BLOCK_SIZE)
    if len(chunk) < BLOCK_SIZE:
        feedless = b"\n" not in chunk  # as a terminal's text may be copied
        yield Block(as_printed(chunk.replace(b"\r", b"\n") if feedless else chunk), True, feedless)
        return
    while more := file.read(BLOCK_SIZE):
        if len(more) < BLOCK_SIZE and len(chunk) < 2 * BLOCK_SIZE:
            chunk += more
            continue
        end, resume = _cut(chunk)
        yield Block(b"".join((unfinished, memoryview(chunk)[:end])), last=False)
        unfinished, chunk = chunk[resume:], more
    yield Block(unfinished + chunk, last=True)


def blocks_in(stored: Stored) -> Iterator[Block]:
    """The same blocks as from a stream, but each is read only when it is needed, and by whoever needs it."""
    start = 0
    for edge in range(BLOCK_SIZE, stored.size - BLOCK_SIZE + 1, BLOCK_SIZE):
        before = stored.read_at(edge - min(USUAL_LINE, BLOCK_SIZE), min(USUAL_LINE, BLOCK_SIZE))
        if b"\n" not in before:
            before = stored.read_at(edge - BLOCK_SIZE, BLOCK_SIZE)
        end, resume = (edge - len(before) + place for place in _cut(before))
        yield Block(None, last=False, load=partial(stored.read_at, start, end - start))
        start = resume
    yield Block(None, last=True, load=partial(stored.read_at, start, stored.size - start))


def _cut(chunk: bytes) -> tuple[int, int]:
    """Where one block ends and the next begins."""
    end = chunk.rfind(b"\n") + 1
    mid_line = len(chunk) - end > BLOCK_SIZE // 2
    return (len(chunk), len(chunk) - OVERLAP) if mid_line else (end, end)


def as_printed(paste: bytes) -> bytes:
    """Undoes what a web page does to a log that is copied from it."""
    return paste.replace(NO_BREAK_SPACE, b" ") if NO_BREAK_SPACE[0] in paste else paste  # one byte is found fastest
