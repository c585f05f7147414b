"""Finds the hits in each block.

Every byte is scanned for signposts: the few hundred literals that mark a traceback, an error, a death or a launch.
The literals of all rules, which cost three times as much, are sought only around signposts and at the log's end,
since a message with neither near it did not end a job.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import hyperscan
from stringzilla import count

from firstfault.scan.blanks import Blanks, blank_out
from firstfault.scan.blocks import OVERLAP, Block
from firstfault.scan.repeats import Repeats

BEFORE, AFTER = 32_000, 16_000  # bytes around a signpost
SHORTEST_ENDING = 8000
HIT_BUDGET = 400  # a block with more is a storm, and is scanned again once its repeats are muted
READ_WHOLE = 3000  # hits, in a log of one block


class Look(NamedTuple):
    """A block, its line feeds, and its signposts unless it needs more than a glance."""

    block: Block
    lines: int
    signposts: list[int] | None
    storm: Blanks | None  # what was muted for the glance


class Scanned(NamedTuple):
    block: Block
    hits: list[int]  # their ends, in order
    lines: int | None = None  # line feeds, where they have been counted


class Scanner:
    def __init__(self, signposts: hyperscan.Database, everything: hyperscan.Database) -> None:
        self._signposts = signposts
        self._everything = everything
        self._scratches: list[hyperscan.Scratch] = []

    def scan(self, blocks: Iterator[Block], repeats: Repeats, threads: int) -> Iterator[Scanned]:
        first = next(blocks)
        if first.last and (found := _hits(self._signposts, first.data, READ_WHOLE)) is not None:
            yield Scanned(first, self._look_closer(first, found, found))
            return
        for block, lines, found, _ in self._first_looks(chain([first], blocks), repeats, threads):
            newcomers: list[int] = []
            if found == [] and not block.last:
                yield Scanned(block, [], lines)
                continue
            if found is None:
                muted, newcomers = repeats.mute(block.data)
                # In a flood nothing is read for being new, so a lone cause must be known by a rule's literal.
                found = _hits(self._everything if repeats.flooded else self._signposts, muted) or []
            novel, repeated_by_newcomers = repeats.sift(block.data, found)
            hits = self._look_closer(block, novel, [*novel, *newcomers, *repeated_by_newcomers])
            yield Scanned(block, hits, lines)

    def is_quiet(self, whole: bytes) -> bool:
        """Whether `scan` would find no hit in a log of one block."""
        ending = _ending_of(whole)
        return not (_has_hit(self._everything, whole[ending:]) or _has_hit(self._signposts, whole[: ending + OVERLAP]))

    def _look_closer(self, block: Block, signposts: list[int], hits: list[int]) -> list[int]:
        data = block.data
        spans = [(max(end - BEFORE, 0), end + AFTER) for end in signposts]
        if block.last:
            spans.append((_ending_of(data), len(data)))
        found = set(hits)
        for start, stop in _merged(spans) if signposts else spans:
            for end in _hits(self._everything, data[start:stop]) or ():
                found.add(start + end)
        return sorted(found)

    def _first_looks(self, blocks: Iterator[Block], repeats: Repeats, threads: int) -> Iterator[Look]:
        """The same with and without threads, however far ahead of the parser a look was taken."""

        def look(block: Block) -> Look:
            storm = repeats.storm
            signposts = self._glance(block.data, storm) if glancing_pays() else None
            return Look(block, count(block.data, b"\n"), signposts, storm)

        def glancing_pays() -> bool:
            return not (repeats.storm and repeats.flooded)

        if threads > 1:
            from firstfault.scan.ahead import looked_ahead

            looks = looked_ahead(blocks, look, threads, glancing_pays)
        else:
            looks = map(look, blocks)
        for taken in looks:
            if not glancing_pays():
                yield taken._replace(signposts=None)
            else:
                yield taken if taken.storm is repeats.storm else look(taken.block)

    def _glance(self, data: bytes, storm: Blanks | None) -> list[int] | None:
        if storm:
            data, dense, unheard = blank_out(data, storm)
            if unheard or not dense:
                return None
        try:
            scratch = self._scratches.pop()
        except IndexError:
            scratch = hyperscan.Scratch(self._signposts)
        found = _hits(self._signposts, data, HIT_BUDGET, scratch)
        self._scratches.append(scratch)
        return found


def _ending_of(data: bytes) -> int:
    return max(len(data) - max(len(data) // 4, SHORTEST_ENDING), 0)


def _has_hit(database: hyperscan.Database, data: bytes) -> bool:
    try:
        database.scan(data, _stop)
    except hyperscan.ScanTerminated:
        return True
    return False


def _stop(*_match: object) -> bool:
    return True


def _hits(
    database: hyperscan.Database, data: bytes, budget: int = -1, scratch: hyperscan.Scratch | None = None
) -> list[int] | None:
    """None past the budget."""
    ends: list[int] = []

    def found(_id: int, _start: int, end: int, _flags: int, _context: object) -> bool:
        ends.append(end)
        return len(ends) == budget

    try:
        database.scan(data, found, scratch=scratch)
    except hyperscan.ScanTerminated:
        return None
    return sorted(ends)


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], stop))
        else:
            merged.append((start, stop))
    return merged
