"""Reads a twin's line by where things stand in it, once it is known to have the words of the model's."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from string import ascii_letters, digits
from sys import intern

from msgspec import Struct

from firstfault.knowledge.base import Knowledge, Match
from firstfault.knowledge.schema import Marker
from firstfault.model.digest import Speaker, speaker_of
from firstfault.parse.clerk import LONGEST_CAPTURE
from firstfault.parse.grammar import Grammar
from firstfault.parse.lines import Line, Peeler, uncoloured
from firstfault.parse.twins.passages import UnlikeError

WIDER = 12  # characters by which a twin's prefix is likely to outgrow the model's
_BLANKED = bytes.maketrans((ascii_letters + digits).encode(), b"0" * 62)
_VALUES = ("time", "arrived", "thread")
_NOWHERE = slice(0)


def peeled(number: int, raw: str, grammar: Grammar) -> Line:
    """Of a line that was drawn over, the last drawing."""
    if not (lines := Peeler(grammar).peel(number, raw, in_brief=True)):
        raise UnlikeError
    return lines[-1]


class Said(Struct, gc=False):
    text: str
    message: str
    speaker: Speaker
    time: str
    arrived: str = ""
    thread: str = ""


class _Places(Struct, frozen=True):
    message: slice
    time: slice
    thread: slice
    who: Callable[[str], tuple[str, ...]]  # a text for each of a speaker's fields


class Stencil:
    """Takes a line apart as the peeler would, but remembers layouts whatever hosts, ids and messages they come with."""

    def __init__(self, model: Line, raw: str, grammar: Grammar) -> None:
        self._grammar, self._level = grammar, model.level
        self._coloured = uncoloured(raw) != raw
        self._wrapped = uncoloured(raw).rstrip() != model.text
        self._reach = len(model.text) - len(model.message) + WIDER
        self._places: dict[bytes, _Places] = {}

    def text(self, raw: str) -> str:
        if self._wrapped:
            return peeled(0, raw, self._grammar).text
        return (uncoloured(raw) if self._coloured else raw).rstrip()

    def read(self, raw: str) -> Said:
        if self._wrapped:
            line = peeled(0, raw, self._grammar)
            return Said(line.text, line.message, line.speaker, *(line.values.get(name, "") for name in _VALUES))
        text = (uncoloured(raw) if self._coloured else raw).rstrip()
        shape = text[: self._reach].encode().translate(_BLANKED)
        at = self._places.get(shape) or self._places.setdefault(shape, self._lay_out(text))
        return Said(text, text[at.message], speaker_of(*at.who(text)), text[at.time], "", text[at.thread])

    def _lay_out(self, text: str) -> _Places:
        layout, *glued = self._grammar.layouts(text)
        if glued or layout.level != self._level or layout.message.start >= self._reach:
            raise UnlikeError
        who, others = dict(layout.speaker), dict(layout.others)
        time, thread = others.get("time", _NOWHERE), others.get("thread", _NOWHERE)
        fields = (who.get(name, _NOWHERE) for name in Speaker.__struct_fields__)
        return _Places(layout.message, time, thread, itemgetter(*fields))


class Captures:
    """What a marker, or else the rules, capture of a line. Raises UnlikeError if others know it than the model's."""

    def __init__(self, model: Line, match: Callable[[str, str], list[Match]], knowledge: Knowledge, marker: str = ""):
        self._match, self._marker = match, marker
        matches = match(model.message, model.text)
        self._entries = [found.entry.id for found in matches]
        self._in_prefix = any(start > len(model.message.encode()) for start, _ in self._places(matches).values())
        self.minds_digits = knowledge.minds_digits(model.message, model.text)
        self._known: dict[object, list[tuple[str, slice]]] = {}

    def of(self, said: Said) -> dict[str, str]:
        text = said.text if self._in_prefix else said.message
        shape = text if self.minds_digits else text.encode().translate(_BLANKED)
        if (spans := self._known.get(shape)) is None:
            matches = self._match(said.message, said.text)
            if [found.entry.id for found in matches] != self._entries:
                raise UnlikeError
            spans = self._known[shape] = [(name, self._span(text, *at)) for name, at in self._places(matches).items()]
        values = {}
        for name, span in spans:  # a comprehension costs a call
            values[name] = intern(text[span])
        return values

    def _places(self, matches: list[Match]) -> dict[str, tuple[int, int]]:
        own = (m for m in reversed(matches) if (m.entry.id if isinstance(m.entry, Marker) else "") == self._marker)
        return {name: (start, end) for found in own for name, start, end in found.captures}

    def _span(self, text: str, start: int, end: int) -> slice:
        """From bytes before the end to characters."""
        raw = text.encode()
        low, high = (len(raw[: len(raw) - place].decode(errors="replace")) for place in (start, end))
        return slice(low, high if self._marker else min(high, low + LONGEST_CAPTURE))
