"""Lays a launch out in lanes, one for each group of processes that fared alike."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec import Struct

from firstfault.advise.effects import effect_of, effect_title
from firstfault.advise.naming import quote, who
from firstfault.job.phases import Milestone
from firstfault.job.roster import Actor
from firstfault.model.evidence import Evidence
from firstfault.model.phases import PHASE_NAMES
from firstfault.model.report import Cause, Lane, Moment
from firstfault.model.text import Text
from firstfault.model.time import Stamp
from firstfault.privacy.secrets import redact
from firstfault.reason.analysis import Analysis
from firstfault.reason.incidents import Incident

MOST_MOMENTS = 6  # on a lane
MOST_LANES = 24

OTHERS = Text("launcher and unnamed processes", "启动器及未标明身份的进程")

State = Literal["culprit", "victim", "quiet", "other"]
_STATES: tuple[State, ...] = ("culprit", "victim", "quiet", "other")
_KIND = attrgetter("kind")


class Step(Struct, frozen=True, eq=False, gc=False):
    kind: str  # of message
    incident: Incident
    cause: Cause | None = None


Story = tuple[Step, ...]  # one of each kind


class Group(NamedTuple):
    state: State
    actors: list[Actor]
    story: Story


def timeline_of(
    causes: Sequence[Cause], effects: dict[str, list[Incident]], milestones: list[Milestone], analysis: Analysis
) -> tuple[Lane, ...]:
    groups = _groups(_stories(causes, effects, analysis), analysis)
    order = _order(groups, first=len(milestones))
    phases = [
        Moment(
            kind="phase",
            title=PHASE_NAMES[phase],
            order=number,
            time=sign.time.iso() if sign.time else None,
            evidence=Evidence(*part.digest.place(sign.line), redact(sign.text)),
        )
        for number, (phase, part, sign) in enumerate(milestones)
    ]
    lanes = []
    for state, actors, story in groups:
        label = who(actors, analysis.roster) if actors else OTHERS
        moments = [_moment(step, order[step], label if actors else None, analysis) for step in story]
        moments = [*(phases if actors or len(groups) == 1 else ()), *sorted(moments, key=lambda moment: moment.order)]
        processes = tuple(actor.process for actor in actors)
        lanes.append(Lane(state=state, label=label, processes=processes, moments=tuple(moments)))
    return tuple(lanes)


def _stories(
    causes: Sequence[Cause], effects: dict[str, list[Incident]], analysis: Analysis
) -> dict[Actor | None, Story]:
    roster = analysis.roster
    stories: dict[Actor | None, Story] = {actor: () for actor in roster.actors if roster.rank_of(actor) is not None}
    for fault, cause in zip(analysis.faults, causes, strict=True):
        unnamed: list[Actor | None] = [None] if fault.incident.role == "cause" else []
        for actor in fault.culprits.actors or unnamed:
            steps = (*stories.get(actor, ()), Step(f"cause {fault.incident.kind}", fault.incident, cause))
            stories[actor] = tuple({step.kind: step for step in steps}.values())
    for kind, incidents in effects.items():
        for incident in incidents:
            story = stories.get(actor := incident.actor if _is_worker(incident) else None, ())
            if len(story) < MOST_MOMENTS and kind not in map(_KIND, story):
                stories[actor] = (*story, Step(kind, incident))
    return stories


def _is_worker(incident: Incident) -> bool:
    actor = incident.actor
    return actor is not None and (incident.is_rank or actor.facts.name is not None or actor.facts.device is not None)


def _groups(stories: dict[Actor | None, Story], analysis: Analysis) -> list[Group]:
    culprits = {actor for fault in analysis.faults for actor in fault.culprits.actors}
    alike: dict[tuple[str, ...], Group] = {}
    for actor, story in stories.items():
        state: State = "culprit" if actor in culprits else "other" if actor is None else "victim" if story else "quiet"
        if (key := (state, *map(_KIND, story))) not in alike:
            alike[key] = Group(state, [], story)
        alike[key].actors.extend([actor] if actor else [])
    groups: list[Group] = []
    for group in sorted(alike.values(), key=lambda group: _STATES.index(group.state)):
        # Past the limit, a group joins the last one in the same state, so that no process is lost.
        if len(groups) >= MOST_LANES and groups[-1].state == group.state:
            groups[-1].actors.extend(group.actors)
        else:
            groups.append(group)
    return groups


def _order(groups: list[Group], first: int) -> dict[Step, int]:
    """Causes come first. The rest go by their place in one log, and by the clock across several."""
    steps = list(dict.fromkeys(step for group in groups for step in group.story))
    one_log = len({step.incident.part for step in steps}) == 1
    times = [time for step in steps if (time := step.incident.event.time)]
    timed = not one_log and len(times) == len(steps) and len({time.utc for time in times}) == 1

    culprits = {actor for group in groups if group.state == "culprit" for actor in group.actors}

    def place(step: Step) -> tuple[bool, float, int]:
        event = step.incident.event
        # With no clock in common: the culprit's own end, then the others', then the launcher's word.
        turn = 0 if one_log or step.incident.actor in culprits else 2 if step.incident.scope == "job" else 1
        later = event.time.after(times[0]) if timed and event.time else turn
        return step.cause is None, later, event.line

    return {step: number for number, step in enumerate(sorted(steps, key=place), first)}


def _moment(step: Step, order: int, label: Text | None, analysis: Analysis) -> Moment:
    incident, cause = step.incident, step.cause
    silent = cause is not None and incident.role != "cause"  # the time of another's complaint is not the culprit's
    time = None if silent else _own_time(incident, analysis)
    return Moment(
        kind="cause" if cause else effect_of(incident),
        title=cause.title if cause else effect_title(incident, label or who(incident.actors, analysis.roster)),
        order=order,
        time=time.iso() if time else None,
        evidence=cause.evidence[0] if cause else quote(incident.part, incident.event),
    )


def _own_time(incident: Incident, analysis: Analysis) -> Stamp | None:
    """A stamp from another clock, such as an epoch among local times, would be hours off."""
    started = incident.part.started
    stamps = (event.time for event in (incident.event, *incident.events) if event.stamped)
    if not any(part.started for part in analysis.parts):
        return incident.event.arrived
    return next((stamp for stamp in stamps if stamp and started and stamp.utc == started.utc), None)
