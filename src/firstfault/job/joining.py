"""Joins sightings into processes only on evidence: one rank, pid, local rank or name, and nothing that differs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator

from msgspec import Struct

from firstfault.job.nodes import Place
from firstfault.model.digest import Speaker

MOST_CLAIMANTS = 8  # past a few, a key tells nothing, and must not cost time

Node = tuple[Place, str | None, int | None]  # with the container or address that relayed it, and Slurm's task


class Clue(Struct, gc=False):
    """What one line says of a process, with what its file adds."""

    facts: Speaker
    node: Node
    own_file: bool

    def claims(self) -> list[Hashable]:
        """Beside its rank."""
        facts, node = self.facts, self.node
        keys: list[Hashable] = []
        if facts.pid is not None:
            keys += [("pid", facts.pid, node), ("pid", facts.pid, node[0][0], self.own_file)]
        if facts.local_rank is not None:
            keys.append(("local", facts.local_rank, node))
        if facts.name is not None and facts.pid is None:
            keys.append(("name", facts.name, node))
        return keys

    def claims_more_than(self, other: Clue) -> bool:
        ours, theirs = self.facts, other.facts
        if ours.name is not None or ours.pid not in (None, theirs.pid):
            return True
        alike = self.node == other.node and self.own_file == other.own_file
        return not alike or ours.local_rank not in (None, theirs.local_rank)

    def sought(self) -> list[Hashable]:
        """A process's own file and a shared console are joined by pid; two consoles, from two nodes, are not."""
        pid, keys, folder = self.facts.pid, self.claims(), self.node[0][0]
        if pid is not None:
            keys[1] = ("pid", pid, folder, True)
            keys += [("pid", pid, folder, False)] * self.own_file
        return keys


class Draft(Struct, eq=False, gc=False):
    facts: Speaker
    node: Node
    first: Clue


class Register:
    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        self.ranks: dict[int | None, Draft] = {}
        self._claims: dict[Hashable, tuple[Draft, ...]] = {}
        self._unfiled: list[Draft] = []  # where ranks tell all apart, nobody asks for the claims
        self._all_ranked = True

    def look_up(self, clue: Clue) -> Draft | None:
        rank = clue.facts.rank
        if rank is not None and (self._all_ranked or rank in self.ranks):
            return self.ranks.get(rank)
        if self._unfiled:
            self._file_claims()
        for key in clue.sought():
            if key in self._claims:
                fitting = [draft for draft in self._claims[key] if _may_be(draft.facts, clue.facts, clue.own_file)]
                if len(fitting) == 1:
                    return fitting[0]
        return None

    def enter(self, clue: Clue) -> Draft:
        draft = self.look_up(clue)
        if draft:
            draft.facts = draft.facts.over(clue.facts)
        else:
            self.drafts.append(draft := Draft(clue.facts, clue.node, clue))
            self._all_ranked &= clue.facts.rank is not None
        self.ranks.setdefault(clue.facts.rank, draft)
        if clue is draft.first:
            self._unfiled.append(draft)
        elif clue.claims_more_than(draft.first):
            self._file_claims()
            self._file(clue, draft)
        return draft

    def _file_claims(self) -> None:
        for draft in self._unfiled:
            self._file(draft.first, draft)
        self._unfiled.clear()

    def _file(self, clue: Clue, draft: Draft) -> None:
        alone = (draft,)
        for key in clue.claims():
            claimants = self._claims.setdefault(key, alone)
            if len(claimants) < MOST_CLAIMANTS and draft not in claimants:
                self._claims[key] += alone


def _may_be(known: Speaker, seen: Speaker, own_file: bool) -> bool:
    if None not in (known.rank, seen.rank):
        return known.rank == seen.rank
    # A worker's children write to its file, under pids of their own.
    pids = (own_file and seen.local_rank is not None) or _agree(known.pid, seen.pid)
    hosts = bool(seen.node or known.node) or _agree(known.host, seen.host)
    return pids and hosts and _agree(known.local_rank, seen.local_rank)


def _agree(one: object, other: object) -> bool:
    return one is None or other is None or one == other


def on_one_node(drafts: list[Draft]) -> bool:
    placed = [draft for draft in drafts if draft.facts.local_rank is not None]
    hosts = {draft.facts.host for draft in placed} - {None}
    beyond = any(draft.facts.rank not in (None, draft.facts.local_rank) for draft in placed)
    workers = [draft.facts.local_rank for draft in placed if draft.facts.pid]
    twice = len(set(workers)) < len(workers)
    return len({draft.node for draft in placed}) <= 1 and len(hosts) <= 1 and not (beyond or twice)


def numbered_by_neighbours(drafts: list[Draft], first_ranks: dict[Node, int]) -> Iterator[tuple[Draft, Speaker]]:
    """On one node, ranks and local ranks differ by the same amount, and the host is the same."""
    placed = [(draft, draft.facts.local_rank) for draft in drafts if draft.facts.local_rank is not None]
    offsets: dict[Node, set[int]] = defaultdict(set, {node: {first} for node, first in first_ranks.items()})
    hosts: dict[Node, str] = {}
    for draft, local_rank in placed:
        if draft.facts.rank is not None:
            offsets[draft.node].add(draft.facts.rank - local_rank)
            if draft.facts.host:
                hosts[draft.node] = draft.facts.host
    for draft, local_rank in placed:
        if len(offsets[draft.node]) == 1:
            yield draft, Speaker(rank=local_rank + min(offsets[draft.node]), host=hosts.get(draft.node))
