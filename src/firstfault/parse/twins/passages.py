"""The lines of a model that matter, and where they stand in a twin that is longer or shorter.

They are found from the log's hits and its two ends. Between two of those lies at most one gap, which may stretch.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise

from msgspec import Struct
from stringzilla import count

from firstfault.model.digest import Speaker
from firstfault.parse.gaps import ProgressFinder

IDLE_REACH = 2048  # bytes at the end of a gap in which steps are sought, where the model had none


class UnlikeError(Exception):
    pass


class Short(Struct, gc=False):
    """A whole log in which nothing is routine."""

    name: str
    data: bytes
    hits: list[int]
    encoding: str
    owner: Speaker
    attempt: int | None

    def hit_lines(self) -> list[int]:
        breaks = (self.data.count(b"\n", start, stop) for start, stop in pairwise([0, *(h - 1 for h in self.hits)]))
        return [1 + above for above in accumulate(breaks)]


class Passage(Struct, frozen=True):
    gap: bool  # lies above it
    first_hit: int  # an index; the log's end counts as one more
    last_hit: int
    above: int  # lines above the first hit's
    length: int
    reach: int  # bytes that are surely enough


class Passages:
    def __init__(self, log: Short, needed: Iterable[int], last_work: int, progress: ProgressFinder) -> None:
        self.numbers: list[int] = []  # of the model's lines in them
        self._progress, self._last_work = progress, last_work
        self._passages: list[Passage] = []
        raw = log.data.split(b"\n")
        anchors = [*log.hit_lines(), len(raw)]
        self._gaps = gaps = _gaps(anchors, sorted({0, *anchors, *needed}))
        for gap, below in pairwise([range(1, 1), *gaps, range(len(raw) + 1, 0)]):
            lines = range(gap.stop, below.start)
            first, last = bisect_left(anchors, lines.start), bisect_left(anchors, lines.stop) - 1
            reach = 2 * sum(len(raw[number - 1]) + 20 for number in lines)
            above = anchors[first] - lines.start
            self._passages.append(Passage(bool(gap), first, last, above, len(lines), reach))
            self.numbers += lines
        self._starts = [gap.stop for gap in gaps]

    def cut(self, log: Short) -> tuple[bytes, list[tuple[int, int]]]:
        """A twin's lines in place of `numbers`, and where its gaps begin and end."""
        data, hits = log.data, [*log.hits, len(log.data) + 1]
        pieces: list[bytes] = []
        gaps: list[tuple[int, int]] = []
        at = 0
        for passage in self._passages:
            start = at
            if passage.gap:
                start = hits[passage.first_hit] - 1
                for _ in range(passage.above + 1):
                    if (start := data.rfind(b"\n", at, start)) < 0:
                        raise UnlikeError
                start += 1
                gaps.append((at, start))
            piece = data[start : start + passage.reach]
            if passage.last_hit < len(log.hits):  # else it runs to the end
                piece = piece[: len(piece) - len(piece.split(b"\n", passage.length)[-1])]
            at = start + len(piece)
            if passage.last_hit >= 0 and hits[passage.last_hit] > at + 1:
                raise UnlikeError
            pieces.append(piece)
        return b"".join(pieces), gaps

    def shifts(self, data: bytes, gaps: list[tuple[int, int]]) -> tuple[int, ...]:
        """How many more lines than the model a twin has above each passage."""
        shifts = [0]
        for index, gap in enumerate(self._gaps):
            start, stop = gaps[index]
            if gap.start > self._last_work and self._progress.is_in(data[max(start, stop - IDLE_REACH) : stop]):
                raise UnlikeError
            shifts.append(shifts[-1] + count(data, b"\n", start, stop) - len(gap))
        return tuple(shifts)

    def moved(self, number: int, shifts: tuple[int, ...]) -> int:
        return number + shifts[bisect_right(self._starts, number)]


def _gaps(anchors: list[int], needed: list[int]) -> list[range]:
    """The longest run of lines that do not matter above each anchor."""
    longest: dict[int, range] = {}
    for upper, lower in pairwise(needed):
        anchor = bisect_left(anchors, lower)
        if lower - upper - 1 > len(longest.get(anchor, ())):
            longest[anchor] = range(upper + 1, lower)
    return list(longest.values())
