"""A log that was parsed, and the lines on which each part of its digest rests."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import takewhile

from msgspec import Struct

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import NOBODY, TOLD_BY_RULES, Event, Segment, Speaker
from firstfault.parse.exceptions import matches_of
from firstfault.parse.grammar import Grammar
from firstfault.parse.stamps import read_stamp
from firstfault.parse.tracebacks import exception_name
from firstfault.parse.twins.passages import Short, UnlikeError
from firstfault.parse.twins.stencils import Captures, peeled

_CLOCKS = ("arrived", "time")
_FRAME = re.compile(r'^  |File "')
_NAME = re.compile(r"\b[A-Za-z]*[\d_/-][\w./-]*|[ .+-]")  # of a host, a file or a request; or padding

Clock = tuple[int, str] | None  # a line, and which of its values


class Origin(Struct, frozen=True):
    """Of an event's or a sign's values."""

    line: int
    captures: Captures
    time: Clock
    arrived: Clock = None
    author: int | None = None  # a line above that says who is speaking


class Model:
    def __init__(self, log: Short, segment: Segment, read: Sequence[int], knowledge: Knowledge, grammar: Grammar):
        self._knowledge, self._grammar = knowledge, grammar
        self.raw = log.data.decode(log.encoding, "replace").split("\n")
        hits, events, end = set(log.hit_lines()), segment.events, len(self.raw)
        if max(read, default=0) > end:  # its lines end otherwise than in a line feed
            raise UnlikeError
        self.lines = lines = {
            number: peeled(number, self.raw[number - 1], grammar) for number in sorted({*read, *hits})
        }
        self.working = [number for number, line in lines.items() if grammar.progress.fits(line.text)]
        self.near = {number for line in (*(event.line for event in events), end) for number in self._around(line)}
        told = {event.line + below for event in events for below in range(len(event.rest) + 1)}
        told |= {sign.line for sign in segment.signs}
        self.frames = [n for n in sorted(self.near.difference(told, self.working)) if _FRAME.search(lines[n].message)]
        self._stack = "\n".join(lines[number].message for number in self.frames)
        self._traits = cache(self._traits_of)
        self._stamped = {key: [n for n in lines if read_stamp(lines[n].values.get(key, ""))] for key in _CLOCKS}
        self.events = [self._origin(event) for event in events]
        self.signs = [Origin(s.line, self._captures(s.line, marker=s.marker), self._now(s.line)) for s in segment.signs]
        # A line that made nothing may make something with other numbers in it.
        mute = hits.difference(self.frames, (origin.line for origin in (*self.events, *self.signs)))
        heard = {n: self._captures(n) for n in mute if not grammar.quotations.fits(lines[n].message)}
        self.doubtful = {number: captures for number, captures in heard.items() if captures.minds_digits}
        self.opened, self.started = [(self._stamped[key][0], key) if self._stamped[key] else None for key in _CLOCKS]
        worked = max({*self.working} & {*self._stamped["time"]}, default=0)
        self.ended, self.last_progress = self._now(end), self._latest("time", worked)
        clocks = [clock for origin in (*self.events, *self.signs) for clock in (origin.time, origin.arrived)]
        self.clocks = {clock for clock in (self.opened, self.started, self.ended, self.last_progress, *clocks) if clock}
        told |= {*self.doubtful, *(number for number, _ in self.clocks), *(o.author for o in self.events if o.author)}
        voices = {lines[number].speaker: number for number in (*lines, *self.near, *hits, *told)}
        # To be taken apart in each twin: a line of each speaker in the order in which they first spoke, and the rest.
        self.said = [*dict.fromkeys([*(number for who, number in voices.items() if who != NOBODY), *sorted(told)])]

    def allows(self, number: int, raw: str) -> bool:
        """Whether a line has only other names in it, and is made the same of."""
        theirs = self.raw[number - 1]
        if _NAME.sub("", raw) != _NAME.sub("", theirs):
            return False
        return self._traits_of(number, raw) == self._traits(number, theirs)

    def _traits_of(self, number: int, raw: str) -> tuple[object, ...]:
        line = peeled(number, raw, self._grammar)
        exception = exception_name(line.message)
        matches = matches_of(self._knowledge, exception or "", self._stack, line.message, line.text)
        prefix = line.level, *line.values, _NAME.sub("", line.text.removesuffix(line.message))
        return prefix, exception, self._grammar.progress.fits(line.text), [match.entry.id for match in matches]

    def _origin(self, event: Event) -> Origin:
        above, own = takewhile(self.lines.__contains__, range(event.line, 0, -1)), self.lines[event.line].speaker
        told = Speaker.from_values(event.values, fields=TOLD_BY_RULES)
        author = next((n for n in above if self.lines[n].speaker.over(own).over(told) == event.speaker), None)
        captures = self._captures(event.line, exception=event.exception if event.stack else None)
        clocks = self._now(event.line), self._latest("arrived", event.line)
        return Origin(event.line, captures, *clocks, None if author == event.line else author)

    def _captures(self, number: int, *, exception: str | None = None, marker: str = "") -> Captures:
        match = partial(matches_of, self._knowledge, exception or "", self._stack if exception else "")
        return Captures(self.lines[number], match, self._knowledge, marker)

    def _around(self, line: int) -> Iterator[int]:
        """The unbroken run of lines that were read with it."""
        for number, step in ((line, 1), (line - 1, -1)):
            while number in self.lines:
                yield number
                number += step

    def _latest(self, key: str, line: int) -> Clock:
        index = bisect_right(self._stamped[key], line)
        return (self._stamped[key][index - 1], key) if index else None

    def _now(self, line: int) -> Clock:
        return self._latest("time", line) or self._latest("arrived", line)
