"""Names every process that hit the cause itself, and none of its victims."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import NamedTuple

from firstfault.job.parts import Part
from firstfault.job.roster import Actor, Roster
from firstfault.model.digest import NOBODY
from firstfault.reason.hangs import absentees
from firstfault.reason.hosts import on_vanished_hosts
from firstfault.reason.incidents import Incident


class Culprits(NamedTuple):
    actors: list[Actor]
    inferred: bool  # from the launcher's word or by elimination, not from the cause's own lines
    doubtful: bool = False  # more are named than died of it, or by their devices alone


def culprits_of(chosen: Incident, same: list[Incident], live: list[Incident], roster: Roster) -> Culprits:
    named = _actors_of(same)
    if disputed := _disputed(same, roster):
        return Culprits(disputed, inferred=False)
    if roster.ranks_of(named) or chosen.category == "stopped":
        return Culprits(named, inferred=False)
    if chosen.scope != "process":
        guessed = _first_to_fall_ill(live, roster)
    elif any(actor.facts.name for actor in named):
        guessed = []  # a server's own process, which is no rank
    else:
        guessed = _by_inference(chosen, same, live, roster)
        guessed = [guessed[0].also(named[0])] if len(named) == len(guessed) == 1 else guessed
    doubtful = chosen.raised and len(guessed) > sum(map(_repeats, same))
    if (doubtful or (roster.whole and not guessed)) and (owners := _owners_of_devices(same, guessed, roster)):
        return Culprits(owners, inferred=True, doubtful=True)
    better = roster.ranks_of(guessed) or (chosen.scope == "process" and not named)
    return Culprits(guessed, inferred=True, doubtful=doubtful) if better else Culprits(named, inferred=False)


def _owners_of_devices(same: list[Incident], suspects: list[Actor], roster: Roster) -> list[Actor]:
    """On one node, a worker mostly uses the device of its own number."""
    devices = [incident.event.speaker.device for incident in same if incident.lethal]
    known = [actor for actor in suspects or roster.actors if actor.is_rank and roster.rank_of(actor) in devices]
    return known if roster.one_node and len(known) == sum(i.event.count for i in same if i.lethal) else []


def _actors_of(incidents: Iterable[Incident]) -> list[Actor]:
    return list(dict.fromkeys(actor for incident in incidents for actor in incident.actors))


def _disputed(same: list[Incident], roster: Roster) -> list[Actor]:
    """Where each report names two ranks that disagree, the one in all of them, or else both."""
    pairs = [
        {incident.actor, *roster.peers(incident.actor, incident.event.values)}
        for incident in same
        if incident.actor and incident.category == "hang" and "peer_rank" in incident.event.values
    ]
    return sorted(set.intersection(*pairs), key=lambda actor: actor.facts.rank or 0) if pairs else []


def _died_of_its_own(incident: Incident) -> bool:
    return incident.role == "cause" and incident.lethal and not incident.follows and not incident.is_stop


def _first_to_fall_ill(live: list[Incident], roster: Roster) -> list[Actor]:
    """The kernel or the scheduler speaks of a device or a job, and the ranks' own deaths say whose it was."""
    ill = [i for i in live if _died_of_its_own(i) and i.scope != "host" and roster.ranks_of(i.actors)]
    return _actors_of(incident for incident in ill if incident.rule is ill[0].rule)


def _by_inference(chosen: Incident, same: list[Incident], live: list[Incident], roster: Roster) -> list[Actor]:
    lost = (i for i in live if i.role == "victim" and i.category != "stopped" and not i.follows)
    victims = {i.actor for i in lost if i.actor} - {i.actor for i in live if _died_of_its_own(i)}
    return (
        _first_rank(chosen, roster)
        or _raised_it(chosen, live)
        or _all_workers(same, live, roster)
        or _by_verdict(chosen, same, live, victims)
        or _by_count(same, live, victims, roster)
        or _the_one_that_gave_up(chosen, live, victims)
    )


def _first_rank(chosen: Incident, roster: Roster) -> list[Actor]:
    functions = chosen.rule.rank_0_in if chosen.rule else ()
    return [roster.of_rank(0)] if any(frame.function in functions for frame in chosen.event.stack) else []


def _raised_it(chosen: Incident, live: list[Incident]) -> list[Actor]:
    """A native library prints its error with no prefix, and each rank that it struck then raises one of that kind."""
    if chosen.lethal:
        return []
    deaths = (i for i in live if i.part is chosen.part and i.is_rank and _died_of_its_own(i))
    return _actors_of(death for death in deaths if death.category == chosen.category)


def _all_workers(same: list[Incident], live: list[Incident], roster: Roster) -> list[Actor]:
    """A process dies once. The launcher calls only the first to exit failed, and stops the others as they go."""
    parts = {incident.part for incident in same}
    workers = [worker for worker in _actors_of(i for i in live if i.subjects and i.part in parts) if worker.is_rank]
    deaths = sum(incident.event.count for incident in same if incident.lethal)
    others = any(i.role == "victim" and i.category != "stopped" for i in live)
    return workers if deaths >= max(len(workers), roster.world or 0) and not others else []


