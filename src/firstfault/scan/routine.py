"""Knows a routine line again without masking it, which costs fifty times as much."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from firstfault.scan.floods import Floods, KindOf
from firstfault.scan.forms import Forms, Pieces, fitting
from firstfault.scan.thresholds import Thresholds

REACH = 1 << 16  # bytes from a hit in which the ends of its line are sought
UNCOMPILED = 20_000  # bytes that are heard hit by hit, before compiled forms are asked for again
STATES_A_MISS = 20  # compiling so many costs as much as masking one line


class Routine:
    def __init__(self, signposts: bytes, thresholds: Thresholds) -> None:
        self._signposts, self._most_states = signposts, thresholds.states
        self._compiled: Forms | None = None
        self._floods = Floods()
        self._missed, self._patience = 0, thresholds.compile_after

    def knows(self, line: bytes) -> bool:
        return self._compiled is not None and self._compiled.fit(line)

    def count_miss(self, forms: Callable[[bool], list[Pieces]]) -> None:
        """Compiles the forms anew, once the lines that they missed have cost about as much.

        `forms` gives them in full or, if it is told that they are too many, cut short.
        """
        self._missed += 1
        if self._missed >= self._patience:
            kept, states = fitting(whole := forms(False), self._most_states)
            if len(kept) < len(whole):
                kept, states = fitting(forms(True), self._most_states)
            self._compiled = Forms(kept, self._signposts) if kept else None
            self._missed, self._patience = 0, max(self._patience * 3 // 2 + 1, states // STATES_A_MISS)

    def drop_forms(self) -> None:
        self._compiled, self._floods = None, Floods()

    def is_flood(self, data: bytes, start: int, kind_of: KindOf) -> bool:
        """Whether the lines from `start` on are all of a few kinds that need no reading."""
        if not (compiled := self._compiled):
            return False
        return self._floods.explain(data, start, lambda line: kind_of(line) if compiled.passes(line) else None)

    def next_strangers(self, data: bytes, passed: int) -> tuple[int, int, bool]:
        """The next stretch, below the line that ends at `passed`, which may hold a signpost that is not routine.

        Also whether it has been tried against compiled forms.
        """
        if self._compiled:
            stop = self._compiled.end_of_stranger(data, passed)
            start = max(data.rfind(b"\n", passed, stop), passed)
            return max(data.rfind(b"\r", start, stop), start), stop, True
        return passed, data.find(b"\n", passed + UNCOMPILED) % (len(data) + 1), False

    def strange(self, data: bytes, hits: Iterable[int]) -> Iterator[int]:
        """Those on lines of no compiled form."""
        known_to = strange_to = 0
        for hit in hits:
            if hit > known_to and hit > strange_to and self._compiled:
                start, line = line_at(data, hit)
                strange_to = start + len(line)
                if line and self._compiled.fit(line):
                    known_to = strange_to
            if hit > known_to:
                yield hit


def line_at(data: bytes, hit: int) -> tuple[int, bytes]:
    """Where it starts, and the line or what a carriage return drew over one. Empty if it is too long."""
    low, high = hit - REACH if hit > REACH else 0, hit + REACH
    start = data.rfind(b"\r", feed := data.rfind(b"\n", low, hit - 1) + 1 or low, hit - 1) + 1 or feed
    if (stop := data.find(b"\n", hit - 1, high)) < 0:
        stop = min(len(data), high)
    if (drawn := data.find(b"\r", hit - 1, stop)) >= 0:
        stop = drawn
    return start, b"" if stop == high or 0 < start == low else data[start:stop]
