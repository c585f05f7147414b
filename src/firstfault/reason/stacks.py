"""Compares the stacks of a hung job's processes, whether the user dumped them or each node's supervisor did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from firstfault.job.roster import Actor, Roster
from firstfault.job.sightings import numbers_in
from firstfault.reason.findings import Finding, Ground
from firstfault.reason.incidents import Incident


class Stand(Struct, frozen=True):
    """Where some processes were."""

    actors: list[Actor]
    count_of: int  # processes, named or not
    place: str
    waiting: bool
    incident: Incident


def is_dump(incident: Incident) -> bool:
    return "dumped" in incident.event.values


def compare_stacks(incidents: list[Incident], roster: Roster) -> Finding | None:
    stands = [*_dumped(incidents)] or [*_noted(incidents, roster)]
    places: Counter[str] = Counter()
    for stand in stands:
        places[stand.place] += stand.count_of
    total = places.total()
    if total < 2:
        return None
    usual, agreeing = places.most_common(1)[0]
    waiting = sum(stand.count_of for stand in stands if stand.waiting)
    if total / 2 <= waiting < total:
        return _finding("not-waiting", [stand for stand in stands if not stand.waiting], waiting, usual)
    if total / 2 < agreeing < total and waiting in (0, total):
        return _finding("other-place", [stand for stand in stands if stand.place != usual], agreeing, usual)
    everyone = agreeing == total >= (roster.world or 0)
    return Finding("one-place", [], details={"count": total, "usual": usual}) if everyone else None


def _finding(ground: Ground, odd: list[Stand], count: int, usual: str) -> Finding:
    culprits = [actor for stand in odd for actor in stand.actors]
    details = {"count": count, "usual": usual, "odd": odd[0].place}
    if is_dump(odd[0].incident):
        return Finding(ground, culprits, details=details, link=odd[0].incident)
    return Finding(ground, culprits, details=details, proof=odd[0].incident)


def _dumped(incidents: list[Incident]) -> Iterator[Stand]:
    """Of a process that was dumped again and again, the last stack."""
    for incident in {dump.actor or dump: dump for dump in filter(is_dump, incidents)}.values():
        actors, values = incident.actors, incident.event.values
        yield Stand(actors, 1 if actors else incident.event.count, _place(values), "waiting" in values, incident)


def _noted(incidents: list[Incident], roster: Roster) -> Iterator[Stand]:
    """A supervisor sees one node, where the odd rank may be one of two."""
    for part, stall in {i.part: i for i in incidents if i.category == "hang" and i.part.signs}.items():
        for sign in part.marked("fact"):
            if sign.values.get("kind") == "rank" and "which" in sign.values:
                actors = [roster.of_rank(rank) for rank in numbers_in(sign.values["which"])]
                line = replace(stall.event, line=sign.line, text=sign.text, before=(), after=())
                waiting = "waiting" in sign.values
                yield Stand(actors, len(actors), _place(sign.values), waiting, replace(stall, event=line))


def _place(values: dict[str, str]) -> str:
    """One line of the job's code may lead to different collectives."""
    functions = dict.fromkeys((values["function"], values.get("dumped", values["function"])))
    return f"{values['file']}:{values['line']} ({', '.join(functions)})"
