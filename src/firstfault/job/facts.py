"""What a launch ran with, from its logs and from the scripts and configs beside them."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from firstfault.job.parts import Part
from firstfault.job.roster import Roster
from firstfault.model.digest import Speaker
from firstfault.model.evidence import Evidence
from firstfault.model.facts import Fact, FactKind, Stated, normalised
from firstfault.privacy.secrets import redact

MOST_MARKED = 256  # parts whose version markers are read; a job may have many thousands, all alike
DEVICES = ("gpu", "chip")

Papers = Mapping[str, Sequence[Stated]]  # what each script or config beside the logs states

_TRUTH = dict.fromkeys(("true", "1", "yes", "on", "enabled"), True)
_TRUTH |= dict.fromkeys(("false", "0", "no", "off", "disabled", "none", "null", ""), False)


class Place(Struct, frozen=True):
    """A process that stated something, as far as it is known."""

    host: str | None
    rank: int | None


class Claim(Struct, frozen=True):
    """One value of a key, with all who stated it."""

    key: str
    value: str
    kind: FactKind
    evidence: Evidence
    places: set[Place]
    files: set[str]


class Facts:
    """Nothing is worked out before it is asked for, since most launches of a log are only listed."""

    def __init__(self, parts: list[Part], roster: Roster, papers: Papers | None = None) -> None:
        self._parts, self._roster, self._papers = parts, roster, papers or {}

    def __iter__(self) -> Iterator[Fact]:
        """Those of the logs in the order in which they were printed, then those of the files beside them."""
        return iter(self._facts)

    def get(self, *keys: str) -> Fact | None:
        """Under the first of these keys that is known. A nested key is also found by any of its endings."""
        return next((found[0] for key in keys if (found := self.every(key))), None)

    def every(self, key: str) -> Sequence[Fact]:
        """All that a key finds, the surest first: hosts may differ, and so may a script and a log."""
        return self._index.get(normalised(key), ())

    def value(self, *keys: str) -> str | None:
        return fact.value if (fact := self.get(*keys)) else None

    def number(self, *keys: str) -> float | None:
        """A key whose value is `None` or `auto` gives way to the next."""
        numbers = (number_in(fact.value) for key in keys for fact in self.every(key)[:1])
        return next((number for number in numbers if number is not None), None)

    def flag(self, *keys: str) -> bool | None:
        """Whether it is switched on; any value but `False`, `0`, `None` and their like counts as on."""
        return _TRUTH.get(fact.value.lower(), True) if (fact := self.get(*keys)) else None

    def version(self, *packages: str) -> str | None:
        """`deepspeed` is both a package and a setting; this finds only the package."""
        return next((fact.value for name in packages for fact in self.every(name) if fact.kind == "version"), None)

    @cached_property
    def claims(self) -> dict[tuple[bool, str], dict[str, Claim]]:
        """What the logs state, by whether it is a version and its normalised key, then by value."""
        claims: dict[tuple[bool, str], dict[str, Claim]] = defaultdict(dict)
        places = _Places(self._roster)
        for part in self._parts:
            for stated in _within(part) if part.digest.facts else ():
                if stated.kind != "remark" and not stated.value.startswith("$"):  # a script, quoted unexpanded
                    _claim(claims, stated, stated.kind, part, places.of(stated, part))
        for part in [part for part in self._parts if part.marked("version")][:MOST_MARKED]:
            for stated in _marked(part):
                _claim(
                    claims, stated, "hardware" if stated.key in DEVICES else "version", part, places.of(stated, part)
                )
        return claims

    @cached_property
    def remarks(self) -> list[Evidence]:
        """The other lines of start-up."""
        return [remark for part in self._parts if part.digest.facts for remark in _remarks(part)]

    @cached_property
    def _facts(self) -> list[Fact]:
        facts = [_fact(claim, shared=len(values) == 1) for values in self.claims.values() for claim in values.values()]
        facts += _on_paper(self._papers, facts)
        if self._roster.world and (False, "world_size") not in self.claims:
            facts.append(Fact(key="world_size", value=str(self._roster.world)))
        return facts

    @cached_property
    def _index(self) -> dict[str, list[Fact]]:
        def doubt(fact: Fact) -> tuple[bool, bool, int]:
            on_paper = bool(fact.evidence) and fact.evidence[0].file in self._papers
            return fact.kind == "version", on_paper, fact.key.count(".")

        index = defaultdict(list)
        for fact in sorted(self, key=doubt):
            key = normalised(fact.key)
            while key:
                index[key].append(fact)
                key = key.partition(".")[2]
        return index


class _Places:
    """Asks the roster without adding to it."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._known: dict[object, frozenset[Place]] = {}

    def of(self, stated: Stated, part: Part) -> frozenset[Place]:
        key = (part, stated.hosts, stated.ranks, stated.tasks)
        if key not in self._known:
            self._known[key] = frozenset(self._resolved(stated, part)) - {Place(None, None)}
        return self._known[key]

    def _resolved(self, stated: Stated, part: Part) -> Iterator[Place]:
        if stated.hosts:
            yield from (Place(host, None) for host in stated.hosts)
        elif stated.ranks or stated.tasks:
            field, numbers = ("rank", stated.ranks) if stated.ranks else ("task", stated.tasks)
            for number in numbers:
                known = self._by_number.get((field, number))
                yield known or Place(None, number if stated.ranks else None)
        else:
            speakers = (*part.speakers, *(sign.speaker for sign in part.marked("launch")))
            hosts = {speaker.host or speaker.node for speaker in speakers} - {None}
            own = self._by_number.get(("rank", part.digest.owner.rank), Place(None, part.digest.owner.rank))
            yield Place(hosts.pop(), own.rank) if len(hosts) == 1 else own

    @cached_property
    def _by_number(self) -> dict[tuple[str, int | None], Place]:
        actors = self._roster.actors[::-1]
        numbers = ((field, getattr(actor.facts, field), actor) for actor in actors for field in ("rank", "task"))
        return {(field, n): Place(actor.host, actor.facts.rank) for field, n, actor in numbers if n is not None}


