"""Turns the line that ends a traceback into an event: whose it is, and which record it joins."""

from __future__ import annotations

from firstfault.knowledge.base import Knowledge, Match
from firstfault.knowledge.schema import Marker, Rule
from firstfault.model.digest import Speaker
from firstfault.parse.clerk import SUBJECT_REACH, Clerk, deciding_rule
from firstfault.parse.lines import Line
from firstfault.parse.pipes import Pipe, Record
from firstfault.parse.tracebacks import HEADING, Raised


def is_announced(line: Line) -> bool:
    """Whether a traceback's heading has a message before it."""
    return HEADING in line.message and not line.message.lstrip(" +").startswith(HEADING)


def begin_traceback(line: Line, pipe: Pipe, previous: Line | None) -> None:
    """A traceback may be part of another's message, and may be introduced by a line that says whose it is."""
    record = pipe.record
    close = record is not None and line.number - record.last_line <= SUBJECT_REACH
    quoted = HEADING not in line.message or (is_announced(line) and not line.logged)
    # A launcher's summary of a worker names its traceback; a bare one below it is someone else's.
    in_summary = "exit_code" not in pipe.subject or is_announced(line)
    pipe.introduced = bool(pipe.subject) and line.number - pipe.subject_line <= SUBJECT_REACH and in_summary
    pipe.nested = pipe.introduced or bool(record and close and record.events[-1].exception and quoted)
    pipe.author = line.speaker
    if pipe.introduced:
        pipe.author = Speaker.from_values(pipe.subject, "subject_").over(Speaker(node=line.pipe.node))
    elif previous and previous.logged and not line.logged and previous.pipe == line.pipe and close:
        pipe.author = previous.speaker


def record_exception(line: Line, pipe: Pipe, raised: Raised, clerk: Clerk) -> None:
    line.message = line.message.lstrip(" |")  # the margin of an exception group
    matches = matches_of(clerk.knowledge, raised.exception, raised.frames, line.message, line.text)
    clerk.note_markers(line, pipe, matches)
    form, speaker, rule = raised.form, line.speaker, deciding_rule(matches)
    if pipe.nested or form != "uncaught":
        speaker = pipe.author.over(speaker)
    if not raised.frames and any(isinstance(m.entry, Rule) and m.entry.fatal == "certain" for m in matches):
        pipe.nested = False  # a crash banner, whatever came just before it
    if pipe.nested and pipe.record and pipe.record.events[-1].exception:
        form = pipe.record.events[-1].form
    elif pipe.record and (pipe.record.events[0].line, pipe.record.events[0].form) == (raised.began, "fatal"):
        form = "uncaught"  # the line that announced it is printed only on the way down
    record = _record_joined(pipe, raised, speaker)
    own_death = form == "uncaught" and not pipe.nested and not (rule and rule.scope == "job")
    died_already = record and record.events[-1].form == "uncaught"
    if own_death and not died_already and clerk.journal.dies_again(line, raised.began, raised.script) and record:
        for earlier in record.events:
            clerk.journal.event(earlier, clerk.rule_of(earlier))
    event = clerk.event(line, matches, form, speaker, record)
    event.exception, event.link, event.script = raised.exception, raised.link, raised.script
    event.frame, event.stack = raised.frame, raised.stack
    if record and pipe.nested and not raised.link and len(record.events) == 1:
        event.link = "instead"  # the outer exception only carries this one
    clerk.keep(event, line, pipe, record)
    if record and form == "uncaught":
        for earlier in record.events:
            earlier.form = "uncaught"


def finishes_exception(line: Line, pipe: Pipe, record: Record, clerk: Clerk) -> bool:
    """Unbuffered ranks write an exception's type and its message separately."""
    bare = record.events[-1]
    if not bare.exception:
        return False
    # A launcher that tags each write puts its tag between the pieces of one line.
    tagged = line.number == bare.line and line.pipe.rank is not None
    if bare.message == bare.exception and line.message.startswith(": "):
        start = bare.exception
    elif tagged and bare.message == f"{bare.exception}:":
        start = f"{bare.exception}: "
    else:
        return False
    line.text = bare.text + line.message if tagged else line.text
    line.message = start + line.message
    whole = Raised(bare.exception, bare.form, "instead", "", bare.frame, bare.script, 0, bare.stack)
    record_exception(line, pipe, whole, clerk)
    return True


def matches_of(knowledge: Knowledge, exception: str, frames: str, message: str, text: str) -> list[Match]:
    matches = knowledge.match(message, frames, text)
    if "." in exception and not deciding_rule(matches):
        # A library's own subclass is known by its last name.
        bare = message.replace(exception, exception.rpartition(".")[2], 1).lstrip()
        matches += knowledge.match(bare, frames)
        matches.sort(key=lambda match: isinstance(match.entry, Marker))
    return matches


def _record_joined(pipe: Pipe, raised: Raised, speaker: Speaker) -> Record | None:
    record = pipe.record
    if not record or not (raised.link or (pipe.nested and not pipe.introduced)):
        return None
    earlier = record.events[-1].speaker
    return record if earlier.over(speaker) == speaker.over(earlier) else None
