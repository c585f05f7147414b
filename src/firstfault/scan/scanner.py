"""Finds literals with Hyperscan.

Signposts are the few hundred literals that mark a traceback, an error, a death or a launch. They are sought in every
byte. The literals of all rules cost three times as much, and are sought only where the sieve asks.
"""

from __future__ import annotations

from functools import lru_cache

import hyperscan
from msgspec import Struct

from firstfault.knowledge.base import open_database
from firstfault.knowledge.catalogue import Catalogue
from firstfault.knowledge.patterns import escaped
from firstfault.scan.blocks import Block

CROWD = 10  # so small a part of a block's allowance may come at once


class Glance(Struct, frozen=True):
    block: Block
    signposts: list[int] | None  # None if they are dense


class Scanner:
    """A hit is the place where a literal ends."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._signposts = open_database(catalogue.signpost_database)
        self._everything = open_database(catalogue.scan_database)
        self._scratches: list[hyperscan.Scratch] = []

    def glance(self, block: Block, most: int) -> Glance:
        """Any thread may call it."""
        try:
            scratch = self._scratches.pop()
        except IndexError:
            scratch = hyperscan.Scratch(self._signposts)
        ends: list[int] = []
        # Where more follows, a crowded start is not counted to the end.
        pace = most / len(block.data) if block.following and block.data else 0
        at_once = most // CROWD if pace else most

        def is_dense(_id: int, _start: int, end: int, _flags: int, _context: object) -> bool:
            ends.append(end)
            return len(ends) >= most or len(ends) > at_once + pace * end

        try:
            self._signposts.scan(block.data, is_dense, scratch=scratch)
        except hyperscan.ScanTerminated:
            return Glance(block, None)
        finally:
            self._scratches.append(scratch)
        return Glance(block, sorted(ends))

    def signposts_within(self, data: bytes, start: int, stop: int) -> list[int]:
        return _hits(self._signposts, data[start:stop], start)

    def hits(self, data: bytes) -> list[int]:
        return _hits(self._everything, data)

    def hits_within(self, data: bytes, start: int, stop: int) -> list[int]:
        return _hits(self._everything, data[start:stop], start) if start < stop else []


def literals_in(data: bytes, literals: frozenset[bytes]) -> set[bytes]:
    found: set[bytes] = set()
    if listed := tuple(sorted(literals)):
        _database_of(listed).scan(data, lambda index, *_: found.add(listed[index]))
    return found


@lru_cache(maxsize=16)
def _database_of(literals: tuple[bytes, ...]) -> hyperscan.Database:
    database = hyperscan.Database()
    expressions = [escaped(literal).encode() for literal in literals]
    database.compile(expressions, ids=list(range(len(literals))), flags=hyperscan.HS_FLAG_SINGLEMATCH)
    return database


def _hits(database: hyperscan.Database, data: bytes, offset: int = 0) -> list[int]:
    ends: list[int] = []
    database.scan(data, lambda _id, _start, end, _flags, _context: ends.append(offset + end))
    ends.sort()
    return ends
