"""Makes a twin's digest from its model's. Whatever holds a value is taken afresh from the twin's own lines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import compress, repeat
from operator import attrgetter
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import NOBODY, TOLD_BY_RULES, Digest, Event, Life, Segment, Sign, Speaker, wording_of
from firstfault.model.time import Stamp
from firstfault.parse.clerk import LONGEST_TEXT
from firstfault.parse.gaps import ProgressFinder
from firstfault.parse.grammar import Grammar
from firstfault.parse.journal import LONGEST_SIGN
from firstfault.parse.quotes import CONTEXT_WIDTH
from firstfault.parse.stamps import read_stamp
from firstfault.parse.twins.model import Clock, Model, Origin
from firstfault.parse.twins.passages import Passages, Short, UnlikeError
from firstfault.parse.twins.stencils import Said, Stencil

NUMERALS = b"0123456789abcdef .+-" + "█▉▊▋▌▍▎▏".encode()  # a bar too is a number
STRETCH = 6  # times that the output between two events may be longer or shorter, as it is counted in proportion
MOST_QUOTED = 300  # logs of one pattern whose errors keep the lines around them

_SPEAKER, _RANK = attrgetter("speaker"), attrgetter("rank")

Given = TypeVar("Given")
Made = TypeVar("Made")


class Kit(Struct):
    """What all patterns share."""

    knowledge: Knowledge
    grammar: Grammar
    progress: ProgressFinder
    namesakes: dict[tuple[bytes, bytes], bool] = {}  # by their outlines, whether two lines differ only in names


class _Twin(Struct, gc=False):
    log: Short
    lines: list[str]  # of its passages
    segment: Segment  # the model's, with the twin's line numbers
    said: dict[int, Said]
    stamps: dict[Clock, Stamp] = {}


class Pattern:
    """Lines go by their numbers in the model. Raises UnlikeError unless it gives that model back."""

    def __init__(self, log: Short, digest: Digest, read: Sequence[int], kit: Kit) -> None:
        knowledge, grammar, self._namesakes = kit.knowledge, kit.grammar, kit.namesakes
        self._digest, self._masks = replace(digest), knowledge.masks  # the caller may add to its own
        self._model = model = Model(log, digest.segments[0], read, knowledge, grammar)
        needed = {*model.said, *model.near, *model.working[-1:]}
        self._passages = Passages(log, needed, max(model.working, default=0), kit.progress)
        self._outline = self._passages.cut(log)[0].translate(None, NUMERALS)
        index = {number: at for at, number in enumerate(self._passages.numbers)}
        self._stencils = {n: (index[n], Stencil(model.lines[n], model.raw[n - 1], grammar)) for n in needed}
        self._said = [(number, *self._stencils[number]) for number in model.said]
        self._host = next(((n, host) for n in model.said if (host := model.lines[n].speaker.host)), None)
        # Frames are kept as they are, so even their numbers must be the same.
        self._is_frame = [*map({*model.frames}.__contains__, self._passages.numbers)]
        self._endings = [model.raw[n - 1][model.raw[n - 1].rfind(model.lines[n].message) :] for n in model.frames]
        self._stretched = lru_cache(maxsize=1000)(
            partial(_stretched, digest.segments[0], len(model.raw), self._passages)
        )
        self._made = 0
        if self.digests_of([log]) != [digest]:
            raise UnlikeError

    def digests_of(self, logs: list[Short]) -> list[Digest]:
        """Of those that are twins. Each step is done for all before the next, which the processor's cache rewards."""
        return _each(self._digest_of, _each(self._read, _each(self._aligned, logs)))

    def _aligned(self, log: Short) -> _Twin:
        text, gaps = self._passages.cut(log)
        lines = text.decode(log.encoding, "replace").split("\n")
        if len(lines) != len(self._passages.numbers):
            raise UnlikeError
        said = {}
        if self._host:
            number, host = self._host
            at, stencil = self._stencils[number]
            said[number] = line = stencil.read(lines[at])
            text = text.replace((line.speaker.host or host).encode(), host.encode())
        if not self._is_alike(text, lines):
            raise UnlikeError
        return _Twin(log, lines, self._stretched(self._passages.shifts(log.data, gaps)), said)

    def _read(self, twin: _Twin) -> _Twin:
        lines, said, stamps = twin.lines, twin.said, twin.stamps
        for number, at, stencil in self._said:
            said[number] = said.pop(number) if number in said else stencil.read(lines[at])
        for number, captures in self._model.doubtful.items():
            captures.of(said[number])
        for clock in self._model.clocks:
            if not (stamp := read_stamp(getattr(said[clock[0]], clock[1]))):
                raise UnlikeError
            stamps[clock] = stamp
        return twin

    def _digest_of(self, twin: _Twin) -> Digest:
        log, segment, stamps, model = twin.log, twin.segment, twin.stamps, self._model
        self._made += 1
        events = segment.events and [*map(self._event, repeat(twin), segment.events, model.events)]
        voices = dict.fromkeys(map(_SPEAKER, (*twin.said.values(), *events)))
        voices.pop(NOBODY, None)
        if len(voices) > 1 and len({None, *map(_RANK, voices)}) > 2:
            raise UnlikeError
        segment = replace(
            segment,
            events=events.copy(),  # which has no room to spare
            signs=segment.signs and [*map(_sign, repeat(twin), segment.signs, model.signs)].copy(),
            speakers=[*voices],
            opened=stamps.get(model.opened),
            started=stamps.get(model.started),
            ended=stamps.get(model.ended),
            last_progress=stamps.get(model.last_progress),
        )
        name = log.name
        return replace(self._digest, file=name, name=name, owner=log.owner, segments=[segment], attempt=log.attempt)

    def _is_alike(self, text: bytes, lines: list[str]) -> bool:
        if self._endings and not all(map(str.endswith, compress(lines, self._is_frame), self._endings)):
            return False
        if (outline := text.translate(None, NUMERALS)) == self._outline:
            return True
        rows = zip(self._passages.numbers, lines, outline.split(b"\n"), self._outline.split(b"\n"), strict=False)
        for number, line, ours, theirs in rows:
            if ours != theirs:
                if (ours, theirs) not in self._namesakes:
                    self._namesakes[ours, theirs] = self._model.allows(number, line)
                if not self._namesakes[ours, theirs]:
                    return False
        return True

    def _event(self, twin: _Twin, event: Event, origin: Origin) -> Event:
        lines, said, stamps = twin.lines, twin.said, twin.stamps
        number, line = origin.line, said[origin.line]
        values, wording = origin.captures.of(line), wording_of(line.message[:LONGEST_TEXT].strip(), line.text)
        speaker = said[origin.author].speaker.over(line.speaker) if origin.author else line.speaker
        is_same, quotes = line.message == self._model.lines[number].message, self._made <= MOST_QUOTED
        return replace(
            event,
            text=line.text,
            wording=event.wording if wording == event.wording else wording,
            template=event.template if is_same else self._masks.template(line.message),
            speaker=speaker.over(Speaker.from_values(values, fields=TOLD_BY_RULES)) if values else speaker,
            values=event.values if values == event.values else values,
            time=("time" in values and read_stamp(values["time"])) or stamps.get(origin.time),
            arrived=stamps.get(origin.arrived),
            before=self._quoted(lines, range(number - len(event.before), number)) if quotes else (),
            after=self._quoted(lines, range(number + 1, number + 1 + len(event.after))) if quotes else (),
            rest=event.rest and tuple(said[number + n].message[:LONGEST_TEXT] for n, _ in enumerate(event.rest, 1)),
        )

    def _quoted(self, lines: list[str], numbers: range) -> tuple[str, ...]:
        stencils = map(self._stencils.__getitem__, numbers)
        return (*[stencil.text(lines[at])[:CONTEXT_WIDTH] for at, stencil in stencils],)


def _each(step: Callable[[Given], Made], items: list[Given]) -> list[Made]:
    made = []
    for item in items:
        try:
            made.append(step(item))
        except UnlikeError:
            continue
    return made


def _sign(twin: _Twin, sign: Sign, origin: Origin) -> Sign:
    line = twin.said[origin.line]
    values = origin.captures.of(line)
    return replace(
        sign,
        text=sign.text and line.text[:LONGEST_SIGN],
        speaker=Speaker.from_values(values, fields=TOLD_BY_RULES).over(line.speaker),
        values=values | {"thread": line.thread} if line.thread else values,
        time=twin.stamps.get(origin.time),
    )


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
    if not of / STRETCH <= lines <= of * STRETCH:
        raise UnlikeError
    return life if lines == of else Life(*(-(-total * lines // of) for total in astuple(life)))
