"""One launch, as its logs describe it."""

from __future__ import annotations

from msgspec import Struct

from firstfault.job.course import Course, course_of
from firstfault.job.facts import Facts, Papers
from firstfault.job.parts import Part
from firstfault.job.roster import Roster
from firstfault.knowledge.base import Knowledge


class Job(Struct, frozen=True):
    parts: list[Part]
    roster: Roster
    course: Course
    facts: Facts


def job_of(parts: list[Part], knowledge: Knowledge, papers: Papers | None = None) -> Job:
    roster = Roster(parts)
    return Job(parts, roster, course_of(parts, roster, knowledge), Facts(parts, roster, papers))