def _by_verdict(chosen: Incident, same: list[Incident], live: list[Incident], victims: set[Actor]) -> list[Actor]:
    verdicts = _verdicts_on(chosen, same, live)
    failed = [actor for actor in _actors_of(verdicts) if actor not in victims]
    parts = {incident.part for incident in same}
    rival = next((i for i in live if i.part in parts and _is_unnamed_death(i) and not _is_copy(i, chosen)), None)
    if rival is None or len(failed) == 1:
        return failed
    # The launchers' lists hold that process too, but for those which they printed before it died.
    earlier = (verdict for verdict in verdicts if verdict.part is rival.part and verdict.event.line < rival.event.line)
    return [actor for actor in _actors_of(earlier) if actor not in victims]


def _verdicts_on(chosen: Incident, same: list[Incident], live: list[Incident]) -> list[Incident]:
    """Those in the same log; or, if no launcher writes there, those of the only one that is here."""
    parts, verdicts = {incident.part for incident in same}, failed_by_verdict(live)
    near = [verdict for verdict in verdicts if verdict.part in parts]
    if not near and not any(incident.part is chosen.part and incident.scope == "job" for incident in live):
        near = verdicts if len({verdict.part for verdict in verdicts}) == 1 else []
    by_signal = [verdict for verdict in near if verdict.scope == "process"]
    return by_signal if by_signal and chosen.event.form == "fatal" else near


def _is_unnamed_death(incident: Incident) -> bool:
    unnamed = incident.actor is None and not incident.is_report
    return unnamed and incident.lethal and (incident.role == "victim" or (incident.role == "cause" and incident.raised))


def _is_copy(incident: Incident, chosen: Incident) -> bool:
    """Torn by another rank's output, the same error may lose its type or match another rule, but not both."""
    same_type = (incident.event.exception, incident.category) == (chosen.event.exception, chosen.category)
    return same_type or incident.kind == chosen.kind


def _by_count(same: list[Incident], live: list[Incident], victims: set[Actor], roster: Roster) -> list[Actor]:
    """As many reports as there are ranks; or about as many as there are ranks that were no victims."""
    reports = len({incident.actor for incident in same if incident.actor})
    reports += sum(_repeats(incident) for incident in same if not incident.actor)
    if not any(incident.role == "victim" for incident in live):
        # A process dies once, but may print any other line many times: once for each thread of a kernel, say.
        world = roster.world or 0
        deaths = sum(_repeats(incident) for incident in same if incident.lethal)
        everyone = deaths >= world if deaths else reports == world
        return [roster.of_rank(rank) for rank in range(world)] if everyone else []
    finding = absentees(live, victims, roster)
    if finding and len(finding.culprits) > reports:
        stopped = _actors_of(incident for incident in live if incident.role == "aftermath" and incident.subjects)
        finding = absentees(live, victims.union(stopped), roster)
    return finding.culprits if finding and 2 * reports >= len(finding.culprits) else []


def _repeats(incident: Incident) -> int:
    """Unnamed processes that crash together write into each other's records."""
    copies = (event for event in incident.events if event.rule == incident.event.rule and not event.exception)
    return max(incident.event.count, sum(event.count for event in copies))


def _the_one_that_gave_up(chosen: Incident, live: list[Incident], victims: set[Actor]) -> list[Actor]:
    gave_up = [] if chosen.actors or chosen.lethal else _gave_up(live, victims)
    return gave_up if len(gave_up) == 1 else []


def _gave_up(live: list[Incident], victims: Container[Actor | None]) -> list[Actor]:
    """Ranks that said only that something under them had failed."""
    return _actors_of(i for i in live if i.is_rank and i.role == "wrapper" and i.actor not in victims)


def failed_by_verdict(live: list[Incident]) -> list[Incident]:
    """A launcher's reports of workers that ended by themselves."""
    return [i for i in live if i.subjects and i.role in ("wrapper", "cause") and i.scope != "host" and not i.follows]


def suspects_of(chosen: Incident, live: list[Incident], parts: list[Part], roster: Roster) -> list[Actor]:
    """Where only effects are left: whoever went down without being a victim."""
    if vanished := on_vanished_hosts(parts, live, roster):
        return vanished
    workers = list({actor: None for part in parts if (actor := roster.find(part, NOBODY))})  # with files of their own
    if chosen.role == "victim" and chosen.subjects and not chosen.follows:
        return chosen.subjects
    lost = [incident for incident in live if incident.role == "victim" and not (incident.is_hint or incident.is_report)]
    victims = {incident.actor for incident in lost if not incident.follows or incident.actor is None}
    spoke = set(_actors_of(incident for incident in live if incident.is_report or not incident.is_hint))
    if suspects := _judged(live, victims) or _gave_up(live, victims) or _silent_worker(workers, spoke, roster):
        return suspects
    absent = absentees(live, spoke, roster) if lost and not workers and None not in victims else None
    return absent.culprits if absent and len(absent.culprits) == 1 else []


def _judged(live: list[Incident], victims: set[Actor | None]) -> list[Actor]:
    """An unnamed victim may be any of those that a launcher lists, but not the child of which a parent complains."""
    verdicts = failed_by_verdict(live)
    by_parent = all(verdict.scope == "process" and not verdict.lethal for verdict in verdicts)
    return [actor for actor in _actors_of(verdicts) if actor not in victims] if by_parent or None not in victims else []


def _silent_worker(workers: list[Actor], spoke: set[Actor], roster: Roster) -> list[Actor]:
    silent = [worker for worker in workers if worker not in spoke and roster.rank_of(worker) is not None]
    return silent if len(silent) == 1 and not spoke.isdisjoint(workers) else []
