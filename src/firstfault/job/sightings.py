"""All that the lines of a launch say about who its processes are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise, starmap

from msgspec import Struct
from msgspec.structs import replace

from firstfault.job.parts import Part
from firstfault.model.digest import NOBODY, Speaker

LONGEST_LIST = 1 << 17
NEXT_PID = 8  # how far the pids of two workers that were started in a row may be apart
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")

Sighting = tuple[Part, Speaker]


class Size(Struct, frozen=True):
    """How large the job says that it is."""

    world: int | None
    nodes: int | None
    members: list[Sighting]  # of the group that holds everyone, whose numbers in it are their ranks


def numbers_in(text: str) -> list[int]:
    """`0, 2-4` as 0, 2, 3, 4."""
    spans = [range(int(low), int(high or low) + 1) for low, high in _RANGE.findall(text)]
    return [number for span in spans if len(span) <= LONGEST_LIST for number in span]


def named_in(values: Mapping[str, str], prefix: str) -> list[Speaker]:
    """The processes that a line's `subject_` or `peer_` captures speak of."""
    if prefix not in " ".join(values):
        return []
    one = Speaker.from_values(values, prefix)
    for field in ("rank", "task"):
        if listed := numbers_in(values.get(prefix + field, "")):
            return [replace(one, **{field: number}) for number in listed]
    return [] if one == NOBODY else [one]


def subjects_in(values: Mapping[str, str], speaker: Speaker) -> list[Speaker]:
    """A launcher speaks of the workers beside it."""
    if not (named := named_in(values, "subject_")):
        return []
    beside = Speaker(node=speaker.node, task=speaker.task)
    return [subject.over(beside) for subject in named]


def size_of(parts: list[Part]) -> Size:
    signs = [(part, sign) for part in parts if "roster" in part.kinds for sign in part.marked("roster")]

    told = [sign.values for _, sign in signs]
    names = set().union(*told)

    def largest(name: str) -> int | None:
        found = {values.get(name, "") for values in told} if name in names else ()
        return max((int(text) for text in found if text.isdecimal() and len(text) < 7), default=None)

    last_rank, group = largest("last_rank"), largest("group_size") or 0
    world = largest("world") or (None if last_rank is None else last_rank + 1)
    members = [
        (part, replace(sign.speaker, rank=int(sign.values["group_rank"])))
        for part, sign in signs
        if sign.values.get("group_size") == str(group) and sign.speaker.rank is None
    ]
    # Groups of one size that stand side by side each number their members from zero.
    places = {(speaker.rank, speaker.host, speaker.pid) for _, speaker in members}
    if group >= (world or 0) and len(places) == len({rank for rank, _, _ in places}):
        return Size(world or group or None, largest("nodes"), members)
    return Size(world, largest("nodes"), [])


class Sightings:
    """Those who say most go first, so that a partial sighting finds the process that it belongs to."""

    def __init__(self, members: list[Sighting], parts: list[Part]) -> None:
        self._turns: list[tuple[list[Part], list[Speaker]]] = [([], []) for _ in range(8)]
        alone: dict[Part, Speaker | None] = {}  # a log's only member
        for part, speaker in members:
            self._add(part, (speaker,))
            alone[part] = None if part in alone else speaker
        for part in parts:
            member = alone.get(part)
            self._add(part, _beyond(member, part) if member else seen_in(part))
        self.speakers = [*chain.from_iterable(speakers for _, speakers in self._turns)]

    def __iter__(self) -> Iterator[Sighting]:
        return chain.from_iterable(starmap(zip, self._turns))

    def _add(self, part: Part, seen: Iterable[Speaker]) -> None:
        for speaker in seen:
            gaps = 4 * (speaker.rank is None) + 2 * (speaker.pid is None) + (speaker.local_rank is None)
            parts, speakers = self._turns[gaps]
            parts.append(part)
            speakers.append(speaker)


def _beyond(member: Speaker, part: Part) -> Iterable[Speaker]:
    """Without those that only repeat some of what is known of the log's one process."""
    seen, owner = seen_in(part), part.digest.owner
    if member.node or member.task is not None or not (owner.is_within(member) or owner.is_within(member.over(owner))):
        return seen
    return [one for one in seen if (one.rank is None and not one.pid) or not one.is_within(member)]


def seen_in(part: Part) -> dict[Speaker, None]:
    """In the order of the lines. NOBODY stands for the file's owner."""
    seen = dict.fromkeys((NOBODY, *part.speakers))
    for sign in part.signs:
        seen[sign.speaker] = None
    authors: dict[int, Speaker] = {}
    workers: list[Speaker] = []
    for event in part.events:
        # One line of a record may give the rank, and another the pid.
        seen[event.speaker] = None
        author = authors.setdefault(event.record, event.speaker)
        if author is not event.speaker and event.speaker.rank in (None, author.rank):
            author = authors[event.record] = author.over(event.speaker)
            seen[author] = None
        if "subject_" in " ".join(event.values):
            subjects = subjects_in(event.values, event.speaker)
            seen |= dict.fromkeys(subjects)
            workers += subjects if "subject_pid" in event.values else ()
    if workers and not part.one_process:
        seen |= dict.fromkeys(_numbered_by_pid(workers))
    return seen


def _numbered_by_pid(told: list[Speaker]) -> Iterator[Speaker]:
    """A launcher starts its workers in order, so pids number those of which it gives nothing else."""
    launchers: dict[Speaker, dict[int, list[Speaker]]] = {}
    for worker in told:
        if worker.pid:
            launchers.setdefault(Speaker(node=worker.node, task=worker.task), {}).setdefault(worker.pid, []).append(
                worker
            )
    for beside, workers in launchers.items():
        for pids in _runs(sorted(workers)):
            yield from (worker.over(beside) for worker in _numbered(pids, workers))


def _runs(pids: list[int]) -> Iterator[list[int]]:
    """The launchers of several nodes may share a console, but their workers' pids lie apart."""
    starts = [index for index, pid in enumerate(pids) if not index or pid - pids[index - 1] > NEXT_PID]
    return (pids[start:end] for start, end in pairwise([*starts, len(pids)]))


def _numbered(pids: list[int], told: dict[int, list[Speaker]]) -> list[Speaker]:
    known = [(index, worker) for index, pid in enumerate(pids) for worker in told[pid] if worker.local_rank is not None]
    if not known or any(worker.local_rank != index for index, worker in known):
        return []
    nodes = {(worker.rank - index, worker.host) for index, worker in known if worker.rank is not None}
    if len(nodes) != 1:
        return [] if nodes else [Speaker(local_rank=index, pid=pid) for index, pid in enumerate(pids)]
    first, host = nodes.pop()
    return [Speaker(first + index, index, host, pid) for index, pid in enumerate(pids)]
