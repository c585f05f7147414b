"""What is left of a log once it has been read: small, serialisable, and all that reasoning sees."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Container, Mapping
from functools import lru_cache
from sys import intern
from typing import Literal

from msgspec import Struct

from firstfault.model.facts import Stated
from firstfault.model.inspection import Record
from firstfault.model.report import Frame
from firstfault.model.series import Series
from firstfault.model.time import Stamp

# How a line presents itself, whatever a rule makes of its words.
Form = Literal[
    "uncaught",  # ends a traceback that reached the top of the process's stack
    "caught",  # ends a traceback that the program or one of its threads printed
    "ignored",  # ends a traceback that the interpreter says it ignored
    "fatal",  # logged at a level that ends the process
    "error",  # logged as an error, or reads like an exception with no traceback
    "plain",
    "mild",  # logged as a warning or less
]
# Why a new segment began: a launcher's banner, the log's first lines again, a process's second start or death,
# or work going on after an end. A `mistaken` one turned out to begin at a routine line.
Seam = Literal["top", "banner", "reopened", "restart", "resumed", "mistaken"]
Side = Literal["before", "within", "after"]
LONGEST_NAME = 128
MOST_DIGITS = 9
IDENTITY = frozenset(("rank", "local_rank", "host", "pid", "device", "task", "node", "name"))


class Speaker(Struct, frozen=True, omit_defaults=True, gc=False, cache_hash=True):
    """What a line, or a file's name, says about the process behind it."""

    rank: int | None = None
    local_rank: int | None = None
    host: str | None = None
    pid: int | None = None
    device: int | None = None
    task: int | None = None  # Slurm's: a rank, or a whole node
    node: str | None = None  # the container, pod or address that relayed the line
    name: str | None = None

    def over(self, other: Speaker) -> Speaker:
        """This, with its gaps filled from the other. No copy is made of either."""
        if other is self or other is NOBODY:
            return self
        both = Speaker(  # spelt out, since a loop takes four times as long
            other.rank if self.rank is None else self.rank,
            other.local_rank if self.local_rank is None else self.local_rank,
            other.host if self.host is None else self.host,
            other.pid if self.pid is None else self.pid,
            other.device if self.device is None else self.device,
            other.task if self.task is None else self.task,
            other.node if self.node is None else self.node,
            other.name if self.name is None else self.name,
        )
        return self if both == self else other if both == other else both

    def is_within(self, other: Speaker) -> bool:
        """Whether the other says all that this does."""
        return (
            (self.rank is None or self.rank == other.rank)
            and (self.local_rank is None or self.local_rank == other.local_rank)
            and (self.host is None or self.host == other.host)
            and (self.pid is None or self.pid == other.pid)
            and (self.device is None or self.device == other.device)
            and (self.task is None or self.task == other.task)
            and (self.node is None or self.node == other.node)
            and (self.name is None or self.name == other.name)
        )

    @staticmethod
    def from_values(values: Mapping[str, str], prefix: str = "", fields: Container[str] = IDENTITY) -> Speaker:
        """From a pattern's captures; one that should be a number and is not, such as -1, stays unknown."""
        if prefix:
            values = {name[len(prefix) :]: value for name, value in values.items() if name.startswith(prefix)}
        texts = [""] * len(_PLACES)
        for name in values:
            if name in fields and values[name]:
                texts[_PLACES[name]] = values[name]
        return speaker_of(*texts)


@lru_cache(maxsize=256)
def speaker_of(*texts: str) -> Speaker:
    """From a text for each field, empty where it is unknown."""
    rank, local_rank, host, pid, device, task, node, name = texts
    speaker = Speaker(
        int(rank) if rank.isdecimal() and len(rank) <= MOST_DIGITS else None,
        int(local_rank) if local_rank.isdecimal() and len(local_rank) <= MOST_DIGITS else None,
        intern(host[:LONGEST_NAME]) if host else None,
        int(pid) if pid.isdecimal() and len(pid) <= MOST_DIGITS else None,
        int(device) if device.isdecimal() and len(device) <= MOST_DIGITS else None,
        int(task) if task.isdecimal() and len(task) <= MOST_DIGITS else None,
        intern(node[:LONGEST_NAME]) if node else None,
        intern(name[:LONGEST_NAME]) if name else None,
    )
    return NOBODY if speaker == NOBODY else speaker


