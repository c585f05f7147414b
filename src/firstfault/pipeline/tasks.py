"""A piece of work that gives the same result in this process, in another, or on another machine."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import IO, Generic, NamedTuple, TypeVar

from msgspec import Struct

from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.files import rule_files
from firstfault.parse.reader import Reader
from firstfault.sources.items import Source
from firstfault.sources.unpack import open_source

Result = TypeVar("Result")
OnBytes = Callable[[int], None]


class Options(Struct, frozen=True, kw_only=True):
    """How logs are read."""

    rules: tuple[str, ...] = ()
    encoding: str = "utf-8"
    since: datetime | None = None
    until: datetime | None = None


class Workbench:
    """What one thread needs to do tasks."""

    distant = False  # on another machine, from which no file's text may be sent back

    def __init__(self, knowledge: Knowledge, options: Options, *, threads: int = 1) -> None:
        self.knowledge = knowledge
        self.options = options
        self.reader = Reader(knowledge, since=options.since, until=options.until)
        self.threads = threads
        self.on_bytes: OnBytes | None = None

    def located(self, source: Source) -> Source:
        """Where it lies from here."""
        return source

    def open(self, source: Source) -> AbstractContextManager[IO[bytes]]:
        return open_source(source)


class UnseenError(Exception):
    """A distant worker cannot open the source in `args[0]`, for the reason in `args[1]`."""


class Task(Struct, Generic[Result], frozen=True):
    """`work` must pickle. `cost` is in bytes of plain log, `size` in bytes stored; a `pinned` task cannot be sent."""

    work: Callable[[Workbench], Result]
    cost: int
    size: int
    pinned: bool = False


class Progress(NamedTuple):
    done: int
    total: int


def largest_first(tasks: Sequence[Task[Result]]) -> deque[int]:
    """The indexes of the tasks that may be sent, in the order that leaves nobody a long one at the end."""
    return deque(sorted((i for i, task in enumerate(tasks) if not task.pinned), key=lambda i: -tasks[i].cost))


def rules_checksum(options: Options) -> str:
    """The same on any machine that has the same rules, wherever they are installed."""
    from hashlib import sha256

    return sha256(b"\0".join(path.read_bytes() for path in rule_files(options.rules))).hexdigest()
