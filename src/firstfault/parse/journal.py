"""One log's events and signs of life, cut into segments wherever a new launch seems to begin.

The cuts are eager; reasoning joins again those that turn out to be one launch.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Hashable
from itertools import islice

from msgspec.structs import replace

from firstfault.knowledge.schema import Marker, Rule
from firstfault.model.digest import (
    MOST_DIGITS,
    NOBODY,
    TOLD_BY_RULES,
    Digest,
    Event,
    Life,
    Seam,
    Segment,
    Sign,
    Speaker,
)
from firstfault.model.time import Stamp
from firstfault.parse.events import EventStore
from firstfault.parse.lines import Line
from firstfault.parse.stamps import read_stamp
from firstfault.scan.repeats import WENT_ON

RECOVERED = 100  # lines of progress after which an error needs no more watching
WATCHED = 2000  # lines after an error, beyond which their number no longer matters
OPENING_LINES, OPENING_REACH = 4, 40
RELAUNCH_TEXTS = 6
MOST_IDLE_CUTS = 5
MOST_OPENINGS = 9
LABELLED_ONE_IN = 4
LONG_PAUSE = 3600
MOST_SEGMENTS = 1000
MOST_SIGNS = 200_000
LONGEST_SIGN = 300

_STEADY_TEXT = re.compile(r"[ !#-%'-/:;=?-\[\]-~]{8,}")  # no digit, and nothing that JSON would escape


def voice_of(speaker: Speaker) -> Hashable:
    """The same for all lines of one process, though some say more about it than others."""
    if speaker.rank is not None:
        return speaker.rank
    if speaker.pid is not None:
        return speaker.node, speaker.task, speaker.host, speaker.pid
    return speaker.node, speaker.task, speaker.local_rank, speaker.name


def _post(speaker: Speaker) -> Hashable:
    """What stays the same when a process is started again."""
    return speaker.rank, speaker.local_rank, speaker.task, speaker.name


def _sign_of(line: Line, marker: Marker, values: dict[str, str], life: Life, time: Stamp | None) -> Sign:
    speaker = Speaker.from_values(values, fields=TOLD_BY_RULES).over(line.speaker)
    if "thread" in line.values:
        values = values | {"thread": line.values["thread"]}
    return Sign(
        marker.id, line.number, line.text[:LONGEST_SIGN] if marker.kind != "roster" else "", speaker, life, values, time
    )


def _longest_run(message: str) -> str:
    text: str = max(_STEADY_TEXT.findall(message[:400]), key=len, default="")
    return text[:80]


def _steady_text(message: str) -> str:
    """Enough to know the line by."""
    text = _longest_run(message)
    return text if len(text) >= 20 and len(set(text)) > 8 else ""


class Journal:
    def __init__(self, digest: Digest, first_line: int) -> None:
        self.digest = digest
        self.openings: dict[str, Hashable] = {}  # how launches in this log begin, and who says so
        self.lines = self.logged = self.progress = 0
        self.voice: Hashable = None  # of the last ordinary line
        self.cuts = 0
        self.world = 0  # as the log last told it
        self.relaunches: deque[str] = deque(maxlen=RELAUNCH_TEXTS)  # from the lines that began and ended the last few
        self._idle_cuts = 0  # in a row, at a line like the log's first, with no death before it
        self._heard = self._labelled = 0
        self._clock: str | None = None
        self._arrived: str | None = None
        self._open(first_line, "top")

    def _open(self, line: int, seam: Seam) -> None:
        self.segment = Segment(line=line, seam=seam, life_at_start=self.life)
        self._store = EventStore()
        self._signs: dict[Hashable, Sign] = {}
        self._speakers: dict[Speaker, None] = {}
        self._own: dict[Hashable, list[int]] = {}
        self._died: dict[Hashable, tuple[int, str | None]] = {}
        self._bannered: set[Hashable] = set()
        self._openings_wanted = OPENING_LINES if seam in ("top", "banner") else 0
        self._trouble_at: int | None = None
        self._trouble_line = -WATCHED
        self._death_at: int | None = None
        self._over = False  # the job completed, or was asked to stop
        self._verdict: Event | None = None
        self._settled = False
        self._replaying = False
        self._progress_clock: str | None = None

    @property
    def life(self) -> Life:
        return Life(self.lines, self.logged, self.progress)

    @property
    def troubled(self) -> bool:
        """Something went wrong, and the job has not clearly gone on since."""
        return self._trouble_at is not None and self.progress - self._trouble_at < RECOVERED

    @property
    def may_reopen(self) -> bool:
        return self._over or self.troubled

    @property
    def is_dying(self) -> bool:
        """A process has died, and the job has not clearly gone on since."""
        return self._death_at is not None and self.progress - self._death_at < RECOVERED

    @property
    def went_on(self) -> bool:
        """The last error ended no process, and work has been done since."""
        return self.progress - (self._trouble_at or 0) >= WENT_ON and not self.is_dying

    def is_watching(self, number: int) -> bool:
        return number - self._trouble_line < WATCHED and self.troubled and not self.went_on

    def learns_opening(self, number: int) -> bool:
        return self._openings_wanted > 0 and number - self.segment.line < OPENING_REACH

    def starts_from(self, line: int) -> list[int]:
        """The first lines of the launches that began there or later."""
        return [segment.line for segment in (*self.digest.segments[-100:], self.segment) if segment.line >= line]

    @property
    def judged(self) -> bool:
        """A launcher has reported the end, though other nodes may still flush their output."""
        return self._verdict is not None

    @property
    def now(self) -> Stamp | None:
        return (self._clock and read_stamp(self._clock)) or self.arrived

    @property
    def arrived(self) -> Stamp | None:
        return read_stamp(self._arrived) if self._arrived else None

    def hear(self, line: Line) -> None:
        """Every line that is read passes here first."""
        self._speakers[line.speaker] = None
        self._heard += 1
        self._labelled += line.pipe.node is not None or line.pipe.task is not None
        if line.values:
            if arrived := line.values.get("arrived"):
                self._arrived = arrived
                self.segment.opened = self.segment.opened or read_stamp(arrived)
            if clock := line.values.get("time"):
                self._clock = clock
                self.segment.started = self.segment.started or read_stamp(clock)

    def tell_time(self, line: Line) -> Stamp | None:
        """The time at this line, without taking anything else from it."""
        self._arrived = line.values.get("arrived", self._arrived)
        self._clock = line.values.get("time", self._clock)
        return self.now

    def ordinary(self, line: Line, *, progress: bool = False, noise: bool = False) -> None:
        if self._replaying:
            return
        if progress and self._verdict and not self._predates(line, self._verdict):
            self._cut(line, "resumed")
        elif progress and self._verdict:
            return  # buffered output, flushed after the end
        elif not progress and self.may_reopen and self._starts_afresh(line):
            self._reopen(line)
        if self._openings_wanted and not progress and self.learns_opening(line.number):
            self._learn_opening(line)
        self.voice = voice_of(line.speaker)
        own = self._own.setdefault(self.voice, [0, 0, 0])
        own[0] += 1
        self.lines += 1
        if line.logged and not noise:
            own[1] += 1
            self.logged += 1
        if progress:
            own[2] += 1
            self.progress += 1
            self._openings_wanted = 0
            self._progress_clock = self._clock if "time" in line.values else self._progress_clock

    def unread(self, voice: Hashable, life: Life) -> None:
        """Adds an estimate for lines that were passed over."""
        if own := self._own.get(voice):
            own[:] = own[0] + life.lines, own[1] + life.logged, own[2] + life.progress
        self.lines += life.lines
        self.logged += life.logged
        self.progress += life.progress

    def own_life(self, speaker: Speaker) -> Life:
        return Life(*self._own.get(voice_of(speaker), ()))

    def dies_again(self, line: Line, began: int, script: str | None) -> bool:
        """A process dies once, so a second fatal traceback from it belongs to a later launch."""
        if self._replaying or not (death := self._died.get(voice_of(line.speaker))):
            return False
        known = line.speaker.rank is not None or (line.speaker == NOBODY and self.digest.owner != NOBODY)
        again = self._verdict is not None or (known and (self.lines > death[0] or (script and script == death[1])))
        if again:
            self._cut(line, "restart")
            self.segment.line = began
        return bool(again)

    def event(self, event: Event, rule: Rule | None) -> bool:
        role = rule.role if rule else "cause"
        if event.form in ("uncaught", "fatal"):
            self._death_at = self.progress
        # A launcher that is interrupted says so first, and its workers then end one by one.
        passed_on = self._verdict and rule and (rule.category, rule.scope) == ("stopped", "process")
        if event.form == "uncaught" and not passed_on:
            self._died[voice_of(event.speaker)] = (self.lines, event.script)
        if rule and rule.fatal == "certain" and role != "aftermath" and (rule.scope == "job" or event.is_verdict):
            self._verdict = event
        if event.form in ("uncaught", "fatal", "caught", "error") or (rule and rule.fatal != "hint"):
            self._trouble_at, self._trouble_line = self.progress, event.line
        self._speakers[event.speaker] = None
        return self._store.add(event, is_cause=rule is not None and role == "cause")

    def sign(self, line: Line, marker: Marker, values: dict[str, str]) -> None:
        speaker = Speaker.from_values(values, fields=TOLD_BY_RULES).over(line.speaker)
        if marker.kind == "launch" and self._is_new_launch(line, marker):
            self._cut(line, "banner")
        elif marker.kind == "start" and not self._replaying and self._is_new_process(line, marker, speaker):
            self._cut(line, "restart")
        if marker.kind == "launch":
            if self.segment.seam != "top" and not self._bannered:
                self.segment.seam = "banner"  # the cut was made a few lines early, on weaker evidence
            self._bannered.add((line.pipe.node, line.pipe.task))
        if marker.kind == "roster" and (world := values.get("world", "")[:MOST_DIGITS]).isdecimal():
            self.world = int(world)
        self._replaying |= marker.kind == "replay"
        self._settled |= marker.kind in ("completed", "ready")
        self._over |= marker.kind in ("completed", "shutdown")
        if len(self._signs) < MOST_SIGNS:
            key = (marker.id, speaker, *(values.values() if marker.kind in ("roster", "fact", "version") else ()))
            key += (line.number,) if marker.kind == "recovery" else ()
            if marker.kind == "shutdown" and key in self._signs:
                return  # what follows the first request is its effect
            self._signs[key] = _sign_of(line, marker, values, self.life, self.now)

    def so_far(self, last_words: Event | None) -> Digest:
        """A copy, which later lines leave as it is."""
        digest, segment = self.digest, self._closed(self.now, last_words)
        # Whatever its name suggests, several ranks may have written here.
        shared = len(segment.speakers) > 1 and len({speaker.rank for speaker in segment.speakers} - {None}) > 1
        return replace(
            digest,
            owner=NOBODY if shared else digest.owner,
            segments=[*digest.segments, segment],
            abridged=digest.abridged or self._store.capped,
            sides=set(digest.sides),
        )

    def reopens(self, line: Line) -> bool:
        """Another rank may only be slower to print the same line."""
        # After a clean end only the very first line counts, since a job that works in rounds repeats the others.
        openings = islice(self.openings.items(), None if self.troubled else 1)
        return any(text in line.message and _post(line.speaker) == post for text, post in openings)

    def _is_new_launch(self, line: Line, marker: Marker) -> bool:
        if self._bannered and (line.pipe.node, line.pipe.task) not in self._bannered and not self._verdict:
            return False  # another node of this launch
        worked = self.progress > self.segment.life_at_start.progress
        earlier = self._signs.get((marker.id, line.speaker))
        return worked or self._settled or self._trouble_at is not None or self._long_after(earlier)

    def _is_new_process(self, line: Line, marker: Marker, speaker: Speaker) -> bool:
        if self.troubled:
            return True
        earlier = self._signs.get((marker.id, speaker)) if self.digest.owner != NOBODY else None
        return earlier is not None and earlier.values.get("thread") != line.values.get("thread")

    def _long_after(self, sign: Sign | None) -> bool:
        now = self.now
        return bool(sign and sign.time and now and now.after(sign.time) > LONG_PAUSE)

    def _starts_afresh(self, line: Line) -> bool:
        if self.reopens(line):
            return True
        then = self._verdict and self._verdict.time
        now = self.now
        return bool(then and now and now.utc == then.utc and now.after(then) > LONG_PAUSE)

    def _predates(self, line: Line, event: Event) -> bool:
        stamp = read_stamp(line.values["time"]) if "time" in line.values else None
        return bool(stamp and event.time and stamp.utc == event.time.utc and event.time.after(stamp) >= 0)

    def _learn_opening(self, line: Line) -> None:
        if opening := _steady_text(line.message):
            self._openings_wanted -= 1
            self.openings.setdefault(opening, _post(line.speaker))
            if len(self.openings) > MOST_OPENINGS:
                del self.openings[next(iter(self.openings))]

    def _reopen(self, line: Line) -> None:
        """A line that keeps coming after errors which end no process is routine, and the cuts at it were mistakes."""
        ended = self._over or self._verdict or self._death_at is not None
        idle_cuts = 0 if ended else self._idle_cuts + 1
        self._cut(line, "reopened")
        self._idle_cuts = idle_cuts
        self.cuts -= not ended
        if idle_cuts >= MOST_IDLE_CUTS:
            self.openings = {text: post for text, post in self.openings.items() if text not in line.message}
            self.segment.seam = "mistaken"
        if idle_cuts == MOST_IDLE_CUTS:
            for index in range(1 - idle_cuts, 0):
                self.digest.segments[index] = replace(self.digest.segments[index], seam="mistaken")

    def _cut(self, line: Line, seam: Seam) -> None:
        self.cuts, self._idle_cuts = self.cuts + 1, 0
        messages = [line.message, *(event.message for event in self._store.events()[-1:])]
        self.relaunches += [text for text in map(_longest_run, messages) if text and text not in self.relaunches]
        times = (*(event.time for event in self._store.events()), *(sign.time for sign in self._signs.values()))
        stamps = [time for time in times if time]
        ended = max(stamps, key=lambda stamp: (stamp.year or 0, stamp.seconds), default=None)
        self.digest.segments.append(self._closed(ended))
        self.digest.abridged |= self._store.capped
        del self.digest.segments[1:-MOST_SEGMENTS]
        self._open(line.number, seam)
        if "time" not in line.values:
            self._clock = None  # the last stamp was another launch's
        self.hear(line)

    def _closed(self, ended: Stamp | None, last_words: Event | None = None) -> Segment:
        events = [*self._store.events(), *([last_words] if last_words else [])]
        # A launcher's label is on most lines; on a few, `3: ` or `node1: ` is the job's own text.
        labelled = self._labelled * LABELLED_ONE_IN >= self._heard
        return replace(
            self.segment,
            events=[replace(event, own_life=self.own_life(event.speaker).since(event.own_life)) for event in events],
            signs=sorted(self._signs.values(), key=lambda sign: sign.line),
            speakers=[s for s in self._speakers if s != NOBODY and (labelled or (s.node, s.task) == (None, None))],
            life=self.life,
            ended=ended,
            last_progress=read_stamp(self._progress_clock) if self._progress_clock else None,
        )
