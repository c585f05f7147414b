"""Learns which lines of a launch are routine: a message that has come many times, from a process that has sent it."""

from __future__ import annotations

from enum import Enum
from typing import Protocol

from msgspec import Struct

from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.masks import MASKED
from firstfault.knowledge.patterns import SAME_DIGIT
from firstfault.scan.floods import Kind
from firstfault.scan.forms import Form, Pieces, Speaker
from firstfault.scan.routine import Routine, line_at
from firstfault.scan.stems import Stem, Tokens, abridged
from firstfault.scan.thresholds import Thresholds

LONGEST_LINE = 6000
OPENING, AROUND_HIT = 300, 100  # bytes that are compared of a longer one
MOST_MESSAGES = 5000
MOST_FORMS = 1000
WENT_ON = 3  # lines of progress, which show that the job outlived an error
FORM_EVERY = 7  # lines of a message; most have a form that is known already
MOST_SPEAKERS = 200_000
HITS_A_DEATH = 4  # a traceback's heading, its exception, and the source that raises it


class Heard(Enum):
    NEWS = "the first of its message"
    AGAIN = "not yet routine"
    FAMILIAR = "outlived before, or routine but the first from its process"
    ROUTINE = "routine"


class Authorship(Struct, frozen=True):
    """What the parser makes of a line that is becoming routine."""

    parts: tuple[int, ...]  # the values that say who printed it, or whom it is about
    is_named: bool
    tells_of_a_fall: bool  # then every process counts; or else a few hundred show as much as all
    begins_launch: bool


class Parser(Protocol):
    def authorship_of(self, parts: list[bytes]) -> Authorship: ...

    def start_of_remark(self, line: bytes) -> int | None: ...


class Job(Protocol):
    def is_dying(self) -> bool: ...

    def world_size(self) -> int: ...

    def work_done(self) -> int: ...


class Message(Struct):
    count: int = 0  # in which an occurrence that the job outlived weighs more
    work: int | None = None  # lines of progress, when it was last read
    values: list[bytes] = []  # of the line that was last read before it became routine
    stem: Stem | None = None  # if its words vary
    telling: tuple[int, ...] | None = None  # which values say whose it is; None until it is routine
    begins_launch: bool = False
    news: int = 0  # how much there had been when it was last read
    missed: int = 0  # routine lines that no compiled form knew
    masked: int = 0  # of those
    room: int = 0  # for more speakers
    is_outlived: bool = False
    is_named: bool = False  # by a rank or a task, of which all count that say it at once
    tells_of_a_fall: bool = False
    speakers: set[Speaker] = set()


