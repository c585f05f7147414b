"""Finds where a line's prefixes end by likeness to earlier lines.

Each line of a dump has a shape of its own, so peeling them one by one would cost more than the rest of a diagnosis.
"""

from __future__ import annotations

import string

from msgspec import Struct

from firstfault.model.digest import NOBODY, Speaker
from firstfault.parse.grammar import Grammar
from firstfault.parse.lines import Line, Peeler

MOST_RECENT = 24
_NO_LETTERS = str.maketrans("", "", string.ascii_lowercase + "_")


class Margin(Struct, frozen=True):
    shape: str
    label: tuple[slice, slice]  # what says who speaks: all but the times, which differ on every line
    alarmed: bool  # it has the level of an error
    openings: set[str]  # of messages that were found to start right behind it


class Voice(Struct, frozen=True):
    speaker: Speaker
    pipe: Speaker


class Margins:
    """One for each log."""

    def __init__(self, grammar: Grammar) -> None:
        self.peeled = 0
        self._grammar = grammar
        self._recent: list[Margin] = []
        self._known: dict[str, Margin] = {}
        self._voices: dict[str, Voice] = {"": Voice(NOBODY, NOBODY)}

    def margin_of(self, line: str, shape: str) -> Margin | None:
        """None if the message is not simply the end of the line, as in a container's JSON."""
        for place, margin in enumerate(self._recent):
            if shape.startswith(margin.shape) and _opening(shape[len(margin.shape) :]) in margin.openings:
                if place:
                    self._recent.insert(0, self._recent.pop(place))
                return margin
        peeled = self.peel(line)
        if not peeled or not line.endswith(peeled.message):
            return None
        width = len(line) - len(peeled.message)
        margin = self._known.get(shape[:width]) or _margin(line[:width], shape[:width], peeled)
        margin.openings.add(_opening(shape[width:]))
        self._known[margin.shape] = margin
        self._recent = [margin, *(other for other in self._recent[:MOST_RECENT] if other is not margin)]
        return margin

    def voice_of(self, line: str, margin: Margin) -> Voice:
        label = line[margin.label[0]] + line[margin.label[1]]
        if label not in self._voices:
            peeled = self.peel(line)
            self._voices[label] = Voice(peeled.speaker, peeled.pipe) if peeled else self._voices[""]
        return self._voices[label]

    def peel(self, line: str) -> Line | None:
        self.peeled += 1
        return next(iter(Peeler(self._grammar).peel(0, line)), None)


def is_alarmed(line: Line) -> bool:
    return line.level in ("error", "fatal")


def _margin(prefix: str, shape: str, peeled: Line) -> Margin:
    arrived, time = peeled.values.get("arrived", ""), peeled.values.get("time", "")
    start = len(arrived) if prefix.startswith(arrived) else 0
    before, _, after = prefix[start:].partition(time or "\n")
    label = slice(start, start + len(before)), slice(len(prefix) - len(after), len(prefix))
    return Margin(shape, (slice(0), slice(0)) if peeled.speaker == NOBODY else label, is_alarmed(peeled), set())


def _opening(message: str) -> str:
    """What tells a prefix from a key: the first word's capitals, digits and punctuation."""
    word = message.lstrip().partition(" ")[0]
    return "=" if "=" in word else word[:40].translate(_NO_LETTERS)[:4]
