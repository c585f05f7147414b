"""Makes a twin's digest from its model's. Whatever holds a value is taken afresh from the twin's own lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import astuple, replace

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import NOBODY, TOLD_BY_RULES, Digest, Event, Life, Segment, Sign, Speaker
from firstfault.model.time import Stamp
from firstfault.parse.clerk import LONGEST_TEXT
from firstfault.parse.exceptions import matches_of
from firstfault.parse.gaps import ProgressFinder
from firstfault.parse.grammar import Grammar
from firstfault.parse.journal import LONGEST_SIGN
from firstfault.parse.quotes import CONTEXT_WIDTH
from firstfault.parse.stamps import read_stamp
from firstfault.parse.twins.passages import Passages, Short, UnlikeError
from firstfault.parse.twins.stencils import Captures, Said, Stencil, peeled

NUMERALS = b"0123456789abcdef .-"
_FRAME = re.compile(r'^  |File "')

Clock = tuple[int, str] | None  # a line, and which of its values
Stamps = dict[Clock, Stamp | None]


class Plan(Struct, frozen=True):
    """Where an event's or a sign's values come from."""

    line: int
    captures: Captures
    time: Clock
    arrived: Clock = None
    author: int = 0  # a line above that says who is speaking


class Pattern:
    """Lines go by their numbers in the model. Raises UnlikeError unless it gives that model back."""

    def __init__(
        self,
        log: Short,
        digest: Digest,
        read: Sequence[int],
        knowledge: Knowledge,
        grammar: Grammar,
        progress: ProgressFinder,
    ) -> None:
        if len(digest.segments) > 1:
            raise UnlikeError
        self._knowledge, self._segment = knowledge, digest.segments[0]
        self._digest = replace(digest)  # the caller may add to its own
        raw = log.data.decode(log.encoding, "replace").split("\n")
        self._end, hit_lines = len(raw), log.hit_lines()
        self._lines = lines = {n: peeled(n, raw[n - 1], grammar) for n in sorted({*read, *hit_lines})}
        events, signs = self._segment.events, self._segment.signs
        near = {number for line in (*(event.line for event in events), self._end) for number in self._around(line)}
        working = [number for number, line in lines.items() if grammar.progress.fits(line.text)]
        told = {item.line for item in events} | {item.line for item in signs}
        rest = {event.line + below for event in events for below in range(1, len(event.rest) + 1)}
        # Frames are kept as they are, so even their numbers must be the same.
        frames = [n for n in sorted(near.difference(told, rest, working)) if _FRAME.search(lines[n].message)]
        self._frames = "\n".join(lines[number].message for number in frames)
        self._events = [self._plan_event(event) for event in events]
        self._signs = [Plan(s.line, self._captures(s.line, marker=s.marker), self._now(s.line)) for s in signs]
        # A line that made nothing may make something with other numbers in it.
        mute = (n for n in set(hit_lines).difference(told, frames) if not grammar.quotations.fits(lines[n].message))
        self._doubtful = [(n, captures) for n in mute if (captures := self._captures(n)).minds_digits]
        self._times = [
            *(self._clock(key, lines) for key in ("arrived", "time")),
            self._now(self._end),
            self._clock("time", reversed(working)),
        ]
        plans = [*self._events, *self._signs]
        clocks = (*self._times, *(clock for plan in plans for clock in (plan.time, plan.arrived)))
        self._clocks = {clock for clock in clocks if clock}
        said = {*told, *rest, *(number for number, _ in (*self._clocks, *self._doubtful))}
        said |= {plan.author for plan in self._events if plan.author}
        voices = {lines[number].speaker: number for number in (*lines, *near, *hit_lines, *said)}
        self._voices = [number for speaker, number in voices.items() if speaker != NOBODY]
        said.update(self._voices)
        self._passages = Passages(log, said.union(near, working[-1:]), max(working, default=0), progress)
        self._index = index = {number: at for at, number in enumerate(self._passages.numbers)}
        self._stencils = {number: Stencil(lines[number], raw[number - 1], grammar) for number in said | near}
        self._said = [(number, index[number], self._stencils[number].read) for number in said]
        self._frames_at = [index[number] for number in frames]
        self._endings = [lines[number].message.encode(log.encoding, "replace") for number in frames]
        self._host = next(((n, host) for n in self._voices if (host := lines[n].speaker.host)), None)
        self._outline = b"\n".join(self._passages.cut(log)[0]).translate(None, NUMERALS)
        self._stretched = lru_cache(maxsize=1000)(partial(_stretched, self._segment, self._end, self._passages))
        if self.digest_of(log, digest.owner, digest.attempt) != digest:
            raise UnlikeError

    def digest_of(self, log: Short, owner: Speaker, attempt: int | None) -> Digest:
        raw, gaps = self._passages.cut(log)
        encoding = log.encoding
        if not self._is_alike(raw, encoding):
            raise UnlikeError
        said = {number: read(raw[at].decode(encoding, "replace")) for number, at, read in self._said}
        for number, captures in self._doubtful:
            captures.of(said[number])

        def quoted(numbers: range) -> tuple[str, ...]:
            texts = (self._stencils[n].text(raw[self._index[n]].decode(encoding, "replace")) for n in numbers)
            return tuple(text[:CONTEXT_WIDTH] for text in texts)

        stamps: Stamps = {clock: read_stamp(getattr(said[clock[0]], clock[1])) for clock in self._clocks}
        if not all(stamps.values()) or len({line.speaker.rank for line in said.values()} - {None}) > 1:
            raise UnlikeError
        model = self._stretched(self._passages.shifts(log.data, gaps))
        planned = zip(model.events, self._events, strict=True)
        events = [self._event(event, plan, said, stamps, quoted) for event, plan in planned]
        speakers = dict.fromkeys([*(said[n].speaker for n in self._voices), *(event.speaker for event in events)])
        speakers.pop(NOBODY, None)
        opened, started, ended, worked = map(stamps.get, self._times)
        segment = replace(
            model,
            events=events,
            signs=[self._sign(sign, plan, said, stamps) for sign, plan in zip(model.signs, self._signs, strict=True)],
            speakers=list(speakers),
            opened=opened,
            started=started,
            ended=ended,
            last_progress=worked,
        )
        return replace(self._digest, file=log.name, name=log.name, owner=owner, segments=[segment], attempt=attempt)

    def _is_alike(self, raw: list[bytes], encoding: str) -> bool:
        text = b"\n".join(raw)
        if self._host:
            number, theirs = self._host
            ours = self._stencils[number].read(raw[self._index[number]].decode(encoding, "replace")).speaker.host
            text = text.replace((ours or theirs).encode(), theirs.encode())
        frames = map(bytes.rstrip, map(raw.__getitem__, self._frames_at))
        return text.translate(None, NUMERALS) == self._outline and all(map(bytes.endswith, frames, self._endings))

    def _event(
        self,
        event: Event,
        plan: Plan,
        said: dict[int, Said],
        stamps: Stamps,
        quoted: Callable[[range], tuple[str, ...]],
    ) -> Event:
        number, line = plan.line, said[plan.line]
        values = plan.captures.of(line)
        speaker = said[plan.author].speaker.over(line.speaker) if plan.author else line.speaker
        return replace(
            event,
            text=line.text,
            message=line.message[:LONGEST_TEXT].strip(),
            template=self._knowledge.masks.template(line.message),
            speaker=speaker.over(Speaker.from_values(values, fields=TOLD_BY_RULES)) if values else speaker,
            values=values,
            time=("time" in values and read_stamp(values["time"])) or stamps.get(plan.time),
            arrived=stamps.get(plan.arrived),
            before=event.before and quoted(range(number - len(event.before), number)),
            after=event.after and quoted(range(number + 1, number + 1 + len(event.after))),
            rest=event.rest and tuple(said[number + n].message[:LONGEST_TEXT] for n, _ in enumerate(event.rest, 1)),
        )

    def _sign(self, sign: Sign, plan: Plan, said: dict[int, Said], stamps: Stamps) -> Sign:
        line = said[plan.line]
        values = plan.captures.of(line)
        return replace(
            sign,
            text=sign.text and line.text[:LONGEST_SIGN],
            speaker=Speaker.from_values(values, fields=TOLD_BY_RULES).over(line.speaker),
            values=values | {"thread": line.thread} if line.thread else values,
            time=stamps.get(plan.time),
        )

    def _plan_event(self, event: Event) -> Plan:
        above = [number for number in reversed(self._lines) if number <= event.line]
        own, told = self._lines[event.line].speaker, Speaker.from_values(event.values, fields=TOLD_BY_RULES)
        author = next((n for n in above if self._lines[n].speaker.over(own).over(told) == event.speaker), event.line)
        captures = self._captures(event.line, exception=event.exception if event.stack else None)
        return Plan(event.line, captures, self._now(event.line), self._clock("arrived", above), author % event.line)

    def _captures(self, number: int, *, exception: str | None = None, marker: str = "") -> Captures:
        match = partial(matches_of, self._knowledge, exception or "", self._frames if exception else "")
        return Captures(self._lines[number], match, self._knowledge, marker)

    def _around(self, line: int) -> Iterator[int]:
        """The unbroken run of lines that were read with it."""
        for number, step in ((line, 1), (line - 1, -1)):
            while number in self._lines:
                yield number
                number += step

    def _clock(self, key: str, numbers: Iterable[int]) -> Clock:
        return next(((number, key) for number in numbers if read_stamp(self._lines[number].values.get(key, ""))), None)

    def _now(self, line: int) -> Clock:
        above = [number for number in reversed(self._lines) if number <= line]
        return self._clock("time", above) or self._clock("arrived", above)


def _stretched(model: Segment, end: int, passages: Passages, shifts: tuple[int, ...]) -> Segment:
    """With a twin's line numbers, and with the output between any two of its lines counted in proportion."""
    items: list[Event | Sign] = [*model.events, *model.signs]
    lives = {item.line: item.life for item in items} | {end + 1: model.life}
    moved = {number: passages.moved(number, shifts) for number in lives}
    scaled, above, before, total = {}, 0, Life(), Life()
    for number, life in sorted(lives.items()):
        more = _scaled(life.since(before), moved[number] - moved.get(above, 0), number - above)
        scaled[number] = total = Life(*map(sum, zip(astuple(total), astuple(more), strict=True)))
        above, before = number, life
    events = [
        replace(
            event,
            line=moved[event.line],
            record=passages.moved(event.record, shifts),
            life=scaled[event.line],
            own_life=_scaled(event.own_life, moved[end + 1] - moved[event.line], end + 1 - event.line),
        )
        for event in model.events
    ]
    signs = [replace(sign, line=moved[sign.line], life=scaled[sign.line]) for sign in model.signs]
    return replace(model, events=events, signs=signs, life=total)


def _scaled(life: Life, lines: int, of: int) -> Life:
    return life if lines == of else Life(*(-(-total * lines // of) for total in astuple(life)))
