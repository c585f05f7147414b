"""Writes a line into the journal as an event or a sign, and says how far to read on after it."""

from __future__ import annotations

from sys import intern

from firstfault.knowledge.base import Knowledge, Match
from firstfault.knowledge.schema import Marker, Rule
from firstfault.model.digest import TOLD_BY_RULES, Event, Form, Speaker, wording_of
from firstfault.parse.grammar import Grammar
from firstfault.parse.journal import Journal
from firstfault.parse.lines import Line
from firstfault.parse.pipes import LONGEST_MESSAGE, Pipe, Record
from firstfault.parse.quotes import Context, around
from firstfault.parse.stamps import read_stamp

READ_ON = 25  # lines after an event
SUBJECT_REACH = 4
LONGEST_TEXT, LONGEST_CAPTURE = 400, 200
LAST_WORDS = 10  # lines before a failure


class Clerk:
    def __init__(self, journal: Journal, knowledge: Knowledge, grammar: Grammar) -> None:
        self.journal = journal
        self.knowledge = knowledge
        self.context = Context()
        self.read_until = 0
        self.bare_line: Line | None = None  # the latest that had no header and showed no progress
        self._grammar = grammar
        self._wrapper: Event | None = None

    def read_on(self, until: int) -> None:
        if until > self.read_until:
            self.read_until = until

    def note_markers(self, line: Line, pipe: Pipe, matches: list[Match]) -> None:
        for marker, values, *_ in matches:
            if isinstance(marker, Marker) and marker.kind == "subject":
                fresh = line.number - pipe.subject_line > 1
                pipe.subject, pipe.subject_line = values if fresh else pipe.subject | values, line.number
                self.read_on(line.number + SUBJECT_REACH)
            elif isinstance(marker, Marker):
                self.journal.sign(line, marker, values)

    def author_of(self, line: Line) -> Speaker:
        """A prefix is put on a message's first line only, so the line under a wrapper is that process's too."""
        wrapper = self._wrapper
        if wrapper and wrapper.line == line.number - 1 and line.pipe.rank is None and line.speaker.rank is None:
            return line.speaker.over(Speaker(rank=wrapper.speaker.rank))
        return line.speaker

    def event(self, line: Line, matches: list[Match], form: Form, speaker: Speaker, record: Record | None) -> Event:
        rules = [(match.entry, match) for match in matches if isinstance(match.entry, Rule)]
        values = _captures_of(matches)
        if record and form in ("plain", "error"):
            form = record.events[0].form
        if form not in ("uncaught", "ignored") and any(rule.fatal == "certain" for rule, _ in rules):
            form = "fatal"
        journal = self.journal
        if values:
            speaker = speaker.over(Speaker.from_values(values, fields=TOLD_BY_RULES))
        text = around(line.text, rules[0][1].from_end if rules else len(line.text))
        return Event(
            line=line.number,
            text=text,
            wording=wording_of(line.message[:LONGEST_TEXT].strip(), text),
            template=self.knowledge.masks.template(line.message),
            speaker=speaker,
            form=form,
            record=record.events[0].record if record else line.number,
            life=journal.life,
            own_life=journal.own_life(speaker),
            rule=rules[0][0].id if rules else None,
            values=values,
            time=("time" in values and read_stamp(values["time"])) or journal.now,
            stamped="time" in values or "time" in line.values,
            arrived=journal.arrived,
        )

    def keep(self, event: Event, line: Line, pipe: Pipe, record: Record | None) -> None:
        rule = self.rule_of(event)
        if "exit_code" in event.values and line.number - pipe.subject_line == 1:
            event.values = pipe.subject = pipe.subject | event.values
            pipe.subject_line = line.number
        wraps = rule and rule.role == "wrapper" and line.logged and line.pipe.rank is not None
        self._wrapper = event if wraps else None
        if rule and rule.role != "cause" and event.form in ("uncaught", "fatal"):
            if words := self.last_words(pipe.traceback.began if event.exception else line.number):
                self.journal.event(words, self.rule_of(words))
            self.bare_line = None
        if record:
            record.last_line = line.number
            if len(record.events) < LONGEST_MESSAGE:
                record.events.append(event)
        else:
            pipe.record = Record([event], line.number, stamp=line.values.get("time"))
        self.read_on(line.number + READ_ON)
        if self.journal.event(event, rule) or (rule and rule.role == "cause"):
            self.context.surround(event)

    def last_words(self, failure_line: int) -> Event | None:
        """`sys.exit("why")` prints a bare line, which only its place before the failure marks out."""
        words = self.bare_line
        if words and 0 < failure_line - words.number <= LAST_WORDS and self._grammar.complaints.fits(words.message):
            return self.event(words, self.knowledge.match(words.message, line=words.text), "plain", words.speaker, None)
        return None

    def rule_of(self, event: Event) -> Rule | None:
        return self.knowledge.rules[event.rule] if event.rule else None


def _captures_of(matches: list[Match]) -> dict[str, str]:
    """Those of all the rules that know a line; the deciding one has the last word."""
    found = (match.values for match in reversed(matches) if isinstance(match.entry, Rule))
    return {name: intern(value[:LONGEST_CAPTURE]) for values in found for name, value in values.items()}


def deciding_rule(matches: list[Match]) -> Rule | None:
    return matches[0].entry if matches and isinstance(matches[0].entry, Rule) else None
