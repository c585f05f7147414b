"""The steps of reasoning, in order, for one launch. `docs/reasoning.md` states the model."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from firstfault.job.endings import has_ended_well
from firstfault.job.job import Job
from firstfault.job.parts import Part
from firstfault.job.roster import Roster
from firstfault.knowledge.base import Knowledge
from firstfault.reason.collectives import without_finished_waits
from firstfault.reason.faults import Fault, Faults
from firstfault.reason.features import Features
from firstfault.reason.hangs import find_the_silent
from firstfault.reason.hosts import without_unrelated
from firstfault.reason.incidents import Incident, incident_of, incidents_of
from firstfault.reason.numeric import divergence_of
from firstfault.reason.ranking import Ranking, rank
from firstfault.reason.sequels import Sequels
from firstfault.reason.silence import Silence, silence_of
from firstfault.reason.story import with_consequences
from firstfault.reason.torn import with_torn_marked


class Analysis(Struct, frozen=True):
    job: Job
    parts: list[Part]
    roster: Roster
    incidents: list[Incident]
    live: list[Incident]  # those that the job did not outlive
    silence: Silence | None  # before the job was stopped
    ranking: Ranking
    faults: list[Fault]  # the cause, then independent others; none if the job did not fail
    ended_well: bool


def analyse(job: Job, knowledge: Knowledge, good: Analysis | None = None) -> Analysis:
    """`good` is a run of the same job that went well. If it failed after all, it vouches only for what it outlived."""
    parts, roster, sequels = job.parts, job.roster, Sequels(job.parts)
    found = with_torn_marked([i for part in parts for i in sequels.of(incidents_of(part, knowledge, roster))])
    incidents = without_finished_waits(without_unrelated(list(with_consequences(found)), parts))
    incidents += _ruin(job, incidents, knowledge)
    live = [incident for incident in incidents if not incident.outlived]
    hang = find_the_silent(live, roster) if any(incident.role == "victim" for incident in live) else None
    silence = silence_of(job, knowledge)
    harmless = [incident for incident in good.incidents if incident.outlived or not good.faults] if good else []
    ranking = rank(incidents, Features(incidents, parts, hang, harmless, silent=bool(silence and silence.is_hang)))
    faults = Faults(job, live, knowledge, hang, silence).of(ranking)
    return Analysis(job, parts, roster, incidents, live, silence, ranking, faults, not faults and has_ended_well(parts))


def _ruin(job: Job, incidents: list[Incident], knowledge: Knowledge) -> list[Incident]:
    """A loss that went bad for good, unless the job noticed it and died saying so."""
    noticed = any(incident.category == "numeric" and incident.sequel == "ended_its_process" for incident in incidents)
    if noticed or not (divergence := divergence_of(job)) or divergence.event.rule not in knowledge.rules:
        return []  # a site may have disabled the rule
    incident = incident_of(divergence.part, [divergence.event], knowledge, job.roster)
    return [replace(incident, sequel="never_recovered")] if incident else []