class Repeats:
    def __init__(
        self,
        knowledge: Knowledge,
        parser: Parser,
        job: Job,
        thresholds: Thresholds,
    ) -> None:
        self.skipped = False
        self.superseded = False  # a later launch is in sight, so even the start of one may be routine
        self._masks, self._signposts = knowledge.masks, knowledge.catalogue.signpost_pattern
        self._parser, self._job = parser, job
        self._thresholds = thresholds
        self.forget()

    def forget(self) -> None:
        """A new launch's messages are all news."""
        self._messages: dict[bytes, Message] = {}
        self._variety: dict[bytes, int] = {}
        self._families: dict[bytes, Message] = {}
        self._forms: dict[Form, Message] = {}
        # Routine lines that no form knew, should the very same come again, or from anyone with other digits.
        self._lines: dict[int, Message] = {}
        self._shapes: dict[int, Message] = {}
        self._routine = Routine(self._signposts, self._thresholds)
        self._compiled_while: tuple[bool, int] | None = None  # if its forms hold a launch's first line
        self._speakers = self._news = self._while_dying = 0

    def hear(self, data: bytes, hit: int, *, strange: bool = False) -> tuple[Heard, int]:
        """Also gives the end of what it compared, which is a line or what a carriage return drew over one.

        A `strange` line has been tried against the compiled forms already.
        """
        routine = self.routine
        start, whole = line_at(data, hit)
        line, place, end = whole, hit - start, max(start + len(whole), hit)
        if whole and not strange and routine.knows(whole):
            return Heard.ROUTINE, end
        if not 0 < len(whole) <= LONGEST_LINE:
            reach = max(hit - AROUND_HIT, start)
            opening, around = whole[: min(OPENING, reach - start)], data[reach : hit + AROUND_HIT].partition(b"\n")[0]
            line, place, end = opening + around, len(opening) + hit - reach, max(reach + len(around), hit)
        if known := self._lines.get(hash(line)) or self._shapes.get(hash(line.translate(SAME_DIGIT))):
            known.missed += 1
        elif (heard := self._hear(line, place, is_whole=line is whole)) is not Heard.ROUTINE:
            return heard, end
        routine.count_miss(self._known_forms)
        return Heard.ROUTINE, end

    def kind_of(self, line: bytes) -> Kind | None:
        """None where it cannot be told who says it: it was drawn over, or its words vary too."""
        bare = line.rstrip(b"\r\n")
        *parts, last = self._masks.split(bare)
        message = self._messages.get(MASKED.join((*parts[::2], last)))
        if b"\r" in bare or (not message and self._routine.knows(bare)):
            return None
        speakers = {}
        if message and message.room and message.telling and (message.is_named or message.tells_of_a_fall):
            speakers = {place: {who[at] for who in message.speakers} for at, place in enumerate(message.telling)}
        return Kind.of([*parts, last + line[len(bare) :]], speakers)

    @property
    def routine(self) -> Routine:
        if self._compiled_while and self._compiled_while != (self.superseded, self._news):
            self._routine.drop_forms()
            self._compiled_while = None
        return self._routine

    def _is_idle_banner(self, message: Message) -> bool:
        """One that has begun no launch so often is an ordinary line, unless something new has happened since."""
        return self.superseded or (message.count > self._thresholds.nameless and message.news == self._news)

    def _hear(self, line: bytes, hit: int, *, is_whole: bool) -> Heard:
        parts = self._masks.split(abridged(line, hit))
        key = MASKED.join(parts[::2])
        message = self._messages.get(key) or self._family_of(line, parts, hit)
        if message is None:
            if len(self._messages) >= MOST_MESSAGES:
                self._messages = {key: known for key, known in self._messages.items() if known.telling is not None}
                self._messages = self._messages if len(self._messages) < MOST_MESSAGES // 2 else {}
            message = self._messages[key] = Message()
        if message.telling is None and self._is_early(message):
            message.count, message.values = message.count + self._weigh(message), parts[1::2]
            self._news += message.count == 1
            if message.is_outlived and self._news > self._thresholds.noisy:
                message.count = self._thresholds.enough
            return Heard.NEWS if message.count == 1 else Heard.FAMILIAR if message.is_outlived else Heard.AGAIN
        telling = self._becomes_routine(message, parts) if message.telling is None else message.telling
        if message.begins_launch:
            message.count += 1
            if not self._is_idle_banner(message):
                message.news = self._news
                return Heard.AGAIN
        elif message.room and self._is_newcomer(message, tuple(parts[index] for index in telling)):
            return Heard.FAMILIAR
        self.skipped = True
        if not message.begins_launch and len(self._lines) + len(self._shapes) < MOST_SPEAKERS:
            known, same = (self._lines, line) if message.room else (self._shapes, line.translate(SAME_DIGIT))
            known[hash(same)] = message
        has_form = is_whole or (message.stem is not None and message.stem.quoting)
        if has_form and len(self._forms) < MOST_FORMS and not message.masked % FORM_EVERY:
            self._forms[Tokens(parts).form(hit, message.stem, self._masks, telling)] = message
        message.masked, message.missed = message.masked + 1, message.missed + 1
        return Heard.ROUTINE

    def _weigh(self, message: Message) -> int:
        """For an occurrence that will be read."""
        before, message.work = message.work, self._job.work_done()
        message.is_outlived = before is not None and message.work - before >= WENT_ON and not self._job.is_dying()
        return self._thresholds.outlived if message.is_outlived else 1

    def _is_newcomer(self, message: Message, speaker: Speaker) -> bool:
        if speaker in message.speakers:
            return False
        if self._speakers >= MOST_SPEAKERS:
            message.room = 0
            return False
        message.speakers.add(speaker)
        self._speakers, weight = self._speakers + 1, self._weigh(message)
        if not message.tells_of_a_fall and (message.is_outlived or not message.is_named):
            message.room = max(message.room - weight, 0)
        return True

    def _is_early(self, message: Message) -> bool:
        if message.count + 1 < self._thresholds.enough:
            return True
        # Where processes without a name die together, their number tells who they are.
        most = max(self._thresholds.dying, min(HITS_A_DEATH * self._job.world_size(), MOST_SPEAKERS))
        self._while_dying += (dying := self._while_dying < most and self._job.is_dying())
        return dying

    def _family_of(self, line: bytes, parts: list[bytes], hit: int) -> Message | None:
        """Masks do not know a word or a sentence for a value, but many messages with one stem give it away."""
        stems = list(Tokens(parts).stems(hit, self._parser.start_of_remark(line)))
        for stem in stems:
            if family := self._families.get(stem.key):
                return family
        if len(self._variety) >= 4 * MOST_MESSAGES:
            self._variety = {key: count for key, count in self._variety.items() if count > 2}
            self._variety = self._variety if len(self._variety) < MOST_MESSAGES else {}
        for stem in stems:
            variety = self._variety[stem.key] = self._variety.get(stem.key, 0) + 1
            enough = self._thresholds.bare_variety if stem.bare else self._thresholds.variety
            if variety >= enough and len(self._families) < MOST_MESSAGES:
                return self._families.setdefault(stem.key, Message(self._thresholds.enough, stem=stem))
        return None

    def _becomes_routine(self, message: Message, parts: list[bytes]) -> tuple[int, ...]:
        authorship = self._parser.authorship_of(parts)
        telling, message.begins_launch = authorship.parts, authorship.begins_launch
        if message.stem:
            telling = tuple(filter(Tokens(parts).parts_within(message.stem).__contains__, telling))
        if telling and not message.stem and len(message.values) == len(parts) // 2:
            message.speakers.add(tuple(message.values[index // 2] for index in telling))
        if telling:
            message.room = self._thresholds.nameless
            message.is_named, message.tells_of_a_fall = authorship.is_named, authorship.tells_of_a_fall
        message.telling = telling
        return telling

    def _known_forms(self, crowded: bool) -> list[Pieces]:
        """Those first that were missed most often."""
        self._compiled_while, known = None, []
        for form, message in sorted(self._forms.items(), key=lambda pair: -pair[1].missed):
            if message.begins_launch:
                if self._is_idle_banner(message):
                    self._compiled_while = self.superseded, self._news
                    known.append(form.pieces)
            elif crowded and not message.tells_of_a_fall:
                message.room = 0  # among so many errors that keep coming, neither who had one nor its end tells much
                known.append(form.cut_short())
            else:
                known.append(form.said_by(message.speakers) if message.room else form.pieces)
        return known
