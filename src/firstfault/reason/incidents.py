"""Unwraps each record to its most specific line, and says whose it is."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum

from msgspec import Struct

from firstfault.job.parts import DEATHS, Part
from firstfault.job.roster import Actor, Roster
from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.schema import Rule
from firstfault.model.digest import Event
from firstfault.model.report import Category, Role
from firstfault.model.time import seconds_from

CLOCK_SLACK = 120  # seconds between hosts


class Insight(IntEnum):
    """How much a line tells about a failure."""

    NOISE = 0
    AFTERMATH = 1
    WRAPPER = 2
    ERROR = 3  # no rule knows it
    EXCEPTION = 4  # no rule knows it
    VAGUE = 5
    VICTIM = 6
    SPECIFIC = 7
    ROOT = 8


_INSIGHTS = {insight.name.lower(): insight for insight in Insight}
_NOBODY: list[Actor] = []


class Incident(Struct, frozen=True, eq=False, gc=False):
    """One record: a traceback with its chain and its message, or a single line."""

    part: Part
    events: list[Event]
    event: Event
    rule: Rule | None
    insight: Insight
    role: Role
    category: Category
    scope: str
    kind: str  # the same for the same fault on different ranks
    lethal: bool  # printed only by a process that is going down
    raised: bool
    actor: Actor | None
    subjects: list[Actor]
    wrapped: bool = False  # its record ends by saying only that something failed
    # Known only once the rest of the launch is:
    sequel: str = "last_words"  # the feature for what happened after it
    outlived: bool = False  # the job went on afterwards
    torn: bool = False  # another process has the same line whole
    follows: Incident | None = None  # what had already made its process a victim, or stopped the job

    @property
    def is_hint(self) -> bool:
        return self.rule is not None and self.rule.fatal == "hint" and not self.lethal

    @property
    def is_critical(self) -> bool:
        """No rule knows it, but it was logged at the gravest level that does not itself end a process."""
        return self.insight == Insight.ERROR and "CRITICAL" in self.event.text.removesuffix(self.event.message)

    @property
    def is_after_shutdown(self) -> bool:
        return "shutdown" in self.part.kinds and any(s.line <= self.event.line for s in self.part.marked("shutdown"))

    @property
    def actors(self) -> list[Actor]:
        """Whom it is about."""
        return self.subjects or ([self.actor] if self.actor else [])

    @property
    def is_report(self) -> bool:
        """Whether a launcher, scheduler or kernel speaks here of others."""
        return bool(self.subjects) or self.scope != "process"

    @property
    def is_stop(self) -> bool:
        return self.role == "cause" and self.category == "stopped"

    @property
    def is_rank(self) -> bool:
        return self.actor is not None and self.actor.is_rank

    @property
    def is_relayed(self) -> bool:
        """A wrapper that at least tells the kind of fault."""
        return self.role == "wrapper" and self.raised and self.category != "unknown"

    @property
    def is_wait(self) -> bool:
        return self.role == "victim" and self.category == "hang"

    @property
    def is_timeout(self) -> bool:
        """A wait that was given up, not one that is only being warned of."""
        return self.is_wait and self.event.form != "mild" and not self.is_hint

    def may_share_process_with(self, other: Incident) -> bool:
        return self.actor is other.actor if self.actor and other.actor else self.part is other.part


def incidents_of(part: Part, knowledge: Knowledge, roster: Roster) -> list[Incident]:
    if len(part.events) == 1:  # as in most of a large job's files
        return [incident] if (incident := incident_of(part, part.events, knowledge, roster)) else []
    records: dict[int, list[Event]] = {}
    grouped: list[list[Event]] = []
    for event in part.events:
        # Two ranks' messages may share a line, and so a record's number.
        if (event.record == event.line and event.link != "instead") or event.record not in records:
            grouped.append([])
            records[event.record] = grouped[-1]
        records[event.record].append(event)
    return [incident for events in grouped if (incident := incident_of(part, events, knowledge, roster))]


class _Line(Struct, gc=False):
    event: Event
    rule: Rule | None
    insight: Insight


def _known(event: Event, knowledge: Knowledge) -> _Line:
    if event.rule is None:
        return _Line(event, None, Insight.EXCEPTION if event.exception or event.form == "fatal" else Insight.ERROR)
    rule = knowledge.rules[event.rule]
    return _Line(event, rule, _INSIGHTS[rule.depth if rule.role == "cause" else rule.role])


def incident_of(part: Part, events: list[Event], knowledge: Knowledge, roster: Roster) -> Incident | None:
    best = line = _known(events[0], knowledge)
    speaker, died, raised = events[0].speaker, events[0].form in DEATHS, bool(events[0].exception)
    accidental = False
    for event in events[1:]:
        line = _known(event, knowledge)
        speaker = speaker.over(event.speaker)
        died, raised = died or event.form in DEATHS, raised or bool(event.exception)
        accidental |= event.link == "during" and event.template != best.event.template
        if line.insight == Insight.NOISE and event.exception and not accidental:
            return None
        best = line if _tells_more(line, best, accidental=accidental) else best
    event, rule, insight, speaker = best.event, best.rule, best.insight, best.event.speaker.over(speaker)
    if insight == Insight.NOISE:
        return None
    subjects = (roster.subjects(part, speaker, event.values) if event.values else None) or _NOBODY
    if rule:
        role, category, scope = rule.role, rule.category or "unknown", rule.scope
    else:
        role, category, scope = "cause", "program" if insight == Insight.EXCEPTION else "unknown", "process"
    actor = None if subjects or scope != "process" else roster.find(part, speaker)
    kind = rule.id if rule and not (insight == Insight.VAGUE and event.exception) else event.template[:120]
    lethal, wrapped = died and scope != "host", line.insight == Insight.WRAPPER
    return Incident(
        part, events, event, rule, insight, role, category, scope, kind, lethal, raised, actor, subjects, wrapped
    )


def _tells_more(line: _Line, best: _Line, *, accidental: bool) -> bool:
    new, rule, rival = line.event, line.rule, line.insight
    old, old_rule, insight = best.event, best.rule, best.insight
    if accidental and insight > Insight.ERROR:
        # What breaks while handling an error is secondary, unless the first was only a way of branching or polling.
        return insight == Insight.VICTIM if rule and rule.category == "stopped" else insight < Insight.VICTIM < rival
    if rule and old_rule and (insight, rival) == (Insight.VICTIM, Insight.VAGUE) and not new.exception:
        return rule.category == old_rule.category  # the detail under a headline that only says a peer was lost
    if rival != insight:
        return rival > insight
    if rule and old_rule:
        detail = insight == Insight.VICTIM and rule is old_rule and old.exception is not None and not new.exception
        return detail or old_rule.fatal == "hint" != rule.fatal
    # An exception raised in place of another explains it; one raised from another adds little, unless that was terse.
    terse = len(old.message.split()) <= 2 and len(new.message) > len(old.message)
    return insight == Insight.EXCEPTION and (new.link == "instead" or terse)


def seconds_between(first: Incident, second: Incident) -> float | None:
    """None where the two have no clock in common."""
    one, other = first.event, second.event
    if one.arrived and other.arrived and not (one.stamped and other.stamped):
        return other.arrived.after(one.arrived)
    return seconds_from(one.time, other.time)


def came_before(first: Incident, second: Incident) -> bool:
    """For certain: in the same log, or by more than hosts' clocks differ."""
    if first.part is second.part:
        return first.event.line < second.event.line
    return first.event.stamped and (seconds_between(first, second) or 0) > CLOCK_SLACK


def earliest(incidents: Iterable[Incident]) -> Incident:
    heads: dict[Part, Incident] = {}
    for incident in incidents:
        if heads.setdefault(incident.part, incident).event.line > incident.event.line:
            heads[incident.part] = incident
    first, *rest = heads.values()
    for rival in rest:
        gap = seconds_between(first, rival)
        if (gap is not None and gap < 0) or (not gap and first.actor is None and rival.actor is not None):
            first = rival
    return first
