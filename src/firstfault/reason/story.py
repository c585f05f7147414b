"""Reads a log forwards, to find what came after its process was already a victim, or the job was stopped."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from firstfault.job.roster import Actor
from firstfault.reason.incidents import Incident, Insight


def with_consequences(incidents: Iterable[Incident]) -> Iterator[Incident]:
    """Each with the one that it `follows`."""
    stories: dict[object, _Story] = defaultdict(_Story)
    for incident in incidents:
        if not incident.outlived and incident.scope != "host" and len(incident.part.events) > 1:
            story = stories[incident.part]
            earlier = story.before(incident)
            incident = replace(incident, follows=earlier) if earlier else incident
            story.add(incident)
        yield incident


class _Story(Struct):
    """What a log has told so far."""

    doomed: dict[Actor | None, Incident] = {}  # victims, and the survivors that a launcher signalled
    stop: Incident | None = None  # from outside
    timeout: Incident | None = None
    verdict: Incident | None = None  # the launcher reported a failure
    giving_up: Incident | None = None  # a parent process said that it could not go on

    def before(self, later: Incident) -> Incident | None:
        if not later.is_report:
            timeout = self.timeout if later.role == "cause" and not later.actor else None
            return self.stop or timeout or self.doomed.get(later.actor)
        if later.is_stop:
            return self.timeout or self.verdict
        if later.insight >= Insight.SPECIFIC:
            return None  # it tells a reason, and schedulers and kernels speak last
        if later.subjects and all(self.doomed.get(s) and self.doomed[s].is_report for s in later.subjects):
            return self.doomed[later.subjects[0]]
        if later.role != "cause":
            return self.stop
        # Whoever gives up may kill what is left. But a verdict that named nobody may only be this report's heading.
        cleared_away = later.category == "unknown" and not any(s.facts.local_rank is not None for s in later.subjects)
        verdict = self.verdict if self.verdict and (self.verdict.subjects or not later.subjects) else None
        return self.stop or self.timeout or ((self.giving_up or verdict) if cleared_away else None)

    def add(self, incident: Incident) -> None:
        if incident.is_stop:
            self.stop = self.stop or (incident if incident.lethal else None)
        elif incident.is_report and incident.role == "aftermath":
            self.doomed |= dict.fromkeys(incident.subjects, incident)
        elif incident.is_report:
            self.verdict = self.verdict or (None if incident.category == "stopped" or incident.follows else incident)
        elif incident.role == "wrapper" and not incident.is_rank:
            self.giving_up = incident
        elif incident.is_timeout or (incident.role == "victim" and incident.lethal):
            self.doomed.setdefault(incident.actor, incident)
            self.timeout = self.timeout or (incident if incident.is_wait else None)
