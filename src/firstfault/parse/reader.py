"""Bytes in, digests out, at any moment."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import replace
from stringzilla import contains

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import Digest, Speaker
from firstfault.model.time import Stamp
from firstfault.parse.cursor import Cursor
from firstfault.parse.gaps import ProgressFinder
from firstfault.parse.grammar import Grammar
from firstfault.parse.halts import Halts
from firstfault.parse.paste import Paste
from firstfault.parse.speakers import Speakers
from firstfault.scan.ahead import glances_ahead
from firstfault.scan.blocks import Block, Cutter, OnDisk
from firstfault.scan.repeats import Repeats
from firstfault.scan.scanner import Glance, Scanner
from firstfault.scan.sieve import Sieve, hits_of_short_log
from firstfault.scan.thresholds import Thresholds

if TYPE_CHECKING:
    from firstfault.parse.twins import Twins
    from firstfault.parse.twins.passages import Short

USUAL = Thresholds()


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Reader:
    """Made once for many streams. Not for sharing between threads."""

    def __init__(
        self,
        knowledge: Knowledge,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        thresholds: Thresholds = USUAL,
    ) -> None:
        self.knowledge = knowledge
        self.thresholds = thresholds
        self.in_brief = replace(thresholds, before=thresholds.near_before, after=thresholds.near_after, context=1)
        self.window = (Stamp.of(since) if since else None, Stamp.of(until) if until else None)
        self.grammar = Grammar(knowledge.catalogue.formats)
        self.scanner = Scanner(knowledge.catalogue)
        self.progress = ProgressFinder(knowledge.catalogue.formats)
        self._twins: Twins | None = None  # only a job of many logs needs them
        self.speakers = Speakers(knowledge, self.grammar)

    def open(self, name: str, *, encoding: str = "utf-8", detailed: bool = True) -> OpenLog:
        """Of a log that is not `detailed`, one of thousands, no facts or steps are kept, and less is quoted."""
        return OpenLog(self, name, encoding, detailed)

    def read(
        self, name: str, file: Readable, *, encoding: str = "utf-8", threads: int = 1, detailed: bool = True
    ) -> list[Digest]:
        pieces: Iterator[bytes] = iter(partial(file.read, self.thresholds.block), b"")
        if not (detailed or any(self.window)):
            if len(first := next(pieces, b"")) < self.thresholds.block:
                return self._read_one_of_many(name, first + b"".join(pieces), encoding)
            pieces = chain([first], pieces)
        log = self.open(name, encoding=encoding, detailed=detailed)
        log.feed_all(pieces, threads, file if detailed and isinstance(file, OnDisk) else None)
        return log.close()

    def read_dump(self, name: str, data: bytes) -> list[Digest]:
        """Raises ValueError if this is no whole Flight Recorder dump."""
        from firstfault.parse.flight import transcribe

        lines, issued = transcribe(data)
        digests = self.read(name, io.BytesIO(lines), detailed=False)
        digests[0].issued = issued
        # A dump's rank is in its file name only: after the word rank, or else last.
        if digests[0].owner.rank is None and (number := re.search(r"(\d{1,6})(?:\.\w{1,8})?$", name)):
            digests[0].owner = Speaker(rank=int(number[1]))
        return digests

    def twins_among(self, files: Mapping[str, bytes], encoding: str) -> dict[str, Digest]:
        """Of those that are like a log that was read in brief before."""
        return self._twins.digests_of(self._short_ones(files, encoding)) if self._twins else {}

    def forget_twins(self) -> None:
        self._twins = None

    def _short_ones(self, files: Mapping[str, bytes], encoding: str) -> list[Short]:
        from firstfault.parse.twins.passages import Short

        scanner, limits = self.scanner, self.in_brief
        glances = [scanner.glance(Block(data, 0, len(data)), limits.few_signposts) for data in files.values()]
        found = [hits_of_short_log(glance, scanner, limits) for glance in glances]
        return [
            Short(name, data, hits, encoding, *self.grammar.owner_of(name))
            for (name, data), hits in zip(files.items(), found, strict=True)
            if hits is not None
        ]

    def _read_one_of_many(self, name: str, data: bytes, encoding: str) -> list[Digest]:
        if self._twins is None:
            from firstfault.parse.twins import Twins

            self._twins = Twins(self.knowledge, self.grammar, self.progress)
        short = self._short_ones({name: data}, encoding)
        if twin := self._twins.digests_of(short):
            return [twin[name]]
        log = self.open(name, encoding=encoding, detailed=False)
        log.feed(data)
        digests = log.close()
        if short and len(digests) == 1:
            self._twins.learn(short[0], digests[0], log.lines_read)
        return digests


class OpenLog:
    """A stream that may still grow. No line of it is parsed twice."""

    def __init__(self, reader: Reader, name: str, encoding: str, detailed: bool) -> None:
        self._reader = reader
        limits = reader.thresholds if detailed else reader.in_brief
        self._cutter = Cutter(limits)
        self._paste = Paste(name, reader.knowledge, reader.grammar, reader.window, encoding, detailed=detailed)
        self._repeats = Repeats(reader.knowledge, reader.speakers, self._paste, limits)
        self._sieve = Sieve(reader.scanner, self._repeats, Halts(reader.progress).within, limits)
        self._cursor = Cursor(self._paste, reader.scanner, self._sieve, reader.progress, encoding, limits.context)
        self._launch = self._paste.journal, 0  # of which the routine was learnt

    @property
    def lines_read(self) -> list[int]:
        """Of the last block."""
        return self._cursor.read

    def feed(self, data: bytes) -> None:
        for block in self._cutter.feed(data):
            self._walk(self._glance(block))

    def feed_all(self, pieces: Iterator[bytes], threads: int, file: OnDisk | None = None) -> None:
        fed = (block for piece in pieces for block in self._cutter.feed(piece))
        blocks = chain(self._cutter.cut_in_place(file), fed) if file else fed
        for glance in glances_ahead(blocks, self._glance, threads):
            self._walk(glance)

    def digests(self) -> list[Digest]:
        """Of every whole line so far. They are the caller's own, and do not change as more is fed."""
        self._walk(self._glance(self._cutter.drain(ended=False)))
        return self._digests()

    def close(self) -> list[Digest]:
        self._walk(self._glance(self._cutter.drain(ended=True)))
        self._paste.end()
        return self._digests()

    def _digests(self) -> list[Digest]:
        digests = self._paste.digests()
        digests[-1].abridged |= self._repeats.skipped
        for digest in digests:
            digest.feedless = self._cutter.feedless
        return digests

    def _glance(self, block: Block) -> Glance:
        limits = self._reader.thresholds
        return self._reader.scanner.glance(block, limits.dense if block.following else limits.few_signposts)

    def _walk(self, glance: Glance) -> None:
        block, cursor = glance.block, self._cursor
        self._sieve.turn_to(glance)
        cursor.turn_to(block.data)
        start, line = cursor.at, cursor.number
        while not self._walk_launch(block):
            pass
        self._paste.gather(block.data, start, cursor.at, line)
        cursor.leave_block(block.kept)

    def _walk_launch(self, block: Block) -> bool:
        """Returns whether it got to the block's end; if not, another launch or another log has begun."""
        cursor, paste, repeats = self._cursor, self._paste, self._repeats
        launch, superseded = (paste.journal, paste.journal.cuts), self._is_superseded(block)
        if not superseded and (repeats.superseded or launch != self._launch):
            repeats.forget()
        self._launch, repeats.superseded = launch, superseded
        cursor.launch, cursor.seeks_openings = paste.journal.segment, not superseded
        for hit in self._sieve.hits(cursor.at):
            if hit > cursor.at and not cursor.read_hit(hit):
                return False
        return cursor.cross(block.kept, closely=not block.following)

    def _is_superseded(self, block: Block) -> bool:
        """In a crash loop, whether what began or ended the last launches comes again in the next block."""
        journal = self._paste.journal
        looping = journal.cuts >= self._reader.thresholds.launches
        following = block.following() if looping and block.following else b""
        return any(contains(following, text.encode()) for text in journal.relaunches)
