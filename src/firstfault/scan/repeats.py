"""Passes over a message that has come many times, except from a process that has not printed it yet."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from firstfault.scan.blanks import DENSE, Blank, Blanks, Unheard, blank_out

ENOUGH = 40  # occurrences of a message
SHORTEST_BLANK = 24  # a shorter piece of text may be part of other messages too
MOST_BLANKS = 8
FLOOD = 2000  # different messages around one literal; further ones count as repeats of each other
LITERAL_END, OPENING = 5, 12  # bytes by which the messages of a flood are told from others
MOST_SHAPES = 20_000
MOST_SPEAKERS = 200_000
REACH = 1000  # of a line, on each side of a hit

DIGITS = b"0123456789"
_STEADY = re.compile(rb"[^0-9\r\n]+")

# For a line: the part of it that says who is speaking, or None if every such line must be read.
Locator = Callable[[bytes], "slice | None"]


@dataclass(slots=True)
class Shape:
    """All lines that are the same but for their numbers."""

    count: int = 0
    speaker: slice | None = None
    speakers: set[bytes] = field(default_factory=set)


class Repeats:
    def __init__(self, locate_speaker: Locator) -> None:
        self.skipped = False
        self._storming = False  # the last block was full of repeats
        self.flooded = False
        self._locate = locate_speaker
        self._variety: dict[bytes, int] = {}
        self._shapes: dict[bytes, Shape] = {}
        self._blanks: Blanks = {}

    @property
    def storm(self) -> Blanks | None:
        """What the next block should be muted with. Never changed in place, so it tells whether a look is stale."""
        return self._blanks if self._storming else None

    def forget(self) -> None:
        """A new launch's messages are all news."""
        self._shapes, self._blanks, self._variety = {}, {}, {}
        self._storming = self.flooded = False

    def mute(self, data: bytes) -> tuple[bytes, list[int]]:
        """The data with the dense messages blanked, and a hit for each that comes from a new speaker."""
        muted = blank_out(data, self._blanks)
        self._storming = muted.dense
        return muted.data, [hit for unheard in muted.unheard for hit in _newcomers(unheard)]

    def sift(self, data: bytes, hits: list[int]) -> tuple[list[int], list[int]]:
        """The hits on messages that are still news, and those on old messages from new speakers."""
        novel: list[int] = []
        newcomers: list[int] = []
        dense: dict[bytes, list[int]] = {}
        for hit in hits:
            low = max(hit - REACH, 0)
            start = data.rfind(b"\n", low, hit - 1) + 1 or (hit - 40 if low else 0)
            line = data[start : data.find(b"\n", hit - 1, hit + REACH) + 1 or hit + 40]
            outline = line.translate(None, DIGITS)
            if outline not in self._shapes:
                outline = self._outline_in_flood(outline, data[hit - LITERAL_END : hit])
            shape = self._shape(outline, line)
            if shape.speaker is None:
                novel.append(hit)
            elif _is_new(line[shape.speaker], shape.speakers):
                newcomers.append(hit)
            else:
                self.skipped = True
                dense.setdefault(outline, []).append(hit)
        for outline, ends in dense.items():
            if len(ends) > DENSE and outline in self._shapes:
                self._learn_blanks(data, ends[-4:], self._shapes[outline])
        return novel, newcomers

    def _outline_in_flood(self, outline: bytes, literal: bytes) -> bytes:
        """A message may hold a name or a hash, so that no two are alike."""
        family = b"\n".join((outline[:OPENING], literal, b""))
        if len(self._variety) >= MOST_SHAPES:
            self._variety.clear()
        variety = self._variety[family] = self._variety.get(family, 0) + 1
        if variety <= FLOOD:
            return outline
        self.flooded = True
        return family

    def _shape(self, outline: bytes, line: bytes) -> Shape:
        if (shape := self._shapes.get(outline)) is None:
            if len(self._shapes) >= MOST_SHAPES:
                self._shapes.clear()
            shape = self._shapes[outline] = Shape()
        shape.count += 1
        if shape.count == ENOUGH:
            shape.speaker = self._locate(line)
        return shape

    def _learn_blanks(self, data: bytes, ends: list[int], shape: Shape) -> None:
        for end in ends:
            start = max(data.rfind(b"\n", 0, end - 1) + 1, end - REACH)
            for piece in _STEADY.finditer(data, start, end + REACH):
                holds_hit = piece.start() < end <= piece.end() and len(piece[0]) >= SHORTEST_BLANK
                if holds_hit and len(self._blanks) < MOST_BLANKS and shape.speaker:
                    back = start - piece.start()
                    window = slice(back - 1, min(back + shape.speaker.stop, 0) or None)
                    if piece[0] not in self._blanks:
                        blank = Blank(piece[0], shape.speaker, shape.speakers, window, set())
                        self._blanks = {**self._blanks, piece[0]: blank}


def _is_new(speaker: bytes, known: set[bytes]) -> bool:
    if speaker in known:
        return False
    if len(known) >= MOST_SPEAKERS:
        known.clear()
    known.add(speaker)
    return True


def _newcomers(unheard: Unheard) -> Iterator[int]:
    blank, position = unheard.blank, -1
    for part in map(bytes, unheard.parts):
        position += len(part) + len(blank.piece)
        if (window := part[blank.window]) in unheard.windows:
            start = part.rfind(b"\n") + 1
            if _is_new(part[start:][blank.speaker], blank.speakers):
                yield position
            low, high, _ = blank.window.indices(len(part))
            if low < start and start + blank.speaker.stop <= high and len(blank.heard) < MOST_SPEAKERS:
                blank.heard.add(window)
