"""Samples a region of a log: evenly, at its end, and by halving wherever two samples differ."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import accumulate, islice, pairwise
from math import inf
from typing import TypeVar

from stringzilla import count, find, rfind

from firstfault.model.series import Notice, Reading, Said, median
from firstfault.parse.measures import Gauge, Lead

REACH = 6000  # bytes of a line on each side of its cue
PROBE_TRIES, END_TRIES = 8, 150  # lines that hold a cue and turn out to be something else
MOST_MISSES = 200  # after so many such lines, a probe gives up at the first
NOTICE_TRIES = 30
UNTELLING = b"0123456789 #" + bytes(range(0x80, 0x100))  # digits, and what a bar is drawn with
LAST_STEPS, MOST_LAST = 8, 80  # at the end, so many steps are read, however many ranks print each
NEIGHBOURS = 16  # read on each side of the first NaN, to see which rank had it first
FIRST_NOTICES, LAST_NOTICES = 2, 6
BAR_REACH = 1500  # bytes
JUMP = 1.4  # times the loss, or the step's own time
PAUSE = 500  # seconds
DEARER = 3.0, 1.15  # times the bytes, and the seconds by the clock

Found = tuple[int, Reading]  # by its offset
Cost = tuple[float, float]  # the bytes and seconds that a step took
Heard = TypeVar("Heard", bound=Said)


class Region:
    """Consecutive blocks, each with the number of its first line."""

    def __init__(self, blocks: Sequence[tuple[bytes | memoryview, int]], gauge: Gauge) -> None:
        self._data = b"".join(data for data, _ in blocks)
        starts = accumulate((len(data) for data, _ in blocks), initial=0)
        self._numbers = [(start, line) for start, (_, line) in zip(starts, blocks, strict=False)]  # of known lines
        self._gauge = gauge
        self._present = gauge.cues_in(self._data)  # most are not, and each would cost a search of it all
        self._read: dict[int, Reading | None] = {}
        self._refused: set[object] = set()  # the wordings of lines that had numbers, but were no step's
        self._misses = 0
        self._turn: int | None = None  # where the loss last went bad
        self.spacing = 0  # the most bytes between two of the last steps

    def glance(self, leads: Sequence[Lead], reach: int) -> tuple[Lead, Reading] | None:
        """The first step within reach of the start."""
        for lead in leads:
            if found := self._first(lead, 0, reach):
                return lead, self._numbered([found])[0]
        return None

    def readings(self, probes: int) -> list[Reading]:
        found: dict[int, Reading] = {}
        for lead in self._gauge.step_leads:
            # Once one kind of line has given the series, the others need only say how it ended.
            counted = [reading for reading in found.values() if reading.step is not None]
            plenty = len(counted) > LAST_STEPS or any(r.loss is not None and r.elapsed is None for r in counted)
            found |= self._follow(lead, 0 if plenty else probes)
        return self._numbered(sorted(found.items()))

    def notices(self) -> list[Notice]:
        found: dict[int, Notice] = {}
        size = len(self._data)
        for lead in self._gauge.notice_leads:
            for cue in lead.cues:
                found.update(islice(self._notices(lead, self._forward((cue,), 0, size)), FIRST_NOTICES))
                for end in {size, self._turn or size}:
                    found.update(islice(self._notices(lead, self._backward((cue,), 0, end)), LAST_NOTICES))
        for offset, notice in found.items():
            if "stop" in notice.values:
                notice.previous = self._bar_in(offset) or self.last_before(offset)
        return self._numbered(sorted(found.items()))

    def last_before(self, offset: int | None = None) -> Said | None:
        end = len(self._data) if offset is None else offset
        low = max(end - REACH, 0)
        if not (kept := self._data[low:end].rstrip()):
            return None
        start, stop = self._record_at(low + len(kept) - 1)
        return self._numbered([(start, self._gauge.said(self._data[start:stop]))])[0]

    def _bar_in(self, offset: int) -> Said | None:
        """A bar ends in no line feed, so whatever is printed next stands on its line."""
        if (reading := self._read.get(offset)) and reading.elapsed is not None:
            return Said(line=reading.line, text=reading.text, who=reading.who)
        return None

    def _follow(self, lead: Lead, probes: int) -> dict[int, Reading]:
        size, self._misses = len(self._data), 0
        found = dict(self._ending(lead, LAST_STEPS if probes else 2))
        if probes:
            self.spacing = self.spacing or max((high - low for low, high in pairwise(sorted(found))), default=0)
            end = min(found, default=size)
            start = first[0] if found and (first := self._first(lead, 0, end, END_TRIES)) else 0
            if found and first and first[1].ruined:
                found.update(islice(self._steps(lead, self._forward(lead.cues, start, end), END_TRIES), NEIGHBOURS))
            edges = [start + (end - start) * share // probes for share in range(probes + 1)]
            found.update(filter(None, (self._first(lead, low, high) for low, high in pairwise(edges))))
            self._refine(lead, found, probes * 3 // 4)
            turns = [b for (_, x), (b, y) in pairwise(sorted(found.items())) if y.ruined and not x.ruined]
            for turn in turns[-1:]:
                self._turn = turn
                found.update(islice(self._steps(lead, self._backward(lead.cues, 0, turn), END_TRIES), NEIGHBOURS))
                found.update(islice(self._steps(lead, self._forward(lead.cues, turn, size), END_TRIES), NEIGHBOURS))
        return found

    def _ending(self, lead: Lead, steps: int) -> Iterator[Found]:
        seen = set()
        records = self._backward(lead.cues, 0, len(self._data))
        for offset, reading in islice(self._steps(lead, records, END_TRIES), MOST_LAST):
            yield offset, reading
            seen.add(offset if reading.step is None else reading.step)
            if len(seen) >= steps:
                return

    def _refine(self, lead: Lead, found: dict[int, Reading], budget: int) -> None:
        waiting: list[tuple[float, int, int, Cost | None]] = []

        def consider(earlier: Found, later: Found, usual: Cost | None) -> None:
            if urgency := _urgency(earlier, later, usual):
                heappush(waiting, (-urgency, -earlier[0], later[0], usual))

        costs: list[Cost] = []
        for earlier, later in pairwise(sorted(found.items())):
            recent = costs[-3:]
            usual = (median(cost[0] for cost in recent), median(cost[1] for cost in recent)) if recent else None
            consider(earlier, later, usual)
            costs += filter(None, [_cost(earlier, later)])
        while waiting and budget:
            _, negated, high, usual = heappop(waiting)
            low = -negated
            after = self._record_at(low)[1] + 1
            middle = max(self._record_at((low + high) // 2)[0], after)
            if between := self._first(lead, middle, high) or self._first(lead, after, middle, END_TRIES):
                found[between[0]] = between[1]
                budget -= 1
                consider((low, found[low]), between, usual)
                # It is the beginning of a dearer spell that is sought.
                begun = _excess((low, found[low]), between, usual) > 1
                consider(between, (high, found[high]), None if begun else usual)

    def _first(self, lead: Lead, low: int, high: int, tries: int = PROBE_TRIES) -> Found | None:
        return next(self._steps(lead, self._forward(lead.cues, low, high), tries), None)

    def _steps(self, lead: Lead, records: Iterator[tuple[int, int]], tries: int) -> Iterator[Found]:
        for start, stop in records:
            if reading := self._reading(lead, start, stop):
                yield start, reading
                continue
            self._misses += 1
            if not (tries := tries - 1) or (self._misses > MOST_MISSES and tries < PROBE_TRIES):
                return

    def _reading(self, lead: Lead, start: int, stop: int) -> Reading | None:
        record = self._data[start:stop]
        wording = lead.cues, record.translate(None, UNTELLING)
        if wording in self._refused:
            return None
        if start not in self._read and lead.fits(record):
            reading = self._read[start] = self._gauge.reading(record)
            if not reading:
                self._refused.add(wording)
            if reading and reading.step is None and reading.loss is not None:
                self._count_by_bar(reading, start, stop)
            return reading
        return self._read[start] if start in self._read and lead.fits(record) else None

    def _count_by_bar(self, reading: Reading, start: int, stop: int) -> None:
        """Transformers prints no step with its loss, but prints it between two drawings of the progress bar."""
        low, rest = max(start - BAR_REACH, 0), self._data[stop : stop + BAR_REACH]
        if not (above := self._data[low:start].rstrip()) or not (bar := self._bar_at(low + len(above) - 1)):
            return
        # The drawing above may be a few steps old. That below is made at once.
        below = self._bar_at(stop + len(rest) - len(rest.lstrip())) if rest.strip() else None
        if below and below.counter == bar.counter and 0 <= (below.elapsed or 0) - (bar.elapsed or 0) <= 1:
            bar = below
        reading.step, reading.total, reading.counter = bar.step, bar.total, bar.counter
        reading.elapsed, reading.seconds = bar.elapsed, bar.seconds

    def _bar_at(self, offset: int) -> Reading | None:
        record = self._data[slice(*self._record_at(offset))]
        bar = self._gauge.reading(record) if any(lead.fits(record) for lead in self._gauge.bar_leads) else None
        return bar if bar and bar.elapsed is not None and bar.loss is None else None

    def _notices(self, lead: Lead, records: Iterator[tuple[int, int]]) -> Iterator[tuple[int, Notice]]:
        for start, stop in islice(records, NOTICE_TRIES):
            if notice := self._gauge.notice(self._data[start:stop], lead):
                yield start, notice

    def _forward(self, cues: Sequence[bytes], low: int, high: int) -> Iterator[tuple[int, int]]:
        """The lines that hold a cue between the two offsets."""
        places = dict.fromkeys(self._present.intersection(cues), -1)
        while places and low < high:
            for cue, place in places.items():
                if place < low:
                    places[cue] = at if (at := find(self._data, cue, low, high)) >= 0 else high
            if (nearest := min(places.values())) >= high:
                return
            start, low = self._record_at(nearest)
            yield start, low

    def _backward(self, cues: Sequence[bytes], low: int, high: int) -> Iterator[tuple[int, int]]:
        places = dict.fromkeys(self._present.intersection(cues), high)
        while places and low < high:
            for cue, place in places.items():
                if place >= high:
                    places[cue] = rfind(self._data, cue, low, high)
            if (nearest := max(places.values())) < 0:
                return
            high, stop = self._record_at(nearest)
            yield high, stop

    def _record_at(self, offset: int) -> tuple[int, int]:
        """A carriage return ends a record too: a progress bar puts thousands on one line."""
        data, low, high = self._data, max(offset - REACH, 0), min(offset + REACH, len(self._data))
        start = data.rfind(b"\n", low, offset) + 1 or low
        start = data.rfind(b"\r", start, offset) + 1 or start
        for ending in (b"\n", b"\r"):
            high = at if (at := data.find(ending, offset, high)) >= 0 else high
        return start, high

    def _numbered(self, found: Sequence[tuple[int, Heard]]) -> list[Heard]:
        for offset, said in found:
            place = bisect_right(self._numbers, (offset, inf))
            at, line = self._numbers[place - 1]
            said.line = line + (count(self._data, b"\n", at, offset) if offset > at else 0)
            self._numbers.insert(place, (offset, said.line))
        return [said for _, said in found]


def change_between(earlier: Reading, later: Reading) -> float:
    """The larger factor by which the loss rose or the step's time grew."""
    losses = [] if later.rewarded or later.is_side_loss else [(earlier.loss, later.loss)]
    pairs = (*losses, (earlier.seconds, later.seconds))
    return max((new / old for old, new in pairs if old and new and old > 0 and new > 0), default=1.0)


