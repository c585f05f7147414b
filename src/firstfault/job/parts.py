"""A part is all of one log that belongs to one launch."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import NOBODY, Digest, Event, Life, Segment, Sign, Speaker
from firstfault.model.time import Stamp

REAL_PROGRESS = 3  # fewer lines may be a slow rank's last words
DEATHS = ("uncaught", "fatal")
_NO_SIGNS: dict[str, list[Sign]] = {}


class Part(Struct, frozen=True, eq=False, gc=False):
    digest: Digest
    line: int
    events: list[Event]
    signs: dict[str, list[Sign]]  # by their marker's kind
    speakers: list[Speaker]
    life_at_start: Life
    life: Life
    opened: Stamp | None
    started: Stamp | None
    ended: Stamp | None
    last_progress: Stamp | None
    one_process: bool
    index: int = 0  # among the parts of its log
    end: int = sys.maxsize  # the first line of the log's next part
    completed: bool = False  # it says that the job reached its end, and nothing below says otherwise

    @property
    def progress(self) -> int:
        return self.life.progress - self.life_at_start.progress

    def marked(self, kind: str) -> Sequence[Sign]:
        return self.signs.get(kind, ())


def part_of(digest: Digest, segment: Segment, knowledge: Knowledge) -> Part:
    signs: dict[str, list[Sign]] = {}
    for sign in segment.signs:
        signs.setdefault(knowledge.markers[sign.marker].kind, []).append(sign)
    if len(signs) < 2:  # as in most of a large job's files, which then need no lists of their own
        signs = dict.fromkeys(signs, segment.signs) if signs else _NO_SIGNS
    return Part(
        digest,
        segment.line,
        segment.events,
        signs,
        segment.speakers,
        segment.life_at_start,
        segment.life,
        segment.opened,
        segment.started,
        segment.ended,
        segment.last_progress,
        digest.owner != NOBODY,
    )


def joined(pieces: Sequence[Part]) -> Part:
    first, backwards = pieces[0], pieces[::-1]
    signs: dict[str, list[Sign]] = {}
    for piece in pieces:
        for kind, found in piece.signs.items():
            signs.setdefault(kind, []).extend(found)
    return replace(
        first,
        events=[event for piece in pieces for event in piece.events],
        signs=signs,
        speakers=[speaker for piece in pieces for speaker in piece.speakers],
        life=pieces[-1].life,
        started=next((piece.started for piece in pieces if piece.started), None),
        ended=next((piece.ended for piece in backwards if piece.ended), None),
        last_progress=next((piece.last_progress for piece in backwards if piece.last_progress), None),
    )


def split_after(part: Part, last: Event | Sign) -> tuple[Part, Part]:
    """Both halves keep the lines that say who is who, of which a log's digest holds only the last."""

    def half(*, later: bool) -> Part:
        signs = {
            kind: [sign for sign in found if kind == "roster" or (sign.line > last.line) == later]
            for kind, found in part.signs.items()
        }
        return replace(part, events=[event for event in part.events if (event.line > last.line) == later], signs=signs)

    first, second = half(later=False), half(later=True)
    worked_later = part.life.progress > last.life.progress
    # The line's own time would make the pause between the two launches part of the second.
    times = (event.time for event in second.events if event.stamped)
    return (
        replace(first, life=last.life, ended=last.time, last_progress=None if worked_later else part.last_progress),
        replace(
            second,
            line=last.line + 1,
            life_at_start=last.life,
            opened=None,
            started=next(times, None),
            last_progress=part.last_progress if worked_later else None,
        ),
    )
