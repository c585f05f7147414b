"""One stream may hold several logs, pasted under their names; each gets a digest of its own."""

from __future__ import annotations

from msgspec import Struct

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import Digest
from firstfault.model.time import Stamp
from firstfault.parse.facts import FactGatherer
from firstfault.parse.grammar import Grammar
from firstfault.parse.journal import Journal
from firstfault.parse.lines import Line, Peeler
from firstfault.parse.records import Recorder
from firstfault.parse.series import SeriesSampler

MOST_SECTIONS = 100_000
QUOTED = "> "  # as in a mail or a post
RULED = QUOTED + "`~-="
MOST_DETAILED = 32  # logs of one paste whose facts and steps are kept

Window = tuple[Stamp | None, Stamp | None]


class Details(Struct, frozen=True):
    first_line: int
    journal: Journal
    series: SeriesSampler
    facts: FactGatherer


class Paste:
    def __init__(
        self, file: str, knowledge: Knowledge, grammar: Grammar, window: Window, encoding: str, *, detailed: bool
    ) -> None:
        self._file = file
        self._knowledge = knowledge
        self._grammar = grammar
        self._window = window if any(window) else None
        self._encoding = encoding
        self._peeler = Peeler(grammar)
        self._recorders: list[Recorder] = []
        self._details: list[Details] | None = [] if detailed else None
        self._set_apart = True
        self._hit = False
        self._begin(file, 1)

    def wants(self, number: int) -> bool:
        """Whether this line should be read although it holds no hit."""
        return number <= self.recorder.clerk.read_until or self.journal.learns_opening(number) or self._peeler.mid_line

    def is_dying(self) -> bool:
        return self.journal.is_dying

    def world_size(self) -> int:
        return self.journal.world

    def work_done(self) -> int:
        return self.journal.progress

    def is_mid_record(self, number: int) -> bool:
        return number <= self.recorder.traceback_until or self._peeler.mid_line

    def take(self, number: int, raw: str, *, hit: bool) -> None:
        self._hit |= hit or self._peeler.mid_line  # a literal that a container cut in two escapes the scan
        if lines := self._peeler.peel(number, raw.rstrip("\n")):
            self._take_lines(lines, self._hit)
            self._hit = False

    def skim(self, number: int, raw: str, *, hit: bool) -> None:
        """For a line whose neighbours were not read. How much work it shows matters only after an error or an end."""
        for line in self._peeler.peel(number, raw.rstrip("\n"), in_brief=not self.journal.may_reopen):
            if self._window is None or self._in_window(line, *self._window):
                self.recorder.skim(line, hit=hit)
            self._set_apart = not line.text.strip(RULED)

    def gather(self, data: bytes, start: int, stop: int, line: int) -> None:
        """Hands each log its share of the lines that have just been walked, of which the first is `line`."""
        if not self._details:
            return
        rest, begun = memoryview(data)[start:stop], [log.first_line for log in self._details if log.first_line > line]
        for index, following in enumerate([*begun, None], len(self._details) - len(begun) - 1):
            others = b"".join(bytes(rest).split(b"\n", following - line)[following - line :]) if following else b""
            if index < MOST_DETAILED and (own := rest[: len(rest) - len(others)]):
                log = self._details[index]
                log.series.feed(own, line)
                log.facts.feed(own, line, log.journal.starts_from(line))
            rest, line = memoryview(others), following or line

    def end(self) -> None:
        self._take_lines(self._peeler.flush(), hit=True)

    def digests(self) -> list[Digest]:
        digests = [recorder.digest() for recorder in self._recorders]
        for digest, log in zip(digests, self._details or (), strict=False):
            digest.series, digest.facts = log.series.series(), log.facts.facts()
        return digests

    def _take_lines(self, lines: list[Line], hit: bool) -> None:
        for line in lines:
            if hit and not line.logged and line.pipe.rank is None and (name := self._heading(line)):
                self._begin(name, line.number + 1)
            elif self._window is None or self._in_window(line, *self._window):
                self.recorder.take(line, hit=hit)
            self._set_apart = not line.text.strip(RULED)

    def _heading(self, line: Line) -> str | None:
        text = line.text.lstrip(QUOTED) if line.text.startswith(">") else line.text
        fit = self._grammar.sections.fit(text)
        if not fit or len(self._recorders) >= MOST_SECTIONS:
            return None
        # A bare name is a heading only where it stands apart; otherwise it is the job's own output.
        return fit.values(text)["name"] if self._set_apart or "set_apart" not in fit.spans else None

    def _in_window(self, line: Line, since: Stamp | None, until: Stamp | None) -> bool:
        if not (now := self.journal.tell_time(line)):
            return True
        early, late = since and now.after(since) < 0, until and now.after(until) > 0
        self.journal.digest.sides.add("before" if early else "after" if late else "within")
        return not (early or late)

    def _begin(self, name: str, first_line: int) -> None:
        owner, attempt = self._grammar.owner_of(name)
        self.journal = Journal(Digest(self._file, name, owner, [], attempt), first_line)
        self.recorder = Recorder(self.journal, self._knowledge, self._grammar)
        self._recorders.append(self.recorder)
        if self._details is not None and len(self._details) <= MOST_DETAILED:  # one more marks where the last ends
            tools = self._knowledge, self._grammar, self._encoding
            self._details.append(Details(first_line, self.journal, SeriesSampler(*tools), FactGatherer(*tools)))
