"""Whether a launch reached its end, and how long it took. Both are said only with proof."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from firstfault.job.parts import DEATHS, Part
from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import Event, Sign
from firstfault.model.time import seconds_from

BUFFERED_PROGRESS = 60  # lines of other ranks that may still come out after one has finished
_CLOCK = re.compile(r"\d\d:\d\d:\d\d")


def with_ending(part: Part, knowledge: Knowledge) -> Part:
    signs = [sign for sign in part.marked("completed") if not _is_hollow(sign, part)]
    completed = bool(signs) and _all_workers_left(signs, part) and not _went_on(signs[-1], part, knowledge)
    return replace(part.with_marked({"completed": signs}), completed=completed)


def has_ended_well(parts: Sequence[Part]) -> bool:
    return any(part.completed or (part.marked("ready") and part.marked("shutdown")) for part in parts)


def _is_hollow(sign: Sign, part: Part) -> bool:
    """A script prints its closing line even if the launcher above it has just reported a failure.

    Some trainers print theirs on the way out of an exception too.
    """
    return any(
        event.line < sign.line and event.life.progress == sign.life.progress
        for event in part.events
        if (event.form == "fatal" and event.is_verdict) or (event.exception and "regardless" in sign.values)
    )


def _all_workers_left(signs: list[Sign], part: Part) -> bool:
    """A launcher that reports on each worker must have done so for all."""
    if not all("exited" in sign.values for sign in signs):
        return True
    return len(signs) >= sum("spawned" in sign.values for sign in part.marked("roster"))


def _went_on(sign: Sign, part: Part, knowledge: Knowledge) -> bool:
    """One stage may complete and the next begin."""
    if part.life.progress - sign.life.progress >= BUFFERED_PROGRESS:
        return True
    if any(
        phase.line > sign.line and knowledge.markers[phase.marker].phase != "saving" for phase in part.marked("phase")
    ):
        return True
    return any(_is_no_teardown(event, knowledge) for event in part.events if event.line > sign.line)


def _is_no_teardown(event: Event, knowledge: Knowledge) -> bool:
    """Processes that exit lose their peers and trip over what is already gone, but meet no new fault."""
    if event.form in ("mild", "ignored"):
        return False
    rule = knowledge.rules.get(event.rule or "")
    if rule is None:
        return event.form in DEATHS
    gave_up = rule.role == "wrapper" and (rule.category == "unknown" or rule.scope == "job")
    return rule.fatal != "hint" and (rule.role == "cause" or rule.category == "hang" or gave_up)


def seconds_of(parts: Iterable[Part]) -> float | None:
    """By each log's own clock, so that zones do not matter."""
    spans = [
        span for part in parts if (span := seconds_from(part.started or part.opened, part.ended)) and _is_timed(part)
    ]
    return round(max(spans), 3) if spans and max(spans) >= 1 else None


def _is_timed(part: Part) -> bool:
    """Stamps that stop before the work does measure only the start-up."""
    if not part.progress or part.last_progress or part.opened:
        return True
    done = part.life.progress
    return any(
        event.stamped and event.time == part.ended and event.life.progress == done for event in part.events
    ) or any(_CLOCK.search(sign.text) for sign in part.marked("completed"))
