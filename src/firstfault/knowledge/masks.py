"""The one definition of "the same message": two are the same if they differ only in what `masks.toml` masks."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise, starmap
from pathlib import Path

from firstfault.knowledge.patterns import SAME_DIGIT

MASKS = Path(__file__).with_name("masks.toml")
MASKED = b"#"
CUT = b"1"  # no shape holds it, since all its digits are 0
REACH = 300  # characters of a message that tell it from others


class Masks:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [pattern.encode() for pattern in patterns]
        self._template = lru_cache(maxsize=5000)(self._masked)
        self._word = lru_cache(maxsize=2000)(self._cut_word)
        self._parts = lru_cache(maxsize=500)(self._cut)

    @cached_property
    def _any(self) -> re.Pattern[bytes]:
        return re.compile(b"(%s)" % b"|".join(self._patterns))

    def template(self, message: str) -> str:
        """The message with a `#` for each value in it."""
        return self._template(message[:REACH].encode(errors="replace").translate(SAME_DIGIT))

    def split(self, line: bytes) -> list[bytes]:
        """Steady text and values in turn, with steady text at both ends."""
        return [line[part] for part in self._parts(line.translate(SAME_DIGIT))]

    def pattern_of(self, value: bytes) -> bytes:
        """The narrowest mask that fits a value from `split`, without the guards at its edges, which RE2 lacks."""
        return next(bare.pattern for bare in self._unguarded if bare.fullmatch(value))

    @cached_property
    def _unguarded(self) -> list[re.Pattern[bytes]]:
        return [re.compile(re.sub(rb"\(\?<?![^)]*\)", b"", pattern)) for pattern in reversed(self._patterns)]

    def _cut(self, shape: bytes) -> list[slice]:
        return [*starmap(slice, pairwise(accumulate(map(len, self._in_turn(shape)), initial=0)))]

    def _masked(self, shape: bytes) -> str:
        return MASKED.join(self._in_turn(shape)[::2]).decode(errors="replace").strip()

    def _in_turn(self, shape: bytes) -> list[bytes]:
        """A new id makes a new message, of which all the other words are known."""
        return b" ".join(map(self._word, shape.split(b" "))).split(CUT) if shape.isascii() else self._any.split(shape)

    def _cut_word(self, word: bytes) -> bytes:
        return CUT.join(self._any.split(word))


def read_masks() -> tuple[str, ...]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    return tuple(mask["pattern"] for mask in tomllib.loads(MASKS.read_text(encoding="utf-8"))["mask"])
