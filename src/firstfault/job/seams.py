"""The parser cuts a log wherever a launch may begin. Here the cuts that were only a slow rank or node are undone."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from itertools import pairwise, starmap
from typing import NamedTuple

from msgspec.structs import replace

from firstfault.job.parts import DEATHS, REAL_PROGRESS, Part, joined, part_of
from firstfault.job.sightings import numbers_in
from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import Digest, Event, Seam
from firstfault.model.time import Stamp, seconds_from

REAL_START = 20  # logged lines
RECENT = 2000  # events above a cut that bear on it
LATE_NODE = 120  # seconds by which the nodes of one launch may start apart
QUICKEST_START = 1  # seconds
BANNER_END = 20  # characters
LONG_WAIT = 3600
STARTS = frozenset(("launch", "start", "phase", "ready"))
ENDS = frozenset(("completed", "shutdown"))


class Side(NamedTuple):
    """What the lines on one side of a cut show."""

    started: Stamp | None
    ended: Stamp | None
    logged: int
    progress: int
    signs: set[str]  # kinds
    roles: list[str]  # in order, of the events that can end a process; a scheduler's word on the cause is a `report`
    died: bool
    judged: bool  # a launcher or scheduler gave its verdict
    workers: set[str]  # of whom it spoke
    ranks: set[int]  # that were in trouble
    banners: frozenset[str] = frozenset()  # how they end
    tasks: frozenset[int] = frozenset()  # whose end a scheduler told


class Cut(NamedTuple):
    seam: Seam
    above: Side
    below: Side
    judged_later: bool  # anywhere below

    @property
    def worked(self) -> bool:
        return self.below.progress >= REAL_PROGRESS

    @property
    def has_own_story(self) -> bool:
        """A second death that a scheduler or supervisor then explains is still the first launch's."""
        explained = "report" in self.below.roles and self.seam != "restart"
        return self.worked or explained or "cause" in self.below.roles

    @property
    def pause(self) -> float:
        return seconds_from(self.above.ended, self.below.started) or 0

    @property
    def started_together(self) -> bool:
        apart = seconds_from(self.above.started, self.below.started)
        return apart is not None and abs(apart) < LATE_NODE


def uncut(digest: Digest, knowledge: Knowledge) -> list[Part]:
    if len(digest.segments) == 1:
        return [part_of(digest, digest.segments[0], knowledge)]
    pieces = [part_of(digest, segment, knowledge) for segment in digest.segments]
    pieces = [*starmap(_without_carried, pairwise(pieces)), pieces[-1]]
    last_verdict = max((piece.line for piece in pieces if _has_verdict(piece.events, knowledge)), default=0)
    is_undone = is_false_in_own_file if pieces[0].one_process else is_false
    groups, recent = [[pieces[0]]], deque(pieces[0].events, maxlen=RECENT)
    for piece, segment in zip(pieces[1:], digest.segments[1:], strict=True):
        above, below = _side(groups[-1], recent, knowledge), _side([piece], piece.events, knowledge)
        if segment.seam != "mistaken" and not is_undone(
            Cut(segment.seam, above, below, judged_later=piece.line <= last_verdict)
        ):
            groups.append([])
            recent.clear()
        groups[-1].append(piece)
        recent.extend(piece.events)
    return [joined(group) for group in groups]


def _without_carried(above: Part, below: Part) -> Part:
    """A cut may fall inside a chain of exceptions, whose first links the parser then repeats below it."""
    carried = {event.line for event in below.events if event.line < below.line}
    return replace(above, events=[event for event in above.events if event.line not in carried])


def is_false_in_own_file(cut: Cut) -> bool:
    """No slower rank writes here, so only a few last words can be of the same launch."""
    says_little = not cut.below.signs and cut.below.logged < REAL_PROGRESS
    return says_little and not cut.has_own_story and cut.pause < LATE_NODE


def is_false(cut: Cut) -> bool:
    if cut.seam == "banner":
        return _is_a_late_node(cut) or _is_a_flushed_banner(cut) or _is_a_preamble(cut.above)
    if cut.pause < LONG_WAIT and (_is_flushed_late(cut) if cut.above.judged else _is_still_running(cut)):
        return True
    if _is_a_late_victim(cut) or _is_a_survivor(cut) or _is_another_task(cut):
        return True
    return not cut.has_own_story and _shows_no_start(cut)


def _is_a_survivor(cut: Cut) -> bool:
    """The other ranks work on until they are stopped: for a step or two, or without the pause that a start takes."""
    at_once = 0 < cut.pause < QUICKEST_START if cut.worked else cut.pause < LATE_NODE
    return cut.seam == "resumed" and at_once and not cut.below.signs & STARTS and "cause" not in cut.below.roles


