"""Chooses the few lines that stand for a stretch with no hit in it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from msgspec import Struct

from firstfault.knowledge.patterns import compiled, pattern_set
from firstfault.knowledge.schema import LineFormat

BLOCKS = (b"Traceback (", b"File "), (b"usage: ", b"[--")  # how each begins, and what its parts hold
PART_REACH, HEADING_REACH = 800, 40_000  # bytes from an error to the last part, and to the heading
ALIKE = 3  # lines of progress in a row, which show that a log holds little else
SPREAD, FIRST_PROGRESS = 12, 8  # lines read of a stretch that lies near an error
LOOK_AHEAD = 1 << 18  # bytes in which progress is counted
LOOK_BACK = (1 << 11, 1 << 13, 1 << 15, 1 << 17, 1 << 20)  # and in which its last line is sought
GLANCE_BACK = 3  # of those, where more of the log follows


class ProgressFinder:
    """Seeks the progress formats in raw bytes. The parser has the last word on a line that it finds."""

    def __init__(self, formats: Iterable[LineFormat]) -> None:
        patterns = (pattern for entry in formats if entry.kind == "progress" for pattern in entry.patterns)
        either = "|".join(f"(?:{pattern})" for pattern in patterns) or r"\z."
        self._pattern = re.sub(r"\(\?P<\w+>", "(?:", f"(?m:{either})")

    @cached_property
    def _any(self) -> Any:
        return compiled(self._pattern.encode())

    def is_in(self, data: bytes) -> bool:
        """Quicker than a search that finds nothing."""
        return bool(pattern_set((self._pattern,), anchored=False).Match(data))

    def __call__(self, data: bytes, start: int, stop: int) -> int:
        found = self._any.search(data, start, stop)
        return int(found.start()) if found else -1


class Progress(Struct, frozen=True):
    lines: list[int]  # where the first few and the last begin
    others: int  # an estimate of how many lie between those


def block_above(data: bytes, start: int, stop: int) -> int:
    """Where the traceback or usage message begins that `stop` lies in or ends; `stop` if there is none."""
    for heading, part in BLOCKS:
        near = data.rfind(part, max(stop - PART_REACH, start), stop) >= 0
        if near and (at := data.rfind(heading, max(stop - HEADING_REACH, start), stop)) >= 0:
            return data.rfind(b"\n", start, at) + 1 or start
    return stop


def last_lines(data: bytes, start: int, stop: int, count: int) -> list[int]:
    """Where they begin."""
    starts: list[int] = []
    while stop > start and len(starts) < count:
        stop = data.rfind(b"\n", start, stop - 1) + 1 or start
        starts.append(stop)
    return starts[::-1]


def ends_in_steady_work(data: bytes, start: int, stop: int, find: ProgressFinder) -> bool:
    """Whether the last lines are all one line of progress, but for their numbers."""
    *_, line = lines = data[max(stop - LOOK_BACK[0], start) : stop - 1].rsplit(b"\n", ALIKE)[-ALIKE:]
    alike = len({line.translate(None, b"0123456789 ") for line in lines}) == 1
    return alike and find(line, 0, len(line)) >= 0


def shares(total: int, among: int) -> list[int]:
    return [(total + index) // among for index in range(among)]


def spread_lines(data: bytes, start: int, stop: int) -> set[int]:
    places = (start + (stop - start) * share // SPREAD for share in range(SPREAD))
    return {data.rfind(b"\n", start, place) + 1 or start for place in places}


def progress_in(data: bytes, start: int, stop: int, find: ProgressFinder, *, closely: bool) -> Progress:
    def lines_from(position: int, end: int) -> Iterator[int]:
        while (found := find(data, position, end)) >= 0:
            yield data.rfind(b"\n", start, found) + 1 or start
            position = data.find(b"\n", found, stop) + 1 or stop

    first = list(islice(lines_from(start, min(start + LOOK_AHEAD, stop)), FIRST_PROGRESS if closely else 0))
    floor = data.find(b"\n", first[-1], stop) + 1 or stop if first else start
    end = stop
    for reach in LOOK_BACK if closely else LOOK_BACK[:GLANCE_BACK]:
        low = max(stop - reach, floor)
        if last := list(lines_from(low, end)):
            seen, span = (len(first) - 1, first[-1] - first[0]) if len(first) > 1 else (len(last), stop - low)
            others = len(last) - 1 + (low - floor) * seen // max(span, 1)
            return Progress([*first, last[-1]], others)
        end = data.find(b"\n", low, stop) + 1 or stop
        if low == floor:
            break
    return Progress(first, 0)
