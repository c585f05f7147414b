"""The loaded knowledge, and what it makes of one line."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import hyperscan

from firstfault.knowledge.cache import cached_catalogue
from firstfault.knowledge.catalogue import Catalogue, Rules
from firstfault.knowledge.files import rule_files
from firstfault.knowledge.masks import Masks
from firstfault.knowledge.patterns import Searcher, any_found, hangs_on_digits
from firstfault.knowledge.schema import Marker, Rule

# Where several rules match one line, the one that says most decides.
PRECEDENCE = {"noise": 6, "root": 5, "specific": 4, "victim": 3, "vague": 2, "aftermath": 1, "wrapper": 0}
VAGUE = PRECEDENCE["vague"]


Candidate = tuple[int, Rule | Marker, str]  # an entry's number, the entry, and one of its patterns


class Match(NamedTuple):
    entry: Rule | Marker
    values: dict[str, str]
    length: int
    from_end: int  # where it starts, counted back from the end of the line
    captures: list[tuple[str, int, int]]  # where its values stand, likewise, in bytes


class Knowledge:
    """Not for sharing between threads: each database has one scratch space."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.rules = Rules(catalogue.rules)
        self.markers = {marker.id: marker for marker in catalogue.markers}
        self.masks = Masks(catalogue.masks)
        self._ids = (*catalogue.rules, *self.markers)
        self._line_database = open_database(catalogue.line_database)
        self._candidates = lru_cache(maxsize=2000)(self._patterns_needing)

    def match(self, message: str, frames: str = "", line: str = "") -> list[Match]:
        """Every rule and marker that knows a message, the deciding rule first.

        `frames` is the traceback that it ends. `line` is the message with its prefixes, which are tried last.
        """
        whole = (line or message).encode(errors="replace")
        if not (literals := self._literals_in(whole)):
            return []
        # A message that was mended, or renamed, is no longer the end of its line.
        bare = message.encode(errors="replace")
        searcher = Searcher(bare, whole if whole.endswith(bare) else bare)
        found: dict[int, Match] = {}
        for index, entry, pattern in searcher.promising(self._candidates(literals)):
            if _is_last_resort(entry, pattern) and any(_standing(match)[0] > VAGUE for match in found.values()):
                break  # it would add nothing, and such patterns take the longest to compile
            needed = entry.frames if isinstance(entry, Rule) else ()
            if (needed and not frames) or not (hit := searcher.search(pattern)):
                continue
            if any(map(searcher.search, entry.unless)) or (needed and not _frames_fit(needed, frames)):
                continue
            if earlier := found.get(index):
                earlier.values.update(searcher.values(hit) | earlier.values)
                earlier.captures[:0] = hit.captures
            else:
                rest = searcher.line[len(searcher.line) - hit.start :].decode(errors="replace")
                found[index] = Match(entry, searcher.values(hit), hit.start - hit.end, len(rest), [*hit.captures])
        return sorted((found[index] for index in sorted(found)), key=_standing, reverse=True)

    def minds_digits(self, message: str, line: str) -> bool:
        """Whether other digits in this line might change which of the patterns with its literals fit."""
        candidates = self._candidates(self._literals_in(line.encode(errors="replace")))
        patterns = (each for _, entry, pattern in candidates for each in (pattern, *entry.unless))
        return any(hangs_on_digits(pattern, message, line) for pattern in patterns)

    def _literals_in(self, line: bytes) -> tuple[int, ...]:
        literals: list[int] = []
        self._line_database.scan(line, lambda literal, *_: literals.append(literal))
        return tuple(literals)

    def _patterns_needing(self, literals: tuple[int, ...]) -> list[Candidate]:
        owners = sorted({owner for literal in literals for owner in self.catalogue.owners[literal]})
        entries = {index: self.markers.get(self._ids[index]) or self.rules[self._ids[index]] for index, _ in owners}
        found = [(index, entries[index], entries[index].patterns[position]) for index, position in owners]
        return sorted(found, key=lambda candidate: _is_last_resort(*candidate[1:]))


_frames_fit = lru_cache(maxsize=256)(any_found)


def load_knowledge(extra_rules: Iterable[str | os.PathLike[str]] = ()) -> Knowledge:
    return Knowledge(cached_catalogue(rule_files(extra_rules)))


def open_database(serialised: bytes) -> hyperscan.Database:
    database = hyperscan.loadb(serialised, hyperscan.HS_MODE_BLOCK)
    database.scratch = hyperscan.Scratch(database)
    return database


def _is_last_resort(entry: Rule | Marker, pattern: str) -> bool:
    return isinstance(entry, Rule) and (entry.role, entry.depth) == ("cause", "vague") and "(?P<" not in pattern


def _standing(match: Match) -> tuple[int, bool, int]:
    rule = match.entry
    if not isinstance(rule, Rule):
        return -1, False, 0
    return PRECEDENCE[rule.depth if rule.role == "cause" else rule.role], bool(rule.frames), match.length
