"""Compares where the ranks stood among their collectives, by their own counters."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple, replace

from firstfault.job.roster import Actor, Roster
from firstfault.model.digest import Event
from firstfault.reason.findings import Finding
from firstfault.reason.incidents import Incident

COUNTERS = ("seq", "enqueued", "completed")
PAIRWISE = ("send", "recv", "coalesced")


class Position(Struct, gc=False):
    """Where one rank stood in one group."""

    actor: Actor
    values: dict[str, str]
    incident: Incident
    event: Event  # that holds the counters


Group = dict[Actor, Position]


def compare_collectives(incidents: list[Incident], waiters: set[Actor], roster: Roster) -> Finding | None:
    positions = list(_positions(incidents))
    if behind := _never_issued(positions, waiters):
        return behind
    groups: dict[str | None, Group] = defaultdict(dict)
    for position in filter(_is_comparable, positions):
        groups[position.values.get("group")].setdefault(position.actor, position)
    if len(waiters) < (roster.world or 0):
        groups.pop(None, None)  # someone is missing, and the groups cannot be told apart
    if lagging := _lagging([members for name, members in groups.items() if name]):
        return Finding("never-finished", lagging)
    return next(filter(None, (_odd_ones(members, named=name is not None) for name, members in groups.items())), None)


def without_finished_waits(incidents: list[Incident]) -> list[Incident]:
    """A library may count a collective as finished a moment after it returned. A peer's count shows that it did."""
    told = [(incident, incident.event.values) for incident in incidents]
    finished = {(values.get("group"), values["completed"]) for _, values in told if "completed" in values}
    over = {i for i, values in told if "counts_late" in values and (values["group"], values["enqueued"]) in finished}
    if any(incident.is_wait and incident not in over for incident in incidents):
        return incidents
    return [replace(i, sequel="work_went_on", outlived=True) if i in over else i for i in incidents]


def _positions(incidents: list[Incident]) -> Iterator[Position]:
    """A library may name the operation and its group on lines of their own, and count it on the next."""
    told: dict[Actor, tuple[Incident, dict[str, str]]] = {}
    for incident in incidents:
        for event in incident.events:
            if not (actor := incident.actor) or not (values := event.values):
                continue
            if not _counts(values):
                if "op" in values:
                    told[actor] = incident, values
                elif "group" in values and actor in told:
                    told[actor] = told[actor][0], told[actor][1] | values
            elif "op" not in values and "size" in values and (earlier := told.pop(actor, None)):
                yield Position(actor, earlier[1] | values, earlier[0], event)
            else:
                yield Position(actor, values, incident, event)


def _counts(values: dict[str, str]) -> bool:
    numeric = [values[name].lstrip("-").isdecimal() for name in COUNTERS if name in values]
    return bool(numeric) and all(numeric)


def _is_comparable(position: Position) -> bool:
    """Sends and receives are numbered by each rank for itself."""
    values = position.values
    return "seq" in values and ("op" in values or "size" in values) and not values.get("group", "").endswith("p2p")


def _never_issued(positions: list[Position], waiters: set[Actor]) -> Finding | None:
    """A rank with nothing pending, whose last collective is before the one that its group waits in."""
    awaited = _awaited(positions, waiters)
    anywhere = awaited.get(None) if len(awaited) == 1 else None
    behind: dict[Actor, tuple[int, Incident]] = {}
    for actor, values, incident, event in (astuple(each) for each in positions if "enqueued" in each.values):
        wanted = awaited.get(values["group"], anywhere) if "group" in values else anywhere
        idle = values["enqueued"] == values.get("completed") and actor not in waiters
        if idle and wanted and 0 <= int(values["enqueued"]) < wanted:
            behind.setdefault(actor, (wanted, replace(incident, event=event)))
    if not behind:
        return None
    seq, proof = next(iter(behind.values()))
    few = len(behind) <= len(waiters)
    return Finding("never-issued", list(behind), "high" if few else "medium", {"seq": seq}, proof=proof)


def _awaited(positions: list[Position], waiters: set[Actor]) -> dict[str | None, int]:
    """The oldest pending collective of each group. Gloo retires one that timed out, so there it is a waiter's last."""
    pending: dict[str | None, int] = {}
    last: dict[str | None, int] = {}
    for actor, values, _, _ in map(astuple, positions):
        group = values.get("group")
        if "seq" in values:
            pending[group] = min(int(values["seq"]), pending.get(group, int(values["seq"])))
        elif actor in waiters and "enqueued" in values and not (group or "").endswith("p2p"):
            last[group] = min(int(values["enqueued"]), last.get(group, int(values["enqueued"])))
    return pending or last


def _lagging(groups: list[Group]) -> list[Actor]:
    """Ranks still in a collective that the rest of its group has left, and that are nowhere ahead themselves."""
    behind: dict[Actor, None] = {}
    ahead: set[Actor] = set()
    for members in groups:
        oldest = min(int(position.values["seq"]) for position in members.values())
        later = {actor for actor, position in members.items() if int(position.values["seq"]) > oldest}
        if 2 * len(later) >= len(members):
            ahead |= later
            behind |= dict.fromkeys(actor for actor in members if actor not in later)
    return [actor for actor in behind if actor not in ahead]


def _odd_ones(members: Group, *, named: bool) -> Finding | None:
    """Without a group's name, several that differ may only be another group."""
    issued = {actor: _collective(position.values) for actor, position in members.items()}
    (usual, agreeing), *others = Counter(issued.values()).most_common()
    odd = [actor for actor, collective in issued.items() if collective != usual]
    if not odd or not (named or len(odd) == 1):
        return None
    details: dict[str, object] = {"usual": usual, "odd": others[0][0]}
    if agreeing > len(odd):
        return Finding("other-collective", odd, details=details, link=members[odd[0]].incident)
    if agreeing == others[0][1] == len(odd) and _at_one_step(members):
        return Finding("split-collective", list(members), details=details, link=members[odd[0]].incident)
    return None


def _at_one_step(members: Group) -> bool:
    """A send rightly meets a receive."""
    pairwise = any(position.values.get("op", "").lower() in PAIRWISE for position in members.values())
    return not pairwise and len({position.values["seq"] for position in members.values()}) == 1


def _collective(values: dict[str, str]) -> str:
    operation = values.get("op", "")
    uneven = "toall" in operation.lower().replace("_", "") or "size" not in values
    size = "" if uneven else f" [{values['size']}]"
    return f"{operation} #{values['seq']}{size}".strip()
