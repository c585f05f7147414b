"""A raw line as words and masked values, and the stems that it may share with lines whose words vary."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from functools import lru_cache

from msgspec import Struct

from firstfault.knowledge.masks import MASKED, Masks
from firstfault.scan.forms import ANYTHING, Form

TELLING_WORDS, QUOTING_WORDS, GIST_WORDS = 3, 2, 5
LONG_LINE, KEPT_WORDS = 1000, 30
ELIDED = b"\0"
_WORD = re.compile(rb"[^ \t]+|[ \t]+")


class Stem(Struct, frozen=True):
    """The first `head` and the last `tail` tokens of a line."""

    key: bytes
    head: int
    tail: int = 0
    bare: bool = False  # it has no word of the message itself
    quoting: bool = False  # it ends before the hit


def abridged(line: bytes, hit: int) -> bytes:
    """What stands in the middle of a long message is data, and masking it would cost more than all else."""
    if len(line) - hit < LONG_LINE or len(words := line[hit:].split(b" ")) <= 2 * KEPT_WORDS:
        return line
    return line[:hit] + b" ".join((*words[:KEPT_WORDS], ELIDED, *words[-KEPT_WORDS:]))


class Tokens:
    def __init__(self, parts: list[bytes]) -> None:
        """`parts` is what `Masks.split` gave."""
        self._parts = parts
        self._tokens: list[bytes] = []
        self._values: dict[int, int] = {}  # from a token's place to its part's
        for index, part in enumerate(parts):
            if index % 2:
                self._values[len(self._tokens)] = index
                self._tokens.append(MASKED)
            else:
                self._tokens += _WORD.findall(part)

    def stems(self, hit: int, remark: int | None) -> Iterator[Stem]:
        """Most begin with the line up to its hit. One goes on for a few words, and one ends as the line does.

        A remark, which begins at the place given, may quote a prompt with an error in it. Its first words say so.
        """
        tokens, opening = self._tokens, self._tokens_up_to(hit)
        if remark is not None and len(words := self._words(self._tokens_up_to(remark), opening - 1)) >= QUOTING_WORDS:
            head = words[QUOTING_WORDS - 1] + 1
            yield Stem(b"\r" + b"".join(tokens[:head]), head, quoting=True)
        words = self._words(opening, len(tokens))
        start = b"".join(tokens[:opening])
        if len(words) >= TELLING_WORDS:
            head, tail = words[TELLING_WORDS - 1] + 1, words[-TELLING_WORDS]
            yield Stem(b"".join(tokens[:head]), head)
            yield Stem(b"\n".join((start, b"".join(tokens[tail:]))), opening, len(tokens) - tail)
        yield Stem(start + b"\n", opening, bare=True)

    def parts_within(self, stem: Stem) -> set[int]:
        """The values that a stem begins with."""
        return {index for place, index in self._values.items() if place < stem.head}

    def form(self, hit: int, stem: Stem | None, masks: Masks, telling: Container[int]) -> Form:
        pieces = [
            masks.pattern_of(self._parts[index]) if (index := self._values.get(place)) else _pattern_of(token)
            for place, token in enumerate(self._tokens)
        ]
        gist = next(iter(self._words(self._tokens_up_to(hit), len(pieces))[GIST_WORDS:]), len(pieces))
        if stem:
            pieces[stem.head : len(pieces) - stem.tail] = [ANYTHING]
        places = tuple(place for place, index in self._values.items() if index in telling)
        return Form(tuple(pieces), places, len(pieces) if stem else gist)

    def _words(self, start: int, stop: int) -> list[int]:
        return [place for place in range(start, stop) if self._tokens[place].strip(b":,.").isalpha()]

    def _tokens_up_to(self, position: int) -> int:
        for place, token in enumerate(self._tokens):
            position -= len(self._parts[self._values[place]] if place in self._values else token)
            if position <= 0:
                return place + 1
        return len(self._tokens)


@lru_cache(maxsize=2000)
def _pattern_of(token: bytes) -> bytes:
    return ANYTHING if token == ELIDED else re.escape(token)
