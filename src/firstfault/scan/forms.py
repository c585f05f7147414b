"""Compiles the forms of routine lines into one automaton, which passes over them at the speed of a search."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import re2
from msgspec import Struct

from firstfault.knowledge.patterns import BYTEWISE

ANYTHING, BREAK = rb"[^\r\n]*", rb"[\r\n]"
USUAL_WORD = 12  # letters, at most
MOST_PIECES = 200  # the states of a longer form would push the others out of the processor's cache
GAP = 600  # states, for a stretch of any text within a form

Speaker = tuple[bytes, ...]
Pieces = tuple[bytes, ...]  # an expression for each word and value


class Form(Struct, frozen=True):
    pieces: Pieces
    telling: tuple[int, ...]  # the pieces that say who speaks
    gist: int  # how many pieces reach a few words past the hit

    def cut_short(self) -> Pieces:
        return (*self.pieces[: self.gist], ANYTHING) if self.gist < len(self.pieces) else self.pieces

    def said_by(self, speakers: Collection[Speaker]) -> Pieces:
        between = [b"".join(self.pieces[low + 1 : high]) for low, high in pairwise(self.telling)]
        spans = [[*map(bytes.__add__, map(re.escape, who), [*between, b""])] for who in sorted(speakers)]
        return (*self.pieces[: self.telling[0]], _either(spans, 0), *self.pieces[self.telling[-1] + 1 :])


class Forms:
    def __init__(self, forms: Sequence[Pieces], signposts: bytes) -> None:
        # All open ends are one piece, or each would multiply the states in which a signpost is sought.
        closed = [form for form in forms if form[-1] != ANYTHING]
        opened = [form[:-1] for form in forms if form[-1] == ANYTHING]
        kinds = (_either(kind, 0) + end for kind, end in ((closed, b""), (opened, ANYTHING)) if kind)
        self._known = b"(?:%s)" % b"|".join(kinds)
        self._signposts = signposts

    def fit(self, line: bytes) -> bool:
        return bool(self._line.Match(line))

    def passes(self, line: bytes) -> bool:
        """Whether it is known, or has no signpost."""
        alone = b"\n%s\n" % line
        return self.end_of_stranger(alone, 0) == len(alone)

    def end_of_stranger(self, data: bytes, start: int) -> int:
        """Of the first line below `start` that has a signpost and no known form, or else of the data."""
        found = self._to_stranger.match(data, start)
        return int(found.end()) if found else len(data)

    @cached_property
    def _line(self) -> Any:
        known = re2.Set.FullMatchSet(BYTEWISE)  # a set of one, since calling it costs a fifth of calling a pattern
        known.Add(self._known)
        known.Compile()
        return known

    @cached_property
    def _to_stranger(self) -> Any:
        # RE2 has no negation, but it keeps to this order: pass a known line, stop at a signpost, pass any line.
        passed = b"(?:%s%s(?:%s%s)*)+?" % (ANYTHING, BREAK, self._known, BREAK)
        expression = re2.compile(rb"%s%s?(?:(?:%s)%s|\z)" % (passed, ANYTHING, self._signposts, ANYTHING), BYTEWISE)
        re2.purge()  # its cache would keep every outdated automaton
        return expression


def fitting(forms: Iterable[Pieces], most: int) -> tuple[list[Pieces], int]:
    """The forms, earlier ones first, that an automaton of so many states holds, and about how many they need."""
    kept, states = [], 0
    tree: dict[bytes, Any] = {}
    for form in filter(lambda form: len(form) <= MOST_PIECES, forms):
        branch, shared = tree, 0
        while shared < len(form) and form[shared] in branch:
            branch, shared = branch[form[shared]], shared + 1
        needed = sum(map(_states_for, map(len, form[shared:]))) + GAP * form[shared:-1].count(ANYTHING)
        if needed <= most - states:
            for piece in form[shared:]:
                branch = branch.setdefault(piece, {})
            kept.append(form)
            states += needed
    return kept, states


@lru_cache(maxsize=500)
def _states_for(length: int) -> int:
    """A word takes a state for each letter; a mask or a list of speakers, fewer."""
    return max(min(length, USUAL_WORD), length // 4)


def _either(forms: Sequence[Sequence[bytes]], depth: int) -> bytes:
    """Forms that begin alike share their branch, which keeps the automaton's states small."""
    shared = b""
    while True:
        by_piece: dict[bytes, list[Sequence[bytes]]] = {}
        for form in forms:
            by_piece.setdefault(form[depth] if depth < len(form) else b"", []).append(form)
        if len(by_piece) > 1 or b"" in by_piece:
            break
        shared, depth = shared + next(iter(by_piece)), depth + 1
    return shared + b"(?:%s)" % b"|".join(
        piece and piece + _either(rest, depth + 1) for piece, rest in by_piece.items()
    )
