"""The processes of one launch, and which of them a line comes from or speaks of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from firstfault.job.hosts import hosts_in_paths, other_spellings
from firstfault.job.joining import Clue, Draft, Node, Register, numbered_by_neighbours, on_one_node
from firstfault.job.nodes import Place, places_of
from firstfault.job.parts import Part
from firstfault.job.sightings import Sighting, Sightings, named_in, size_of, subjects_in
from firstfault.model.digest import NOBODY, Speaker
from firstfault.model.report import Process


class Actor(Struct, frozen=True, eq=False, gc=False):
    """One process, with all that is known of it."""

    facts: Speaker
    node: Hashable  # None for one that is known only as another's peer

    @property
    def is_rank(self) -> bool:
        return self.facts.rank is not None or self.facts.local_rank is not None

    @property
    def host(self) -> str | None:
        return None if self.facts.host == "localhost" else self.facts.host

    @property
    def process(self) -> Process:
        facts = self.facts
        return Process(facts.rank, facts.local_rank, self.host, facts.pid, facts.device)

    def also(self, other: Actor) -> Actor:
        """This process, once reasoning has found it to be the other as well."""
        return Actor(self.facts.over(other.facts), self.node)


class Roster:
    """Settled when it is built: no question changes another's answer."""

    def __init__(self, parts: list[Part]) -> None:
        size = size_of(parts)
        sightings = Sightings(size.members, parts)
        size.members.clear()
        speakers = sightings.speakers
        self._places = places_of(parts)
        self._spellings = other_spellings(speakers)
        self._tasks_are_ranks = not any("launch" in part.kinds for part in parts) and all(map(_is_own_task, speakers))
        self._residents = self._ranks_by_node(parts)
        self._register = Register()
        self._drafts = self._enter(sightings)
        self.world = size.world
        self.whole = size.nodes == 1  # the launcher says that this node is all there is
        self.one_node = (size.nodes or 1) == 1 and on_one_node(self._register.drafts)
        self.filtered = any("filtered" in sign.values for part in parts for sign in part.marked("roster"))
        self._number()
        self._name_hosts(sightings)
        self._actors = self._settle()
        self.actors = list(dict.fromkeys(self._actors.values()))
        self.hosts = tuple(sorted({actor.host or "" for actor in self.actors} - {""}))
        self._strangers: dict[Hashable, Actor] = {}

    def find(self, part: Part, speaker: Speaker) -> Actor | None:
        """The process behind a line, or None if neither the line nor its file says."""
        if draft := self._draft_of(part, speaker):
            return self._actors[draft]
        if not (clue := self._clue(part, speaker)):
            return None
        draft = self._register.look_up(clue)
        return self._actors[draft] if draft else self._stranger(clue.facts, clue.node)

    def subjects(self, part: Part, speaker: Speaker, values: Mapping[str, str]) -> list[Actor]:
        named = subjects_in(values, speaker)
        return [actor for subject in named if (actor := self.find(part, subject))] if named else []

    def peers(self, waiter: Actor | None, values: Mapping[str, str]) -> list[Actor]:
        peers = []
        for peer in named_in(values, "peer_"):
            host = self._spellings.get(peer.host or "", peer.host) or (waiter.facts.host if waiter else None)
            if peer.rank is not None:
                peers.append(self.of_rank(peer.rank))
            elif peer.device is not None:
                peers.append(self._devices.get((host, peer.device)) or self._stranger(replace(peer, host=host)))
        return peers

    def of_rank(self, rank: int) -> Actor:
        return self._ranks.get(rank) or self._stranger(Speaker(rank=rank))

    def rank_of(self, actor: Actor) -> int | None:
        """The global rank or, where the logs show one node only, the local one."""
        rank = actor.facts.rank
        return actor.facts.local_rank if rank is None and self.one_node else rank

    def ranks_of(self, actors: Iterable[Actor]) -> tuple[int, ...]:
        return tuple(sorted({rank for actor in actors if (rank := self.rank_of(actor)) is not None}))

    @cached_property
    def _ranks(self) -> dict[int, Actor]:
        return {rank: actor for actor in self.actors[::-1] if (rank := self.rank_of(actor)) is not None}

    @cached_property
    def _devices(self) -> dict[tuple[str | None, int], Actor]:
        return {(a.facts.host, a.facts.device): a for a in self.actors[::-1] if a.facts.device is not None}

    def _draft_of(self, part: Part, speaker: Speaker) -> Draft | None:
        rank = part.digest.owner.rank if speaker.rank is None else speaker.rank
        return self._drafts.get((part, speaker)) if rank is None else self._register.ranks.get(rank)

    def _stranger(self, facts: Speaker, node: Node | None = None) -> Actor:
        return self._strangers.setdefault((facts, node), Actor(facts, node))

    def _clue(self, part: Part, speaker: Speaker) -> Clue | None:
        facts = part.digest.owner if speaker is NOBODY else speaker.over(part.digest.owner)
        if facts is NOBODY and not part.one_process:
            return None
        if facts.host in self._spellings:
            facts = replace(facts, host=self._spellings[facts.host or ""])
        if self._tasks_are_ranks and facts.rank is None and facts.task is not None:
            facts = replace(facts, rank=facts.task)
        relay = facts.node or (part.speakers[0].node if part.one_process and part.speakers else None)
        node = _node(self._places[part], relay, None if self._tasks_are_ranks else facts.task)
        if relay and facts.rank is None and (ranks := self._residents.get(node)) and not ranks[1:]:
            facts = replace(facts, rank=ranks.start)  # the only worker on its node
        clue = Clue(facts, node, part.one_process or _is_of_stack_dumps(part))
        # A host that a scheduler names stands for whatever ran there; one that only relayed the line does not.
        return (
            clue
            if facts.rank is not None or facts.pid or clue.claims() or (speaker.host and not speaker.node)
            else None
        )

    def _enter(self, sightings: Sightings) -> dict[Sighting, Draft]:
        """Returns the drafts of those that have no rank to be found by."""
        drafts: dict[Sighting, Draft] = {}
        for part, speaker in sightings:
            owner, draft = part.digest.owner, None
            if speaker is NOBODY:
                if owner.rank in self._register.ranks and owner == Speaker(owner.rank):
                    continue  # its file's name adds nothing
                draft = drafts.get((part, owner))
            if draft is None and (clue := self._clue(part, speaker)):
                draft = self._register.enter(clue)
            if draft and speaker.rank is None and owner.rank is None:
                drafts[part, speaker] = draft
        return drafts

    def _ranks_by_node(self, parts: list[Part]) -> dict[Node, range]:
        """As each node's launcher announces them."""
        return {
            (self._places[part], sign.speaker.node, sign.speaker.task): range(int(node) * size, (int(node) + 1) * size)
            for part in parts
            for sign in part.marked("roster")
            if (node := sign.values.get("node_rank")) and (size := int(sign.values.get("per_node", 0)))
        }

    def _number(self) -> None:
        first_ranks = {node: ranks.start for node, ranks in self._residents.items()}
        for draft, inferred in list(numbered_by_neighbours(self._register.drafts, first_ranks)):
            draft.facts = draft.facts.over(inferred)

    def _name_hosts(self, sightings: Sightings) -> None:
        """A node's file or folder names the host of the processes in it, unless their own lines do."""
        known = {draft.facts.host for draft in self._register.drafts}
        if None not in known:
            return
        in_paths = hosts_in_paths(self._places, filter(None, known))
        residents: dict[str, list[Draft]] = defaultdict(list)
        for part, speaker in sightings if in_paths else ():
            if part in in_paths and (draft := self._draft_of(part, speaker)):
                residents[in_paths[part]].append(draft)
        for name, found in residents.items():
            told = {draft.facts.host for draft in found if draft.facts.pid} - {None, "localhost"}
            if len(told) <= 1:
                host = Speaker(host=told.pop() if told else name)
                for draft in found:
                    draft.facts = draft.facts.over(host)

    def _settle(self) -> dict[Draft, Actor]:
        """Drafts that turn out to have one rank are one process."""
        firsts: dict[Hashable, Draft] = {}
        merged: dict[Draft, Draft] = {}
        for draft in self._register.drafts:
            rank = draft.facts.local_rank if draft.facts.rank is None and self.one_node else draft.facts.rank
            if (first := firsts.setdefault(draft if rank is None else rank, draft)) is not draft:
                first.facts, merged[draft] = first.facts.over(draft.facts), first
        actors = {first: Actor(first.facts, first.node) for first in firsts.values()}
        actors.update([(draft, actors[first]) for draft, first in merged.items()])
        return actors


@lru_cache(maxsize=16)
def _node(place: Place, relay: str | None, task: int | None) -> Node:
    """One for all of its processes."""
    return place, relay, task


def _is_of_stack_dumps(part: Part) -> bool:
    """Its pids are those of the job's other logs."""
    return bool(part.events) and "dumped" in part.events[0].values


def _is_own_task(speaker: Speaker) -> bool:
    """Whether it fits a job in which each of Slurm's tasks is one rank, not a node's launcher."""
    return speaker.local_rank is None and (None in (speaker.task, speaker.rank) or speaker.task == speaker.rank)
