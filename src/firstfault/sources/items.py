"""What is found among the inputs, and what comes out when one of them is opened."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct

from firstfault.model.report import Skipped
from firstfault.model.text import Text

if TYPE_CHECKING:
    from firstfault.sources.exports.records import Record

PACKED_RATIO = 30
_PACKED = (".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip")
_NUMBER = re.compile(r"([0-9]{1,20})")


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def tell(self) -> int: ...


class Source(Struct, frozen=True, array_like=True, gc=False):
    """A file not yet opened. A `pipe` can be read only once, and only by this process."""

    name: str
    location: str
    kind: Literal["file", "pipe", "url"] = "file"
    size: int = 0
    version: str = ""  # changes whenever the file does
    named: bool = False  # by the user, not found in a folder
    brief: bool = False  # one of many alike, so not searched for facts and steps

    @property
    def likely_size(self) -> int:
        """Once unpacked."""
        return self.size * PACKED_RATIO if self.name.endswith(_PACKED) else self.size


class Form(Struct, frozen=True):
    """How an export's text gives its records."""

    records: Callable[[Iterator[str]], Iterator[Record]]
    in_order: bool = False  # by its nature


class Log(Struct, gc=False):
    """ASCII-compatible text, readable until the next item is asked for."""

    name: str
    file: Readable
    encoding: str
    whole: bytes | None = None  # all of a small one
    config: bool = False
    doubt: Text | None = None  # why it is no log after all, should nothing be found in it
    start: bytes = b""  # the first mebibyte of a large one
    tail: bytes = b""  # its end, where that can be had without reading up to it
    form: Form | None = None  # if it is an export

    @property
    def head(self) -> bytes:
        return self.whole or self.start

    @property
    def size(self) -> int:
        """Of a stream, as much as has been read."""
        return len(self.whole) if self.whole else self.file.tell()


class Dump(Struct, gc=False):
    """A PyTorch Flight Recorder dump."""

    name: str
    data: bytes


class Inspected(Dump, gc=False):
    """What `inspect`, `run` or NCCL's RAS saw of live processes."""


class Loss(Skipped, frozen=True):
    """A skip that may have hidden a log, and so deserves a warning."""


class Unopened(Skipped, frozen=True):
    """No log by its name, but worth a look: a table or notebook may be an export, and a script holds settings."""

    source: Source


class Paper(Skipped, frozen=True):
    """A script or a settings file: no log, but it says what the job ran with."""

    data: bytes
    encoding: str


class Damage(Struct, frozen=True):
    """A file of which only the first part could be read."""

    file: str
    reason: str


Item = Log | Dump | Skipped | Damage


def printable(name: str) -> str:
    """A file name with its undecodable bytes spelled out, so that it can be written as UTF-8."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def natural_order(name: str) -> tuple[str, str]:
    """A sort key that puts rank2 before rank10."""
    pieces = _NUMBER.split(name)
    for at in range(1, len(pieces), 2):
        pieces[at] = pieces[at].zfill(20)
    return "".join(pieces), name
