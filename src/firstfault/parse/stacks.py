"""Follows the stacks that py-spy and faulthandler dump of live processes. Each main thread's becomes one event."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from firstfault.model.digest import Speaker
from firstfault.model.lazy import lazy_pattern
from firstfault.model.report import Frame
from firstfault.parse.clerk import Clerk
from firstfault.parse.lines import Line
from firstfault.parse.tracebacks import bounded, dumped_frame, is_own

MOST_FRAMES = 400
MOST_OPEN = 1000
READ_AHEAD = 3  # lines
_PROCESS = lazy_pattern(r"Process (?P<pid>\d{1,9}): (?:.*?--local[_-]rank[= ](?P<local_rank>\d{1,5}))?")
_THREAD = lazy_pattern(r"(?:Current thread|Thread) (?:0x[\dA-Fa-f]+|\d+) [(\[]")
_SPIED_FRAME = lazy_pattern(r"(\S{1,200}) \((\S{1,400}):(\d{1,9})\)$")
_HEADINGS = ("Python v", "Thread 0x", "Current thread 0x", "Fatal Python error")


class _Dump(Struct):
    speaker: Speaker
    frames: list[tuple[Frame, Line]] | None = []  # innermost first; None once complete


class StackDumps:
    def __init__(self, clerk: Clerk) -> None:
        self.open: dict[Speaker, _Dump] = {}  # by pipe
        self._clerk = clerk
        self._crashed = False

    def take(self, line: Line) -> bool:
        """Whether the line is part of a dump. Needs only the scan's hits, and every line while one is open."""
        dump = self.open.get(line.pipe)
        if not (dump and self._continues(dump, line)) and not self._begins(line):
            self.open.pop(line.pipe, None)
            return False
        self._clerk.read_on(line.number + READ_AHEAD)
        return True

    def _begins(self, line: Line) -> bool:
        message = line.message.lstrip()  # a paste may add indentation, or lose it
        if not message.startswith(_HEADINGS) or len(self.open) >= MOST_OPEN:
            return False
        # The stacks of a process that crashes, or is being stopped, show no hang.
        self._crashed |= message.startswith("Fatal")
        above = self._clerk.context.recent
        if message.startswith("Python v") and above and (process := _PROCESS.match(above[-1].message.lstrip())):
            self.open[line.pipe] = _Dump(Speaker.from_values(process.groupdict()).over(line.speaker))
        elif "most recent call first" in message and not (self._crashed or self._clerk.journal.judged):
            self.open[line.pipe] = _Dump(line.speaker)
        else:
            return False
        return True

    def _continues(self, dump: _Dump, line: Line) -> bool:
        message = line.message.lstrip()
        if message.startswith("Python v"):
            return False
        if _THREAD.match(message):
            dump.frames = []
        elif dump.frames is not None and len(dump.frames) < MOST_FRAMES and (frame := _frame_in(message)):
            dump.frames.append((frame, line))
            if frame.function == "<module>":  # only the main thread's stack reaches one
                self._record(dump.speaker, dump.frames)
                dump.frames = None
        else:
            indented = message != line.message and not _PROCESS.match(message)
            return not line.logged and (not message or indented or message.startswith("Parent Process"))
        return True

    def _record(self, speaker: Speaker, frames: list[tuple[Frame, Line]]) -> None:
        """Spelt out on one line, so that rules can tell a wait from work, and a rank from its helpers."""
        clerk, script = self._clerk, frames[-1][0]
        place, line = next((pair for pair in frames if _is_the_job_s(pair[0], script)), frames[0])
        calls = " < ".join(f"{frame.path}:{frame.function}" for frame, _ in frames)
        message = f"Stack dump at {place.path}:{place.line} in {place.function}: {calls}"
        event = clerk.event(line, clerk.knowledge.match(message), "plain", speaker, None)
        event = replace(
            event,
            text=line.text,
            template=message.partition(" < ")[0],  # with its numbers, which tell one place from another
            frame=place,
            stack=bounded(tuple(frame for frame, _ in reversed(frames))),
        )
        clerk.journal.event(event, clerk.rule_of(event))


def _frame_in(message: str) -> Frame | None:
    spied = _SPIED_FRAME.match(message)
    return Frame(spied[2], int(spied[3]), spied[1]) if spied else dumped_frame(message)


def _is_the_job_s(frame: Frame, script: Frame) -> bool:
    """py-spy shortens paths, which leaves only the script itself to be told from a library."""
    return is_own(frame) and (frame.path.startswith("/") or frame.path == script.path)
