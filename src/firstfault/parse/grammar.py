"""Where a line's prefixes end, and what they hold."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec import Struct

from firstfault.knowledge.patterns import compiled
from firstfault.knowledge.schema import Level, LineFormat
from firstfault.model.digest import IDENTITY, Speaker
from firstfault.parse.formats import REACH, Formats
from firstfault.parse.shapes import by_shape

DEEPEST_NESTING = 8
MOST_GLUED = 16
LONGEST_GLUED = 1 << 16
PATH_REACH = 400
MOST_PATHS = 200  # shapes of them to remember; a host's files come one after another
CONTAINER_REACH = 200
LEARNED = "(learned)"  # an id that no rule file can use

LEVELS: dict[str, Level] = {"F": "fatal", "FATAL": "fatal"}
LEVELS |= dict.fromkeys(("E", "ERROR", "EXCEPTION", "C", "CRITICAL"), "error")

Spans = tuple[tuple[str, slice], ...]


class Layout(Struct, frozen=True):
    """One message within a line."""

    text: slice
    message: slice
    level: Level | None
    pipe: Spans  # who, by the wrappers
    speaker: Spans  # who, by the header too
    others: Spans


def as_format(prefix: str) -> LineFormat:
    """One log's own prefix. It comes off each line once, before all others."""
    return LineFormat(id=LEARNED, kind="container", patterns=(prefix,), matches=())


class Grammar:
    """The compiled line formats, shared by every log."""

    def __init__(self, formats: Sequence[LineFormat]) -> None:
        self.prefix = next((re.compile(entry.patterns[0]) for entry in formats if entry.id == LEARNED), None)
        self.containers = Formats([entry for entry in formats if entry.id != LEARNED], "container")
        self.progress = Formats(formats, "progress", anywhere=True)
        self.complaints = Formats(formats, "complaint", anywhere=True)
        self.quotations = Formats(formats, "quotation")
        self.sections = Formats(formats, "section")
        self._paths = Formats(formats, "path", anywhere=True)
        self._wrappers = Formats(formats, "wrapper")
        self._headers = Formats(formats, "header")
        glued = [re.sub(r"\(\?P<\w+>", "(?:", p) for entry in formats if entry.glued for p in entry.patterns]
        self._glue = "|".join(glued)
        self._wrapped = by_shape(lambda text: text.startswith('{"') or self.containers.fits(text))
        self._layouts = by_shape(self._lay_out)
        self._fit_path = by_shape(self._paths.fit, MOST_PATHS)

    def may_be_wrapped(self, text: str) -> bool:
        """Whether a container's prefix may open this line."""
        return self._wrapped(text[:CONTAINER_REACH])

    def layouts(self, text: str) -> list[Layout]:
        return self._lay_out(text) if len(text) > REACH else self._layouts(text)

    def owner_of(self, name: str) -> tuple[Speaker, int | None]:
        """The process and the launcher's attempt that a log's name tells."""
        path = name[-PATH_REACH:].replace("\\", "/")
        values = fit.values(path) if (fit := self._fit_path(path)) else {}
        attempt = values.get("attempt", "")[:9]
        return Speaker.from_values(values), int(attempt) if attempt.isdecimal() else None

    def _lay_out(self, text: str) -> list[Layout]:
        """Ranks that share a pipe write into each other's lines, so there may be several messages."""
        layouts: list[Layout] = []
        start = 0
        while True:
            at, spans = start, {}
            for _ in range(DEEPEST_NESTING):
                if not (fit := self._wrappers.fit(text, at)):
                    break
                at = fit.end
                spans.update(fit.spans)
            pipe = {name: span for name, span in spans.items() if name in IDENTITY}
            level = None
            if fit := self._headers.fit(text, at):
                at, level = fit.end, fit.entry.level
                # A logger's own time outranks a wrapper's, but a wrapper knows better who is speaking.
                spans |= fit.spans | pipe
            if "level" in spans:
                level = LEVELS.get(text[spans["level"]].upper(), "mild")
            stop = self._glued_at(text, at) if len(layouts) < MOST_GLUED else None
            speaker = tuple(item for item in spans.items() if item[0] in IDENTITY)
            others = tuple(item for item in spans.items() if item[0] not in IDENTITY)
            layouts.append(Layout(slice(start, stop), slice(at, stop), level, tuple(pipe.items()), speaker, others))
            if stop is None:
                return layouts
            start = stop

    def _glued_at(self, text: str, start: int) -> int | None:
        glued = self._glue and compiled(self._glue).search(text[:LONGEST_GLUED], start + 1)
        # A name in brackets after a space is being talked about, not printed by another process.
        return glued.start() if glued and not text.startswith(" (", glued.start() - 1) else None
