"""Follows one process's Python tracebacks, line by line."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from firstfault.model.digest import NOBODY, Form
from firstfault.model.lazy import lazy_pattern
from firstfault.model.report import Frame
from firstfault.parse.lines import Line

PATIENCE = 60  # lines of other output that may interrupt a traceback
PATIENCE_WITH_PREFIX = 20_000
MOST_FRAMES = 400
OUTER_FRAMES, INNER_FRAMES = 10, 50  # kept of a deeper stack
LONGEST_STATEMENT = 12  # lines of source under one frame

HEADING = "Traceback (most recent call last)"
ESCAPED_HEADING = HEADING + ":\\n"  # within the one-line message of another exception
_FRAME = lazy_pattern(r'[ |]*File "([^"]{1,400})", line (\d{1,9})(?:(,?) in (\S{1,200}))?')
_EXCEPTION = lazy_pattern(r"[ |]{0,12}((?:[\w<>]{1,80}\.){0,12}([A-Za-z_]\w{0,80}))(?:\([\w.]{1,80}\))?(?:: |:$|$)")
_GLUED_EXCEPTION = lazy_pattern(r"([A-Z][A-Za-z]{2,40}(?:Error|Exception))(?:: |$)")
_EXCEPTION_ENDINGS = ("Error", "Exception", "Interrupt", "Exit", "Iteration", "Fault", "Failure")
_TOP_OF_STACK = ("<module>", "_run_module_as_main", "_bootstrap")
_ENTRY_POINT = lazy_pattern(r"main|launch|run|cli|server|train")
_UNUSUAL = lazy_pattern(r"[\x00\x1b]|\r(?!\n)|\]:|pid=|Traceback")  # colour, or another writer
_LIBRARY = lazy_pattern(
    r"-packages/|^<|/lib(?:64)?/python\d|/bin/[\w-]+$|^/usr/local/Ascend/|\.px[di]$|\.pyx$|/torchinductor_"
)
# What the interpreter prints just before a traceback that does not end the process.
_PREFACES: dict[str, Form] = {
    "Exception in thread": "caught",
    "Exception ignored": "ignored",
    "Error in atexit": "ignored",
    "--- Logging error": "ignored",
}
_LINKS: dict[str, Literal["from", "during"]] = {
    "The above exception was the direct cause": "from",
    "During handling of the above exception": "during",
}


class Raised(Struct, frozen=True):
    """The line that ends a traceback, with what the frames above it showed."""

    exception: str
    form: Form
    link: Literal["from", "instead", "during"] | None
    frames: str
    frame: Frame | None
    script: str | None
    began: int
    stack: tuple[Frame, ...] = ()


class Traceback:
    """`take` says of each line whether it is part of a traceback, ends one, or has nothing to do with any."""

    def __init__(self, *, prefixed: bool = False) -> None:
        self._patience = PATIENCE_WITH_PREFIX if prefixed else PATIENCE
        self.open = 0  # several at once where ranks without a prefix share a console
        self.last_line = -PATIENCE
        self.began = 0
        self.form: Form = "caught"
        self.link: Literal["from", "during"] | None = None
        self._preface: tuple[int, Form] = (-PATIENCE, "caught")
        self._interrupted = False
        self._frames: list[str] = []
        self._stack: tuple[Frame, ...] = ()
        self._own: Frame | None = None
        self._script: str | None = None
        self._since_frame = LONGEST_STATEMENT
        self._indent = 0
        self._place = self._first_place = self._catcher = ("", "")

    def is_open(self, number: int) -> bool:
        return self.open > 0 and number - self.last_line <= self._patience

    def form_of_stray(self, line: Line) -> Form | None:
        """Where tracebacks cut into each other, an exception's message may be parted from its type."""
        if self.open > 1 and line.number - self.last_line <= 2 and not line.logged:
            return "caught" if self.form == "plain" else self.form
        return None

    def take(self, line: Line) -> Raised | bool:
        message = line.message
        if not self.is_open(line.number):
            self.open = 0
        if frame := _FRAME.match(message):
            if frame[3] == "":  # faulthandler's, which no exception follows
                return True
            self._take_frame(line, frame)
        elif HEADING in message and not (self.open and ESCAPED_HEADING in message):
            self._begin(line)
        elif self.open and (raised := self._ending(line)):
            return raised
        elif self.open and line.level != "fatal" and self._is_source(message):
            self._take_source(message.strip())
        else:
            self._interrupted = True
            return self._take_remark(line)
        self.last_line, self._interrupted = line.number, False
        return True

    def take_frames(self, number: int, text: str) -> list[str]:
        """The same as taking each line in turn, right after a heading. Takes none unless all are frames and source."""
        lines, after = _read_frames(text, self.form)
        if lines:
            self.form, self._frames, self._own, self._script = after.form, [*after._frames], after._own, after._script
            self._place, self._first_place, self._stack = after._place, after._first_place, after._stack
            self._since_frame, self._indent = after._since_frame, after._indent
            self.last_line, self._interrupted = number + len(lines) - 1, False
        return lines

    def _begin(self, line: Line) -> None:
        if line.number - self.last_line > self._patience:
            self.link = None
        if not self.link and not self.open:
            self.form = self._preface[1] if line.number - self._preface[0] <= 2 else "plain"
        if line.level == "mild":
            self.form = "mild"
        elif line.logged and self.form == "plain":
            self.form = "caught"
        if not self.open:
            self._frames, self._own, self._script = [], None, None
            self.began, self._stack = line.number, ()
        self.open += 1

    def _take_frame(self, line: Line, frame: re.Match[str]) -> None:
        if not self.open:
            self._begin(line)
            self.began -= 1  # the line above stood in for the heading
        path, function = frame[1], frame[4] or "<module>"
        self._place = (path, function)
        self._first_place = self._first_place if self._frames else self._place
        if self.form == "plain" and function in _TOP_OF_STACK and (not self._frames or self.open > 1):
            imported = (
                function == "<module>" and "-packages/" in path and not _ENTRY_POINT.search(path.rpartition("/")[2])
            )
            self.form = "plain" if imported else "uncaught"
        self._stack = bounded((*self._stack, Frame(path, int(frame[2]), function)))
        if not _LIBRARY.search(path):
            self._own = self._stack[-1]
            self._script = self._script or path
        self._remember(line.message)
        self._since_frame = 0
        self._indent = line.message.index("File")

    def _is_source(self, message: str) -> bool:
        indent = len(message) - len(message.lstrip(" |"))
        # A paste may have lost its indentation, and then only the position tells.
        unindented = indent == self._indent == self._since_frame == 0
        return bool(message) and (unindented or (indent > self._indent and self._since_frame < LONGEST_STATEMENT))

    def _take_source(self, code: str) -> None:
        if not self._since_frame and self._stack:
            bare = self._stack[-1]
            self._stack = (*self._stack[:-1], replace(bare, code=code[:200]))
            self._own = self._stack[-1] if self._own is bare else self._own
        if code.strip("^~ "):
            self._remember(code)
        self._since_frame += 1

    def _remember(self, text: str) -> None:
        self._frames.append(text[:400])
        if len(self._frames) > MOST_FRAMES:
            del self._frames[1:-50]

    def _ending(self, line: Line) -> Raised | None:
        message = line.message
        indent = len(message) - len(message.lstrip(" |"))
        if indent > self._indent or (indent == self._indent != 0):
            return None
        name = exception_name(message)
        if not name and self._since_frame < 4 and not self._interrupted and (odd := _EXCEPTION.match(message)):
            dotted, last = odd[1] != odd[2], odd[2]
            camel_case = sum(map(str.isupper, last)) > 1 and not last.isupper() and last[0].isupper()
            name = odd[1] if camel_case or (dotted and (last[0].isupper() or ": " in message)) else None
        if not name and not line.logged and (glued := _GLUED_EXCEPTION.search(message, 0, 400)):
            name = glued[1]
        if not name:
            return None
        # Raised by the very function that caught the last one, not by something that it went on to call.
        on_purpose = self._place == self._catcher and any(code.startswith("raise ") for code in self._frames[-3:])
        self._catcher = self._first_place
        link = "instead" if self.link == "during" and on_purpose else self.link
        form = "caught" if self.form == "plain" else self.form
        self.open -= 1
        self._since_frame = LONGEST_STATEMENT - (2 if self.open else 0)
        self.last_line, self.link = line.number, None
        return Raised(name, form, link, "\n".join(self._frames), self._own, self._script, self.began, self._stack)

    def _take_remark(self, line: Line) -> bool:
        message = line.message.lstrip(" |")
        if self.open and line.logged and self._patience > PATIENCE and line.number - self.last_line > PATIENCE:
            self.open = 0  # only a stack was printed
        if self.open and message.startswith("Arguments: "):
            self.open -= 1  # the end of the call stack that `logging` prints under its own error
        for start, link in _LINKS.items():
            if message.startswith(start):
                self.link, self.last_line = link, line.number
                return True
        for start, form in _PREFACES.items():
            if message.startswith(start):
                self._preface = (line.number, form)
                return True
        return False