def _is_another_task(cut: Cut) -> bool:
    """Unless it says that it ends the step, a scheduler lets the other tasks run on, and tells each one's end."""
    above, below = cut.above, cut.below
    others = bool(above.tasks and below.tasks) and above.tasks.isdisjoint(below.tasks)
    return others and "aftermath" not in above.roles and "report" not in above.roles


def _is_a_late_node(cut: Cut) -> bool:
    only_waited = "victim" in cut.below.roles and not cut.has_own_story
    return cut.started_together and only_waited and not cut.above.signs & ENDS


def _is_a_late_victim(cut: Cut) -> bool:
    """Another node's ranks time out long after the first was judged. A launch of their own would have had a start."""
    return cut.seam == "restart" and cut.below.roles[:1] == ["victim"] and not (cut.below.signs or cut.worked)


def _is_a_preamble(above: Side) -> bool:
    """An echoed command may read like a step."""
    return not (above.roles or above.signs & (STARTS | ENDS)) and above.progress < REAL_PROGRESS


def _is_a_flushed_banner(cut: Cut) -> bool:
    """A launcher that prints its banner unflushed leaves it for the log's last lines."""
    below = cut.below
    only_leaves = below.signs == {"launch"} and set(below.roles) <= {"aftermath"}
    return only_leaves and not (below.logged or below.progress) and below.banners.isdisjoint(cut.above.banners)


def _is_flushed_late(cut: Cut) -> bool:
    """Below a verdict: the launcher still speaks of the same workers, or a worker's death came out after it."""
    if not cut.below.workers.isdisjoint(cut.above.workers):
        return True
    unjudged_death = cut.below.died and not cut.below.judged
    opens_anew = cut.seam == "reopened" and "cause" in cut.below.roles
    # A launcher that announced one launch would have announced the next.
    unannounced = "launch" in cut.above.signs and cut.pause <= 0
    return unjudged_death and not opens_anew and (unannounced or -LONG_WAIT < cut.pause < 0)


def _is_still_running(cut: Cut) -> bool:
    above, below = cut.above, cut.below
    if above.signs & ENDS:
        return False
    starting_up = not (above.progress or above.died or "phase" in above.signs)
    if cut.seam == "reopened" and starting_up:
        return True  # errors that were caught during start-up, and a slower rank
    other_ranks = bool(above.ranks and below.ranks) and above.ranks.isdisjoint(below.ranks)
    # Under a launcher, a launch lasts until the launcher has had its say.
    return not cut.worked and (cut.judged_later or other_ranks or not above.roles)


def _shows_no_start(cut: Cut) -> bool:
    if cut.below.roles:
        return cut.below.logged < REAL_START or cut.started_together
    # A child process, started for a last upload or a save, repeats the warnings that the job began with.
    nothing_changed = not cut.above.died and not cut.below.signs & STARTS
    return cut.below.logged < REAL_START or nothing_changed


def _side(pieces: list[Part], events: Iterable[Event], knowledge: Knowledge) -> Side:
    life = pieces[-1].life.since(pieces[0].life_at_start)
    last_death = max((event.line for event in events if event.form in DEATHS), default=0)
    finished = any(sign.line > last_death for piece in pieces for sign in piece.marked("completed"))
    banners = (sign for piece in pieces for sign in piece.marked("launch"))
    return Side(
        started=next((piece.started for piece in pieces if piece.started), None),
        ended=next((piece.ended for piece in reversed(pieces) if piece.ended), None),
        logged=life.logged,
        progress=life.progress,
        signs={kind for piece in pieces for kind in piece.kinds if finished or kind != "completed"},
        roles=list(dict.fromkeys(role for event in events if (role := _role_if_serious(event, knowledge)))),
        died=any(event.form in DEATHS for event in events),
        judged=_has_verdict(events, knowledge),
        workers={event.values["subject_pid"] for event in events if "subject_pid" in event.values},
        ranks={event.speaker.rank for event in events if event.speaker.rank is not None},
        banners=frozenset(knowledge.masks.template(sign.text)[-BANNER_END:] for sign in banners),
        tasks=frozenset(task for event in events for task in numbers_in(event.values.get("subject_task", ""))),
    )


def _has_verdict(events: Iterable[Event], knowledge: Knowledge) -> bool:
    return any(event.rule and (event.is_verdict or knowledge.rules[event.rule].scope == "job") for event in events)


def _role_if_serious(event: Event, knowledge: Knowledge) -> str | None:
    rule = knowledge.rules.get(event.rule or "")
    known = rule is not None and rule.fatal != "hint" and event.form != "mild"
    if not known and event.form not in (*DEATHS, "caught"):
        return None
    return "cause" if rule is None else "report" if rule.role == "cause" and rule.scope == "job" else rule.role
