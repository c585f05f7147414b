"""Everything that only follows from the cause, listed once for each message."""

from __future__ import annotations

from collections import defaultdict
from typing import Literal

from firstfault.advise.naming import gist, quote, sentence, who
from firstfault.knowledge.prose import expand
from firstfault.model.report import Consequence
from firstfault.model.text import Text, verbatim
from firstfault.privacy.secrets import redact
from firstfault.reason.analysis import Analysis
from firstfault.reason.faults import Fault
from firstfault.reason.incidents import Incident, Insight, came_before

MOST_CONSEQUENCES = 20

Effect = Literal["victim", "wrapper", "aftermath"]
_MOST_TELLING_FIRST: tuple[str, ...] = ("victim", "wrapper", "aftermath")


def effects_of(analysis: Analysis) -> dict[str, list[Incident]]:
    """By kind of message, leaving out the causes and what is too slight to mention."""
    effects: dict[str, list[Incident]] = defaultdict(list)
    if not analysis.faults:
        return effects
    causes = {fault.incident.kind for fault in analysis.faults if not _is_known_by_its_waits(fault)}
    for incident in analysis.live:
        slight = incident.insight == Insight.ERROR or (incident.is_hint and incident.role == "cause")
        if not (incident.kind in causes or slight or incident.scope == "host" or _predates(incident, analysis)):
            effects[_listed_under(incident)].append(incident)
    return effects


def _is_known_by_its_waits(fault: Fault) -> bool:
    """In such a hang the cause is the rank that never came, and the timeouts are its effects."""
    return bool(fault.hang and fault.culprits.actors) and fault.incident.role != "cause"


def _listed_under(incident: Incident) -> str:
    """A stop is one consequence, whether a line logs it or an exception carries it."""
    return incident.rule.id if incident.rule and incident.is_stop else incident.kind


def _predates(incident: Incident, analysis: Analysis) -> bool:
    """A death may show in others' lines before it is told. Another error, or a stop, has no effects before it."""
    cause = analysis.faults[0].incident
    return (incident.role == "cause" or cause.is_stop) and came_before(incident, cause)


def consequences_of(effects: dict[str, list[Incident]], analysis: Analysis) -> tuple[Consequence, ...]:
    found = []
    for incidents in effects.values():
        first = incidents[0]
        actors = list(dict.fromkeys(actor for incident in incidents for actor in incident.actors))
        found.append(
            Consequence(
                role=effect_of(first),
                rule=first.event.rule,
                title=effect_title(first, who(actors, analysis.roster)),
                ranks=analysis.roster.ranks_of(actors),
                process_count=len(actors),
                count=sum(incident.event.count for incident in incidents),
                evidence=quote(first.part, first.event),
            )
        )
    return tuple(sorted(found, key=lambda effect: _MOST_TELLING_FIRST.index(effect.role))[:MOST_CONSEQUENCES])


def effect_of(incident: Incident) -> Effect:
    """What could have been a cause, but came later, is aftermath."""
    return incident.role if incident.role in ("wrapper", "victim") else "aftermath"


def effect_title(incident: Incident, subject: Text) -> Text:
    """A cause's title would claim too much for an error that only followed."""
    own_error = incident.role == "cause" and not incident.is_report
    return (None if own_error else rule_title(incident, subject)) or verbatim(gist(incident.event))


def rule_title(incident: Incident, subject: Text) -> Text | None:
    values = {name: redact(value) for name, value in incident.event.values.items()}
    return sentence(expand(incident.rule.title, values | {"who": subject})) if incident.rule else None