NOBODY = Speaker()
_PLACES = {name: place for place, name in enumerate(Speaker.__struct_fields__)}
# A rule's other captures, even one called `name` or `task`, only fill its wording.
TOLD_BY_RULES = frozenset(("rank", "local_rank", "host", "pid", "device"))
# Lines that differ in a capture which begins so are about different processes, groups or jobs.
ABOUT_OTHERS = ("subject_", "peer_", "exit_code", "group", "job")


class Life(Struct, frozen=True, array_like=True, gc=False):
    """Running totals of ordinary output: all lines, those from a logger, and those that show work being done."""

    lines: int = 0
    logged: int = 0
    progress: int = 0

    def since(self, earlier: Life) -> Life:
        return Life(self.lines - earlier.lines, self.logged - earlier.logged, self.progress - earlier.progress)


class Event(Struct, omit_defaults=True, gc=False):
    """A line that reports trouble. Lines of one traceback, chain or error block share a `record`."""

    line: int
    text: str
    wording: str | int  # its message, or where in `text` that begins
    template: str  # the message without what varies in it
    speaker: Speaker
    form: Form
    record: int
    life: Life  # the whole log's, up to this line
    own_life: Life  # the speaker's, from this line to the end of the segment
    rule: str | None = None
    values: dict[str, str] = {}
    time: Stamp | None = None  # its own, or else the last one seen before it
    stamped: bool = False  # whether `time` is its own
    arrived: Stamp | None = None  # its container's
    exception: str | None = None
    # How the exception follows the one before it in its record: raised from it, in its place, or by accident.
    link: Literal["from", "instead", "during"] | None = None
    frame: Frame | None = None
    script: str | None = None
    stack: tuple[Frame, ...] = ()  # libraries' frames too, the innermost last
    rest: tuple[str, ...] = ()  # the further lines of its message
    options: tuple[str, ...] = ()  # those that a usage message right above it lists
    count: int = 1
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        """Without the line's prefixes."""
        return self.text[self.wording :] if isinstance(self.wording, int) else self.wording

    @property
    def is_verdict(self) -> bool:
        """Whether it tells how another process ended."""
        return any(name.startswith(("subject_", "exit_code")) for name in self.values)


def wording_of(message: str, text: str) -> str | int:
    """Spares each of thousands of events a second copy of its words."""
    return len(text) - len(message) if text.endswith(message) else message


class Sign(Struct, omit_defaults=True, gc=False):
    """A line that a marker knows."""

    marker: str
    line: int
    text: str
    speaker: Speaker
    life: Life
    values: dict[str, str] = {}
    time: Stamp | None = None


class Segment(Struct, omit_defaults=True, gc=False):
    """The part of a log that seems to belong to one launch."""

    line: int
    seam: Seam
    events: list[Event] = []
    signs: list[Sign] = []
    speakers: list[Speaker] = []
    life_at_start: Life = Life()
    life: Life = Life()
    opened: Stamp | None = None  # when its container got the first line
    started: Stamp | None = None
    ended: Stamp | None = None
    last_progress: Stamp | None = None


class Stretch(Struct, frozen=True, array_like=True, gc=False):
    """From `line` on, the lines that were read stand in `file` from its line `cited` on."""

    line: int
    file: str
    cited: int


class Digest(Struct, omit_defaults=True, gc=False):
    """One log. `file` is where its lines are cited; `name` differs from it for a log within a paste."""

    file: str
    name: str
    owner: Speaker
    segments: list[Segment]
    attempt: int | None = None
    abridged: bool = False  # repeats were skipped or templates capped, so counts are lower bounds
    sides: set[Side] = set()  # of the time range that was asked for, on which its stamps lay
    feedless: bool = False  # was cut into lines at its carriage returns
    facts: list[Stated] = []
    series: Series | None = None
    stretches: list[Stretch] = []  # where the log was put together from an export's records or from rotated parts
    issued: dict[str, dict[int, int]] = {}  # by a Flight Recorder: when each of a group's collectives was, in ns
    records: list[Record] = []  # of live processes; a digest that has them is of no log, and has no segments

    def place(self, line: int) -> tuple[str, int]:
        """The file in which the user finds a line, and its number there as `grep -n` counts."""
        if index := bisect_right(self.stretches, line, key=lambda stretch: stretch.line):
            stretch = self.stretches[index - 1]
            return stretch.file, stretch.cited + line - stretch.line
        return self.file, 1 if self.feedless else line

    def cited(self, line: int) -> int:
        return self.place(line)[1]
