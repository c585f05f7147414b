"""Passes over a block that holds nothing but a few lines, again and again, without looking at each.

Each kind of line is counted by a clue that only it has. If the letters of those lines weigh as much as the letters of
the block, nothing else is in it but numbers, ids and words spelt like them. That takes a few searches, each some
fifteen times faster than an automaton.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec import Struct
from stringzilla import bytesum, count, translate

MOST_SEARCHES = 8  # more would take as long as the automaton
SAMPLE = 1 << 16  # bytes in which a flood's lines are first sought
TRUST = 3  # blocks in a row that it may fail to explain, before it is no longer tried
LEAD_IN = 8  # bytes before a speaker's number that are sought with it
UNWEIGHED = b"0123456789abcdefABCDEFx .+-"  # what numbers and ids are written with
WEIGHTS = bytes(0 if byte in UNWEIGHED else byte**3 % 251 + 1 for byte in range(256))  # so that few words weigh alike

Names = frozenset[bytes]  # of which a line has one


class Kind(Struct, frozen=True):
    line: bytes  # an example, between line breaks
    steady: list[bytes]  # the stretches that all such lines have
    names: list[Names]

    @classmethod
    def of(cls, parts: Sequence[bytes], speakers: Mapping[int, Collection[bytes]]) -> Kind:
        """`parts` is a line's steady text and values in turn. `speakers` has, by place, all that a value may be."""
        parts = [b"\n" + parts[0], *parts[1:]]
        names = [
            frozenset(parts[place - 1][-LEAD_IN:] + value + parts[place + 1][:1] for value in values)
            for place, values in speakers.items()
        ]
        return cls(b"".join(parts), parts[::2], names)


KindOf = Callable[[bytes], Kind | None]  # None for a line that cannot be passed over by counting


class Flood(Struct, frozen=True):
    lines: dict[bytes, bytes]  # an example for each clue
    names: set[Names]  # counted too, since a new speaker's digits weigh nothing

    @classmethod
    def of(cls, data: bytes, kind_of: KindOf) -> Flood | None:
        examples: dict[bytes, bytes] = {}
        for line in io.BytesIO(data):
            examples[line.translate(None, UNWEIGHED)] = line
            if len(examples) > MOST_SEARCHES:
                return None
        kinds = [*filter(None, map(kind_of, examples.values()))]
        everything, lines = b"\0".join(kind.line for kind in kinds), {}
        for kind in kinds:
            if clue := max((text for text in kind.steady if everything.count(text) == 1), key=len, default=None):
                lines[clue] = kind.line
        names = {names for kind in kinds for names in kind.names}
        fits = len(lines) == len(examples) and len(lines) + sum(map(len, names)) <= MOST_SEARCHES
        return cls(lines, names) if fits else None

    def is_all_of(self, data: bytes, start: int) -> bool:
        """`start` is where a line begins."""

        def found(text: bytes) -> int:
            return int(count(data, text, start - 1, allowoverlap=True))

        def expected(text: bytes) -> int:
            return sum(times * line.count(text) for times, line in counted)

        counted = [(found(clue), line) for clue, line in self.lines.items()]
        if sum(times * _weight(line, 1) for times, line in counted) != _weight(data, start):
            return False
        return all(sum(map(found, names)) == sum(map(expected, names)) for names in self.names)


class Floods:
    """Learns a log's flood and, while blocks hold something else, learns it anew ever more rarely and from more."""

    def __init__(self) -> None:
        self._flood: Flood | None = None
        self._unexplained = self._in_a_row = 0

    def explain(self, data: bytes, start: int, kind_of: KindOf) -> bool:
        if self._flood and self._in_a_row < TRUST and self._flood.is_all_of(data, start):
            self._in_a_row = 0
            return True
        self._unexplained, self._in_a_row = self._unexplained + 1, self._in_a_row + 1
        if self._unexplained.bit_count() == 1:
            sample = data[start : data.find(b"\n", start + SAMPLE * self._unexplained) + 1 or None]
            self._flood, self._in_a_row = Flood.of(sample, kind_of), 0
        return False


def _weight(data: bytes, start: int) -> int:
    return int(bytesum(translate(memoryview(data)[start:], WEIGHTS)))
