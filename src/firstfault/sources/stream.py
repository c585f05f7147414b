"""A forward-only reader that any layer of packing can sit on."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from firstfault.model.text import Text
from firstfault.sources.limits import MIB

# Gives some bytes, about as many as asked for; none only at the end.
Pull = Callable[[int], bytes]


def pull_from(pieces: Iterator[bytes]) -> Pull:
    filled = filter(None, pieces)
    return lambda _: next(filled, b"")


class RefusedError(Exception):
    """The input is past a limit."""

    def __init__(self, reason: Text) -> None:
        super().__init__(reason)
        self.reason = reason


class Stream:
    """Reads are short only at the end. `jump` moves the underlying file forward, where that is cheap."""

    def __init__(self, pull: Pull, jump: Callable[[int], object] | None = None) -> None:
        self._pull = pull
        self._jump = jump
        self._held = b""
        self._used = 0
        self._position = 0
        self._ended = False

    def peek(self, size: int) -> bytes:
        missing = size - (len(self._held) - self._used)
        if missing > 0 and not self._ended:
            parts = [rest] if (rest := self._held[self._used :]) else []
            while missing > 0 and not self._ended:
                parts.append(self._pull(min(missing, 16 * MIB)))
                missing -= len(parts[-1])
                self._ended = not parts[-1]
            self._held, self._used = b"".join(parts), 0
        return self._held[self._used : self._used + size]

    def read(self, size: int, /) -> bytes:
        data = self.peek(size)
        self._used += len(data)
        self._position += len(data)
        return data

    def unread(self, size: int) -> None:
        """Take back the last bytes of the latest read."""
        self._used -= size
        self._position -= size

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise ValueError("the archive points backwards")
        self.read(min(position - self._position, len(self._held) - self._used))
        if self._jump and position > self._position:
            self._jump(position - self._position)
            self._position = position
        while position > self._position and self.read(min(position - self._position, MIB)):
            pass

    def part(self, size: int) -> Pull:
        """The next `size` bytes, which must all be there."""
        end = self._position + size

        def pull(wanted: int) -> bytes:
            data = self.read(min(wanted, end - self._position))
            if not data and self._position < end:
                raise EOFError("unexpected end of data")
            return data

        return pull


class FileStream(Stream):
    """Of a file on disk, from `start` to where it ended when it was listed."""

    def __init__(self, pull: Pull, jump: Callable[[int], object], descriptor: int, start: int, end: int) -> None:
        super().__init__(pull, jump)
        self._descriptor, self._start, self.size = descriptor, start, end - start

    def look(self, position: int, size: int) -> bytes:
        """Without moving on. Damage is left for reading to meet, and to tell of."""
        try:
            return os.pread(self._descriptor, size, self._start + position)
        except (OSError, AttributeError):
            return b""
