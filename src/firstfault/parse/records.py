"""Decides what each line is: part of a traceback or a record, an event, a sign, or ordinary output."""

from __future__ import annotations

from msgspec.structs import replace

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import NOBODY, Digest, Event, Form, Speaker
from firstfault.parse.clerk import LONGEST_TEXT, Clerk, deciding_rule
from firstfault.parse.exceptions import begin_traceback, finishes_exception, is_announced, record_exception
from firstfault.parse.grammar import Grammar
from firstfault.parse.journal import Journal
from firstfault.parse.lines import Line
from firstfault.parse.pipes import LONGEST_MESSAGE, Pipe, Record
from firstfault.parse.quotes import CONTEXT
from firstfault.parse.stacks import StackDumps
from firstfault.parse.tracebacks import (
    HEADING,
    PATIENCE,
    Raised,
    Traceback,
    bounded,
    dumped_frame,
    exception_name,
    is_own,
)

READ_FRAMES = 8  # lines after a piece of a traceback
MOST_FURTHER_LINES = 12  # of a message, in which no rule finds anything
MOST_PIPES = 100_000


class Recorder:
    def __init__(self, journal: Journal, knowledge: Knowledge, grammar: Grammar) -> None:
        self.journal = journal
        self.clerk = Clerk(journal, knowledge, grammar)
        self.frame_prefix: str | None = None  # set while the last line was a traceback's heading
        self.traceback_until = 0  # the line up to which one is awaited
        self._knowledge = knowledge
        self._grammar = grammar
        self._pipes: dict[Speaker, Pipe] = {}
        self._context = self.clerk.context
        self._dumps = StackDumps(self.clerk)
        self._segment = journal.segment
        self._trouble_line = -1  # the last that was skimmed; a bare line under it is the rest of its message

    def take(self, line: Line, *, hit: bool) -> None:
        self.journal.hear(line)
        self.frame_prefix = None
        if self.journal.segment is not self._segment:
            self._begin_launch()
        if self._context.awaiting:
            self._context.extend(line)
        if "[--" in line.message:
            self._context.note_options(line)
        if (hit or self._dumps.open) and self._dumps.take(line):
            pass  # neither ordinary output nor an error
        elif line.message.strip():
            pipe = self._pipes.get(line.pipe) or (self._new_pipe(line) if hit else None)
            if pipe is None:
                self._ordinary(line, None)
            elif not self._in_traceback(line, pipe):
                self._single_line(line, pipe, hit)
            elif hit and line.message.lstrip().startswith("File"):
                self.clerk.note_markers(line, pipe, self._knowledge.match(line.message))
        elif "%" in line.text and not self.journal.judged and self._grammar.progress.fits(line.text):
            self.journal.ordinary(line, progress=True)  # a progress bar by itself, all of which was peeled off
        self._context.recent.append(line)

    def skim(self, line: Line, *, hit: bool) -> None:
        """A line out of its context may be ordinary output, but nothing more. Trouble ends the reading on."""
        if (
            line.level in ("error", "fatal")
            or line.message.lstrip(" |").startswith('File "')
            or (hit and self._troubles(line))
        ):
            self.journal.hear(line)
            self.clerk.read_until, self.frame_prefix, self._trouble_line = 0, None, line.number
        elif line.number != self._trouble_line + 1 or line.logged or self._grammar.progress.fits(line.text):
            self.take(line, hit=hit)

    def take_frames(self, number: int, text: str) -> bool:
        """Takes the lines right under a heading at once, without their prefix; False if they are not plain frames."""
        heading, prefix, self.frame_prefix = self._context.recent[-1], self.frame_prefix, None
        lines = self._pipes[heading.pipe].traceback.take_frames(number, text)
        for offset, message in enumerate(lines[-CONTEXT:], max(len(lines) - CONTEXT, 0)):
            line = replace(heading, number=number + offset, text=f"{prefix}{message}", message=message)
            self._context.recent.append(line)
        self._await_traceback(number + len(lines) - 1)
        return bool(lines)

    def digest(self) -> Digest:
        """In a process's own file, nothing need follow its last words."""
        words = self.clerk.bare_line
        ends_on_them = words and words is self._context.recent[-1] and self.journal.digest.owner != NOBODY
        return self.journal.so_far(self.clerk.last_words(words.number + 1) if words and ends_on_them else None)

    def _troubles(self, line: Line) -> bool:
        if HEADING in line.message or (line.level != "mild" and exception_name(line.message)):
            return True
        rule = deciding_rule(self._knowledge.match(line.message, line=line.text))
        return rule is not None and rule.role != "noise"

    def _is_report(self, event: Event) -> bool:
        """What a launcher, scheduler or kernel says ends with its line."""
        rule = self.clerk.rule_of(event)
        return rule is not None and rule.scope != "process"

    def _is_refusal(self, event: Event) -> bool:
        """A script may go on from a scheduler's one-line reason, and what its next program prints is no part of it."""
        rule = self.clerk.rule_of(event)
        return rule is not None and (rule.scope, rule.role) == ("job", "cause") and not event.exception

    def _begin_launch(self) -> None:
        self._segment = self.journal.segment
        for stale in self._pipes.values():
            if self._segment.seam != "resumed":  # buffered progress may cut into a traceback
                stale.traceback.open = 0  # whatever was left unfinished belonged to another launch
            if self._segment.seam == "banner":
                stale.record = None

    def _new_pipe(self, line: Line) -> Pipe:
        if len(self._pipes) >= MOST_PIPES:
            self._pipes.clear()
        pipe = self._pipes[line.pipe] = Pipe(Traceback(prefixed=line.pipe != NOBODY))
        return pipe

    def _await_traceback(self, last_line: int, at_once: int = 1) -> None:
        """The more processes cut into each other's tracebacks, the fewer of their lines are whole."""
        self.traceback_until = last_line + min(READ_FRAMES * max(at_once, 1), PATIENCE)
        self.clerk.read_on(self.traceback_until)

    def _in_traceback(self, line: Line, pipe: Pipe) -> bool:
        traceback, record = pipe.traceback, pipe.record
        was_open = traceback.is_open(line.number)
        if not (taken := traceback.take(line)):
            return False
        self._await_traceback(line.number, traceback.open)
        if isinstance(taken, Raised):
            self.traceback_until = line.number if not traceback.open else self.traceback_until
            record_exception(line, pipe, taken, self.clerk)
        elif traceback.open and not was_open and not traceback.link:
            self._begin_traceback(line, pipe)
        elif record and line.number - record.last_line <= LONGEST_MESSAGE:
            _add_dumped_frame(line, record, self._context.recent[-1])
        return True

    def _begin_traceback(self, line: Line, pipe: Pipe) -> None:
        record = pipe.record
        if line.message.endswith(")"):  # its heading may say whose it is
            self.clerk.note_markers(line, pipe, self._knowledge.match(line.message))
        begin_traceback(line, pipe, self._context.recent[-1] if self._context.recent else None)
        if is_announced(line):
            self._single_line(line, pipe, hit=True, ordinary=False)
            pipe.record = record if pipe.nested else pipe.record
        elif HEADING in line.message and not line.values and not self._context.awaiting:
            self.frame_prefix = line.text.removesuffix(line.message)

    def _single_line(self, line: Line, pipe: Pipe, hit: bool, ordinary: bool = True) -> None:
        record, clerk = pipe.record, self.clerk
        if record and line.number - record.last_line > LONGEST_MESSAGE:
            record = pipe.record = None
        if record and finishes_exception(line, pipe, record, clerk):
            return
        troubling = hit or (record is not None and not line.logged)
        if (troubling or record or self.journal.troubled) and self._grammar.quotations.fits(line.message):
            return
        matches = self._knowledge.match(line.message, line=line.text) if troubling else []
        clerk.note_markers(line, pipe, matches)
        rule = deciding_rule(matches)
        if rule and rule.role == "noise":
            if not (record and not line.logged):
                self.journal.ordinary(line, noise=True)
            return
        exception = exception_name(line.message) if hit and line.level != "mild" else None
        continues = record is not None and record.is_continued_by(line, rule)
        if exception and record:  # a message may hold a second exception, directly under the first
            continues &= record.events[0].exception is not None and line.number - record.last_line <= 2
        elif rule and record and self._is_refusal(record.events[0]):
            continues &= rule.scope != "process"
        if rule or exception or (troubling and line.level in ("error", "fatal") and not continues):
            form: Form = line.level or pipe.traceback.form_of_stray(line) or ("error" if exception else "plain")
            event = clerk.event(line, matches, form, clerk.author_of(line), record if continues else None)
            event.exception = exception
            if exception and continues and line.message.lstrip(" ").startswith("| "):
                event.link = "instead"  # a member of an exception group, which only carries it
            clerk.keep(event, line, pipe, record if continues else None)
        elif ordinary:
            self._ordinary(line, pipe if record else None, continues)

    def _ordinary(self, line: Line, pipe: Pipe | None, continues: bool = False) -> None:
        if line.level in ("error", "fatal") and not continues:
            return
        progress = self._grammar.progress.fits(line.text)
        if pipe and (record := pipe.record):
            if continues and not progress and not self.journal.reopens(line):
                last = record.events[-1]
                if line.number - record.last_line <= 2 and line.number - last.line < MOST_FURTHER_LINES:
                    record.last_line = line.number
                    if line.number == last.line + len(last.rest) + 1 and not self._is_report(last):
                        last.rest += (line.message[:LONGEST_TEXT],)
                return
            pipe.record = None
        # After an error, an indented line is more likely a piece of some stack than a sign of life.
        if progress or line.logged or not (line.message.startswith("  ") and self.journal.troubled):
            self.journal.ordinary(line, progress=progress)
            if not progress and not line.logged:
                self.clerk.bare_line = line
            elif progress and self.clerk.read_until > line.number and self.journal.went_on:
                self.clerk.read_until = self.traceback_until


def _add_dumped_frame(line: Line, record: Record, above: Line) -> None:
    """A crash's dump starts at the innermost frame, and may show other threads before the one that crashed."""
    crash = record.events[0]
    if crash.exception or not (frame := dumped_frame(line.message)):
        return
    if above.message.startswith("Current thread"):
        crash.frame, crash.stack = None, ()
    if not crash.stack or record.dumped == line.number - 1:
        crash.frame = crash.frame or (frame if is_own(frame) else None)
        crash.stack, record.dumped = bounded((frame, *crash.stack)), line.number
    record.last_line = line.number
