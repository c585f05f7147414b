"""Where every rank that spoke was waiting, finds the one that waited for nobody."""

from __future__ import annotations

from collections import defaultdict

from msgspec.structs import replace

from firstfault.job.parts import Part
from firstfault.job.roster import Actor, Roster
from firstfault.job.sightings import numbers_in
from firstfault.reason.collectives import compare_collectives
from firstfault.reason.findings import Finding
from firstfault.reason.incidents import Incident, seconds_between
from firstfault.reason.stacks import compare_stacks, is_dump

TOGETHER, MUCH_LATER = 60, 300  # seconds
FEWEST_TO_COMPARE = 3


def find_the_silent(incidents: list[Incident], roster: Roster) -> Finding | None:
    """The surest way of telling comes first."""
    waits = [incident for incident in incidents if _is_a_wait(incident)]
    waiters = {wait.actor for wait in waits if wait.actor}
    if named := _follow_the_waits(waits, waiters, roster):
        return named if roster.ranks_of(named.culprits) else _with_rank(named, absentees(incidents, waiters, roster))
    return (
        compare_collectives(incidents, waiters, roster)
        or compare_stacks(incidents, roster)
        or _latecomer(waits, roster)
        or absentees(incidents, waiters, roster)
        or _unlinked(waits)
    )


def _is_a_wait(incident: Incident) -> bool:
    own = incident.role == "victim" and not incident.subjects and not is_dump(incident)
    return own and (incident.category == "hang" or "peer_rank" in incident.event.values)


def _follow_the_waits(waits: list[Incident], waiters: set[Actor], roster: Roster) -> Finding | None:
    links: dict[Actor, Incident] = {}
    for wait in waits:
        for event in wait.events:
            for peer in roster.peers(wait.actor, event.values) if event.values else ():
                if peer not in waiters:
                    links.setdefault(peer, replace(wait, event=event))
    # A peer whose log is missing may itself have been waiting.
    heard = [peer for peer in links if peer.node is not None]
    ends = heard or list(links)
    return Finding("end-of-waits", ends, "high" if len(heard) == 1 else "medium", link=links[ends[0]]) if ends else None


def _with_rank(named: Finding, absent: Finding | None) -> Finding:
    """The waits end at a device, whose rank only its silence can tell."""
    if absent and len(absent.culprits) == len(named.culprits) == 1:
        return replace(named, culprits=[absent.culprits[0].also(named.culprits[0])], confidence="medium")
    return named


def _latecomer(waits: list[Incident], roster: Roster) -> Finding | None:
    """Where all timed out, one that did so long after the rest had begun to wait only then."""
    firsts = {wait.actor: wait for wait in reversed(waits) if wait.actor and wait.event.stamped}
    if not roster.world or len(firsts) < max(roster.world, FEWEST_TO_COMPARE):
        return None
    any_wait = next(iter(firsts.values()))
    times = {actor: seconds_between(any_wait, wait) or 0 for actor, wait in firsts.items()}
    first, *_, usual, last = sorted(times.values())
    if usual - first > TOGETHER or last - usual < MUCH_LATER:
        return None
    return Finding("came-late", [max(times, key=times.__getitem__)], details={"seconds": round(last - usual)})


def _unlinked(waits: list[Incident]) -> Finding | None:
    """Called where every peer that was waited for was itself waiting."""
    linking = any("link" in event.values for wait in waits for event in wait.events)
    return Finding("unlinked", []) if linking else None


def absentees(incidents: list[Incident], complainers: set[Actor], roster: Roster) -> Finding | None:
    """The few ranks that did not complain although their output is here."""
    spoke = set(roster.ranks_of(complainers))
    if not spoke or roster.filtered:
        return None
    heard = set(roster.ranks_of(actor for actor in roster.actors if actor.node is not None))
    lists = {event.values.get("members", "") for incident in incidents for event in incident.events}
    members = {rank for listed in lists for rank in numbers_in(listed)}
    silent = (members or set(range(max(roster.world or 0, max(heard | spoke) + 1)))) - spoke
    if not silent:
        everyone = bool(roster.world or members) and _in_one_collective(incidents)
        return Finding("all-arrived", [], details={"count": len(spoke)}) if everyone else None
    shown = _shown_on_consoles(incidents, complainers, roster)
    present = silent if roster.whole and shown else silent & (heard | shown)
    few = len(silent) <= len(spoke)
    if present != silent and not (few and len(present) == 1):
        return Finding("unheard", [], details={"count": len(silent - present)})
    return (
        Finding(
            "silent" if present <= heard else "silent-among",
            [roster.of_rank(rank) for rank in sorted(present)],
            "medium" if len(present) == 1 else "low",
            {"count": len(spoke)},
        )
        if few
        else None
    )


def _in_one_collective(incidents: list[Incident]) -> bool:
    """Only counters show this; a bare timeout does not."""
    return len({(i.event.values.get("seq"), i.event.values["op"]) for i in incidents if "op" in i.event.values}) == 1


def _shown_on_consoles(incidents: list[Incident], complainers: set[Actor], roster: Roster) -> set[int]:
    """A console shows the ranks between those that it shows, and nodes hold ranks in pairs."""
    consoles: dict[Part, set[Actor]] = defaultdict(set)
    for incident in incidents:
        if incident.actor and incident.actor in complainers and not incident.part.one_process:
            consoles[incident.part].add(incident.actor)
    spans = [(ranks[0], ranks[-1]) for ranks in map(roster.ranks_of, consoles.values()) if ranks]
    return {rank for low, high in spans for rank in range(low & ~1, (high | 1) + 1)}