@lru_cache(maxsize=64)
def _read_frames(text: str, form: Form) -> tuple[list[str], Traceback]:
    traceback = Traceback()
    traceback.open, traceback.last_line, traceback.form = 1, 0, form
    lines = [line.rstrip() for line in text.split("\n")[:-1]]
    plain = not _UNUSUAL.search(text) and all(
        traceback.take(Line(0, line, line, NOBODY, NOBODY, None, False, {})) is True for line in lines
    )
    return lines if plain else [], traceback


def exception_name(message: str) -> str | None:
    """The type, if the message reads like the last line of a traceback."""
    found = _EXCEPTION.match(message)
    if found and (found[2].endswith(_EXCEPTION_ENDINGS) or found[1].endswith((".error", ".timeout"))):
        return found[1] if found[1] not in ("Error", "Exit", "Failure", "Iteration", "Fault") else None
    return None


def dumped_frame(message: str) -> Frame | None:
    """A frame of a faulthandler dump."""
    frame = _FRAME.match(message)
    return Frame(frame[1], int(frame[2]), frame[4]) if frame and frame[3] == "" else None


def is_own(frame: Frame) -> bool:
    """Whether it lies in the job's code, not in a library."""
    return not _LIBRARY.search(frame.path)


def bounded(stack: tuple[Frame, ...]) -> tuple[Frame, ...]:
    return stack if len(stack) <= OUTER_FRAMES + INNER_FRAMES else stack[:OUTER_FRAMES] + stack[-INNER_FRAMES:]