def _cost(earlier: Found, later: Found) -> Cost | None:
    (low, first), (high, second) = earlier, later
    if first.step is None or second.step is None or second.step <= first.step:
        return None
    steps = second.step - first.step
    return (high - low) / steps, second.time.after(first.time) / steps if first.time and second.time else 0.0


def _urgency(earlier: Found, later: Found, usual: Cost | None) -> float:
    """How much it matters to know what lies between two samples. Of equals, the later is read first."""
    first, second = earlier[1], later[1]
    if second.ruined and not first.ruined:
        return 5
    if first.counter == second.counter and (second.epoch or 0, second.step or 0) < (first.epoch or 0, first.step or 0):
        return 4
    if (second.skipped or second.bad_gradient) and not (first.skipped or first.bad_gradient):
        return 3
    if _bar_paused(first, second):
        return 2
    excess = max(change_between(first, second) / JUMP, _excess(earlier, later, usual))
    return 2 - 1 / excess if excess > 1 else 0


def _bar_paused(first: Reading, second: Reading) -> bool:
    """Its clock of whole seconds is too coarse to follow, but a long pause shows against its rate."""
    if first.elapsed is None or second.elapsed is None or not first.seconds or first.counter != second.counter:
        return False
    return second.elapsed - first.elapsed > PAUSE + JUMP * first.seconds * ((second.step or 0) - (first.step or 0))


def _excess(earlier: Found, later: Found, usual: Cost | None) -> float:
    """Above 1 if steps took clearly more bytes or seconds than they did before."""
    if not usual or not (cost := _cost(earlier, later)):
        return 0
    return max(
        (spent / norm / limit for spent, norm, limit in zip(cost, usual, DEARER, strict=True) if norm > 0), default=0
    )
