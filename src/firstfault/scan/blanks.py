"""Blanks out the messages that fill a block, which costs less than a call for each of their hits."""

from __future__ import annotations

from collections.abc import Mapping
from operator import itemgetter
from typing import NamedTuple

from stringzilla import Str

DENSE = 100  # occurrences in one block


class Blank(NamedTuple):
    """A piece of a dense message."""

    piece: bytes
    speaker: slice  # within its line; empty where the line names none
    speakers: set[bytes]  # who has printed the message
    window: slice  # where, counted back from the piece, its line's speaker stood
    heard: set[bytes]  # the windows of known speakers


class Unheard(NamedTuple):
    blank: Blank
    parts: list[Str]  # of the block with a line feed before it; each ends where the piece stood
    windows: set[bytes]


class Muted(NamedTuple):
    data: bytes
    dense: bool
    unheard: list[Unheard]


Blanks = Mapping[bytes, Blank]


def blank_out(data: bytes, blanks: Blanks) -> Muted:
    """Changes nothing, so any thread may call it."""
    blanked, unheard = 0, []
    for piece, blank in blanks.items():
        parts = list(Str(data).split(piece))  # views, five times as fast as copies
        blanked += len(parts) - 1
        if blank.speaker.stop and len(parts) > 1:
            # Comparing windows takes a quarter of the time of finding lines.
            before = [Str(b"\n" + bytes(parts[0])), *parts[1:-1]]  # so that a block's first line is like any other
            if windows := set(map(bytes, set(map(itemgetter(blank.window), before)))) - blank.heard:
                unheard.append(Unheard(blank, before, windows))
        data = (b" " * len(piece)).join(parts)
    return Muted(data, blanked > DENSE, unheard)