def _within(part: Part) -> Iterator[Stated]:
    """An error's numbers and names are not settings."""
    errors = {event.line + more for event in part.events if event.form != "mild" for more in range(len(event.rest) + 1)}
    return (stated for stated in part.digest.facts if part.line <= stated.line < part.end and stated.line not in errors)


def _remarks(part: Part) -> Iterator[Evidence]:
    """What a job prints as it dies differs from a good run, but is no news."""
    death = next((event.record for event in part.events if event.form in ("uncaught", "fatal")), part.end)
    for stated in _within(part):
        if stated.kind == "remark" and stated.line < death:
            yield Evidence(*part.digest.place(stated.line), stated.text)


def _marked(part: Part) -> Iterator[Stated]:
    """Markers find versions anywhere in a log, as in the paths of a traceback."""
    for sign in part.marked("version"):
        values = sign.values
        pairs = [(values["package"], values["release"])] if values.keys() >= {"package", "release"} else values.items()
        for key, value in pairs:
            if key != "thread":
                yield Stated(key, redact(value), sign.line, redact(sign.text), "version", *_where(sign.speaker))


def _where(speaker: Speaker) -> tuple[tuple[str, ...], tuple[int, ...], tuple[int, ...]]:
    host, rank, task = speaker.host or speaker.node, speaker.rank, speaker.task
    return (host,) if host else (), () if rank is None else (rank,), () if task is None else (task,)


def _claim(
    claims: dict[tuple[bool, str], dict[str, Claim]],
    stated: Stated,
    kind: FactKind,
    part: Part,
    places: Iterable[Place],
) -> None:
    values = claims[kind == "version", normalised(stated.key)]
    if (claim := values.get(stated.value)) is None:
        evidence = Evidence(*part.digest.place(stated.line), stated.text)
        claim = values[stated.value] = Claim(stated.key, stated.value, kind, evidence, set(), set())
    claim.places.update(places)
    claim.files.add(part.digest.file)


def _fact(claim: Claim, *, shared: bool) -> Fact:
    """A value that nobody contradicts is taken to hold for the whole job, since often only one rank prints."""
    places = () if shared else claim.places
    hosts = tuple(sorted({place.host for place in places if place.host})) if places else ()
    ranks = tuple(sorted({place.rank for place in places if place.rank is not None})) if places else ()
    return Fact(key=claim.key, value=claim.value, kind=claim.kind, hosts=hosts, ranks=ranks, evidence=(claim.evidence,))


def _on_paper(papers: Papers, logged: list[Fact]) -> list[Fact]:
    """A folder may hold the files of other jobs too. Where they disagree, only one that this job names is believed."""
    if not papers:
        return []
    said = {normalised(fact.key) for fact in logged}
    told = [fact.value for fact in logged] + [stated.value for facts in papers.values() for stated in facts]
    named = set(re.findall(r"[\w.-]+", " ".join(told)))
    by_key: dict[str, list[Fact]] = defaultdict(list)
    for file, facts in papers.items():
        for key, value, line, text, kind in ((s.key, s.value, s.line, s.text, s.kind) for s in facts):
            if kind != "remark" and normalised(key) not in said:
                by_key[normalised(key)].append(
                    Fact(key=key, value=value, kind=kind, evidence=(Evidence(file, line, text),))
                )
    believed = []
    for found in by_key.values():
        found = [fact for fact in found if fact.evidence[0].file.rpartition("/")[2] in named] or found
        if len({fact.value for fact in found}) == 1:
            believed.append(found[0])
    return believed


def number_in(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
