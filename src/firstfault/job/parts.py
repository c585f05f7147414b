"""A part is all of one log that belongs to one launch."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise, starmap

from msgspec import Struct
from msgspec.structs import replace

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import NOBODY, Digest, Event, Life, Segment, Sign, Speaker
from firstfault.model.time import Stamp

REAL_PROGRESS = 3  # fewer lines may be a slow rank's last words
DEATHS = ("uncaught", "fatal")


class Part(Struct, frozen=True, eq=False, gc=False):
    digest: Digest
    line: int
    events: list[Event]
    signs: list[Sign]  # those whose markers are of one kind stand together
    kinds: Mapping[str, slice]  # where; the files of a large job share one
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
        return self.signs[self.kinds[kind]] if kind in self.kinds else ()

    def with_marked(self, marked: Mapping[str, Sequence[Sign]]) -> Part:
        """With other signs of these kinds."""
        signs, kinds = laid_out({**{kind: self.marked(kind) for kind in self.kinds}, **marked})
        return replace(self, signs=signs, kinds=kinds)


def laid_out(marked: Mapping[str, Sequence[Sign]]) -> tuple[list[Sign], Mapping[str, slice]]:
    return [*chain(*marked.values())], _places(tuple(marked), tuple(map(len, marked.values())))


@lru_cache(maxsize=256)
def _places(kinds: tuple[str, ...], counts: tuple[int, ...]) -> Mapping[str, slice]:
    return dict(zip(kinds, starmap(slice, pairwise(accumulate(counts, initial=0))), strict=True))


def part_of(digest: Digest, segment: Segment, knowledge: Knowledge) -> Part:
    signs = segment.signs
    if len(signs) < 2:  # as in most of a large job's files, which then need no list of their own
        kinds = _places((knowledge.markers[signs[0].marker].kind,), (1,)) if signs else _places((), ())
    else:
        marked: dict[str, list[Sign]] = {}
        for sign in signs:
            marked.setdefault(knowledge.markers[sign.marker].kind, []).append(sign)
        signs, kinds = laid_out(marked)
    return Part(
        digest,
        segment.line,
        segment.events,
        signs,
        kinds,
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
        for kind in piece.kinds:
            signs.setdefault(kind, []).extend(piece.marked(kind))
    return replace(
        first.with_marked(signs),
        events=[event for piece in pieces for event in piece.events],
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
            kind: [sign for sign in part.marked(kind) if kind == "roster" or (sign.line > last.line) == later]
            for kind in part.kinds
        }
        events = [event for event in part.events if (event.line > last.line) == later]
        return replace(part.with_marked(signs), events=events)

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
