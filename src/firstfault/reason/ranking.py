"""The one function that ranks the candidates for the cause, and "the job did not fail" among them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from firstfault.knowledge.weights import WEIGHTS
from firstfault.reason.edges import Edge, accounts_for, explains, is_certain_consequence, link
from firstfault.reason.features import Features
from firstfault.reason.incidents import Incident, earliest

MOST_CANDIDATES = 40
GRAVE = 2.5  # the least score of a candidate that can be `first`


class Candidate(Struct, frozen=True, eq=False):
    """All incidents of one kind, judged by the one with the best claim."""

    incident: Incident
    same: list[Incident]
    features: tuple[str, ...]
    stands_for: Candidate | None = None  # the plainer report that it explains

    @property
    def score(self) -> float:
        return score_of(self.features)


class Ranking(Struct, frozen=True):
    roots: list[Candidate]  # best first
    consequences: list[Candidate]
    edges: list[Edge]
    no_failure: tuple[str, ...]  # its features


def score_of(features: Iterable[str]) -> float:
    return round(sum(WEIGHTS[name] for name in features), 2)


def rank(incidents: list[Incident], features: Features) -> Ranking:
    judged = [(features.of(group[0]), group) for group in _alike(incidents)]
    candidates = list(_in_order(_best_first(_candidates(judged))[:MOST_CANDIDATES]))
    edges = list(_effects(_best_first(candidates)))
    first = _first(_roots(candidates, edges))
    candidates = _best_first(replace(c, features=(*c.features, "first")) if c in first else c for c in candidates)
    if heir := _heir(candidates, _roots(candidates, edges)):
        candidates = [heir, *(candidate for candidate in candidates if candidate.incident is not heir.incident)]
        edges = [edge for edge in edges if edge.effect is not heir.incident]
    seen = [root.incident for root in _roots(candidates, edges)]
    edges += [Edge("explains", seen[0], rival) for rival in seen[1:] if explains(seen[0], rival)]
    roots = _roots(candidates, edges)
    no_failure = tuple(features.of_no_failure({group[0]: found for found, group in judged}))
    return Ranking(roots, [candidate for candidate in candidates if candidate not in roots], edges, no_failure)


def _alike(incidents: list[Incident]) -> Iterable[list[Incident]]:
    """Thousands of ranks that fared alike are judged once."""
    groups: dict[object, list[Incident]] = defaultdict(list)
    for i in incidents:
        said = i.kind, i.event.form, i.lethal, i.torn, i.actor is None, not i.subjects
        groups[said, i.sequel, i.follows and i.follows.kind, i.is_after_shutdown].append(i)
    return groups.values()


def _candidates(judged: list[tuple[tuple[str, ...], list[Incident]]]) -> Iterator[Candidate]:
    kinds: dict[str, list[Candidate]] = defaultdict(list)
    for features, group in judged:
        kinds[group[0].kind].append(Candidate(earliest(group), group, features))
    for found in kinds.values():
        free = [candidate for candidate in found if not is_certain_consequence(candidate.incident)] or found
        best = _best_first(_in_order(free))[0]
        sharers = (c for c in free if c.score >= min(best.score, 0) or (c.incident.lethal and c.incident.follows))
        yield replace(best, same=[incident for sharer in sharers for incident in sharer.same])


def _effects(candidates: list[Candidate]) -> Iterator[Edge]:
    """Each candidate gets at most one such edge, from the best that accounts for it."""
    likely = [c.incident for c in candidates if c.score > 0 and not is_certain_consequence(c.incident)]
    for effect in (candidate.incident for candidate in candidates if not candidate.incident.outlived):
        sources = (source for source in likely if source is not effect and accounts_for(source, effect))
        if source := effect.follows if is_certain_consequence(effect) else next(sources, None):
            yield link(source, effect)


def _roots(candidates: list[Candidate], edges: list[Edge]) -> list[Candidate]:
    effects = {edge.effect for edge in edges}
    return [candidate for candidate in candidates if candidate.incident not in effects] or candidates[:1]


def _first(roots: list[Candidate]) -> list[Candidate]:
    """A process's own word goes before any report of it; reports may all tell of the same moment."""
    grave = [root for root in roots if root.score >= GRAVE and root.incident.role == "cause"]
    ruin = [root for root in grave if "never_recovered" in root.features]  # work went on, so it preceded any death
    own = [root for root in grave if not root.incident.is_report]
    # Healthy jobs complain too, and a dying process's threads trip before its own error is printed.
    own.sort(key=lambda root: root.features[0] in ("vague_cause", "exception") and not root.incident.lethal)
    return ruin or own[:1] or grave


def _heir(candidates: list[Candidate], roots: list[Candidate]) -> Candidate | None:
    """What explains the best root takes its place, and its circumstances."""
    eligible = (c for c in candidates if {"in_good_run", "ignored"}.isdisjoint(c.features))
    if not (deeper := [candidate for candidate in eligible if explains(candidate.incident, roots[0].incident)]):
        return None
    heir = max(_in_order(deeper), key=lambda candidate: candidate.incident.insight)
    inherited = [name for name in roots[0].features if name in (roots[0].incident.sequel, "first")]
    return replace(heir, features=(heir.features[0], *inherited), stands_for=roots[0])


def _best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _in_order(candidates: list[Candidate]) -> Iterator[Candidate]:
    left = {c.incident: c for c in sorted(candidates, key=lambda candidate: candidate.incident.part.digest.name)}
    while left:
        yield left.pop(earliest(left))
