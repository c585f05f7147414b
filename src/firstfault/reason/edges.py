"""Which candidate accounts for which. Nothing is the consequence of what came after it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from firstfault.reason.incidents import Incident, Insight, came_before

# These can be the mere symptom of a fault that something else reports.
SYMPTOMS = ("unknown", "network", "kernel-fault", "hardware", "hang", "stopped")
# A port that went down explains a broken transport; a lost file server, a wait.
HOST_HINTS = {"hardware": "network", "storage": "hang"}


class Edge(NamedTuple):
    kind: Literal["wraps", "waited-for", "signalled", "explains"]
    source: Incident
    effect: Incident


def link(source: Incident, effect: Incident) -> Edge:
    signalled = "stopped" in (source.category, effect.category) or source.role == "aftermath"
    return Edge("signalled" if signalled else "waited-for" if effect.role == "victim" else "wraps", source, effect)


def is_certain_consequence(incident: Incident) -> bool:
    """A process may die of its own error after some unnamed process's loss, or just as its launcher signals it."""
    earlier = incident.follows
    if earlier and incident.lethal and not incident.is_report:
        return earlier.is_stop or earlier.is_wait or earlier.actor is not None
    return earlier is not None


def accounts_for(source: Incident, effect: Incident) -> bool:
    """`source` is a likely cause."""
    if came_before(effect, source):
        return False
    if effect.is_relayed:
        return source.role == "cause" and not source.is_report
    if effect.is_timeout:
        return not source.is_stop if source.role == "cause" else source.is_relayed and came_before(source, effect)
    if effect.is_stop:
        passing = source.sequel == "shortly_before_end" and not source.raised
        return not (source.is_stop or source.outlived or passing)
    death = effect.is_report and effect.insight == Insight.VAGUE and source.lethal and not source.is_report
    return effect.role != "cause" or death or _trips_after(source, effect)


def _trips_after(raised: Incident, crash: Incident) -> bool:
    """A process that dies of an exception may still crash in a destructor. But a symptom may be a peer's."""
    native = crash.lethal and not (crash.events[0].exception or crash.is_report)
    own = raised.raised and raised.category not in SYMPTOMS and crash.may_share_process_with(raised)
    return native and own and came_before(raised, crash)


def explains(deeper: Incident, plain: Incident) -> bool:
    """Whether `deeper` tells more about the same fault."""
    if deeper.outlived or deeper.insight < Insight.SPECIFIC or deeper.insight <= plain.insight:
        return False
    if deeper.scope == "host" and deeper.is_hint:
        return HOST_HINTS.get(deeper.category) == plain.category
    symptom, alike = plain.category in SYMPTOMS, deeper.category == plain.category
    together = deeper.may_share_process_with(plain)
    if deeper.follows:
        # A library that times out may go on to say that the network or a device is to blame.
        return plain.is_wait and together and not deeper.raised and deeper.category in ("network", "hardware")
    if deeper.insight == Insight.ROOT or deeper.scope == "host":
        return symptom or alike or (together and not deeper.is_hint and plain.insight < Insight.SPECIFIC)
    if "stopped" in (deeper.category, plain.category) or deeper.sequel == "long_before_end":
        return alike
    leads_to_it = together and plain.insight == Insight.VAGUE and not came_before(plain, deeper)
    if deeper.is_hint:
        return leads_to_it and (alike or symptom)
    related = leads_to_it or alike or (symptom and plain.role == "cause") or (together and not plain.lethal)
    return related and not _trips_after(plain, deeper)
