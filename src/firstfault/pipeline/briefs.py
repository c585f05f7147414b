"""Of many small logs, a few of each kind are enough for facts and steps. The others are read in brief."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from msgspec.structs import replace

from firstfault.sources.items import Source, natural_order
from firstfault.sources.limits import MIB
from firstfault.sources.names import kind_of

FEW_SOURCES = 32
MOST_DETAILED = 100
TELLING_PLACES = (0, -1, 1, -2, 2, -3, 3, -4, 4, 5, 6, 7)  # the first ranks, and the last
CROWD, IN_A_CROWD = 1000, 5  # of so many logs, a dozen are no better a sample than a handful
RARE = 20  # a word that is in fewer than one of so many kinds of name

_WORD = re.compile(rb"[A-Za-z]+")


def with_briefs(sources: Sequence[Source]) -> Sequence[Source]:
    small = [source for source in sources if source.kind != "pipe" and source.likely_size < MIB]
    if len(small) <= FEW_SOURCES:
        return sources
    turns = zip_longest(*map(_telling, _kinds(small)))
    detailed = [*dict.fromkeys(source.name for turn in turns for source in turn if source)][:MOST_DETAILED]
    brief = {source.name for source in small}.difference(detailed)
    return [replace(source, brief=True) if source.name in brief else source for source in sources]


def _telling(alike: list[Source]) -> list[Source]:
    """Where names do not show which rank logs the steps, size does."""
    places = TELLING_PLACES[:IN_A_CROWD] if len(alike) > CROWD else TELLING_PLACES
    placed = [alike[at] for at in places if -len(alike) <= at < len(alike)]
    return [*placed[:2], max(alike, key=lambda source: source.size), *placed[2:]]


def _kinds(sources: list[Source]) -> list[list[Source]]:
    """Too many kinds are made by hosts' and pods' names, which are then told by their rarity."""
    kinds: dict[bytes, list[Source]] = {}
    for source in sources:
        kinds.setdefault(kind_of(source.name), []).append(source)
    if len(kinds) <= MOST_DETAILED:
        return list(kinds.values())
    words = Counter(word for kind in kinds for word in set(_WORD.findall(kind)))
    wider: dict[tuple[bytes, ...], list[Source]] = {}
    for kind, alike in kinds.items():
        common = tuple(word for word in _WORD.findall(kind) if words[word] * RARE >= len(kinds))
        wider.setdefault(common, []).extend(alike)
    return [sorted(alike, key=lambda source: natural_order(source.name.rpartition("/")[2])) for alike in wider.values()]
