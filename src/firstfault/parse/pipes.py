"""What is in flight behind one set of prefixes: a traceback, and the record that further lines may join."""

from __future__ import annotations

from msgspec import Struct

from firstfault.knowledge.schema import Rule
from firstfault.model.digest import NOBODY, Event, Speaker
from firstfault.parse.lines import Line
from firstfault.parse.tracebacks import Traceback

LONGEST_MESSAGE = 30  # lines, of an exception or an error block


class Record(Struct):
    """A traceback with its chain and its message, or an error block."""

    events: list[Event]
    last_line: int
    stamp: str | None = None
    dumped: int = 0  # the last line of a crash's stack

    def is_continued_by(self, line: Line, rule: Rule | None) -> bool:
        first, below = self.events[0], line.number - self.last_line
        if line.level == "fatal" or (rule and rule.scope != "process"):
            return False
        if rule and rule.fatal == "certain" and (line.pipe.rank is None or not first.exception):
            return line.message.startswith("    ") and not line.logged and below <= 2
        if not line.logged:
            return True
        block = "level" not in line.values  # an error block, which is not a logger's line
        if first.form == "mild" and first.rule and block and below <= 3:
            return True
        if self.stamp and line.values.get("time") == self.stamp and first.exception:
            return True  # the logger repeats its header on every line
        adjacent = below <= 3 and line.level == "error"
        return adjacent and first.exception is not None and rule is not None and (block or rule.role != "victim")


class Pipe(Struct):
    traceback: Traceback
    record: Record | None = None
    author: Speaker = NOBODY  # of the open traceback, whose frames carry no header
    nested: bool = False
    introduced: bool = False
    subject: dict[str, str] = {}
    subject_line: int = 0
