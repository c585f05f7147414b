"""Patterns run on RE2, whose time is linear in the text, whatever a log or a rule holds."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any, TypeVar

import re2
from msgspec import Struct

from firstfault.knowledge.schema import Entry

LONGEST_REMEMBERED = 2000
SAME_DIGIT = bytes.maketrans(b"123456789", b"000000000")
_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
BYTEWISE = re2.Options()  # for raw logs, whatever their encoding
BYTEWISE.encoding, BYTEWISE.max_mem, BYTEWISE.log_errors = re2.Options.Encoding.LATIN1, 54 << 20, False
PatternError = re2.error
Candidate = TypeVar("Candidate", bound=tuple[Any, ...])


@cache
def compiled(pattern: str | bytes) -> Any:
    return re2.compile(pattern, _OPTIONS)


@cache
def pattern_set(patterns: tuple[str, ...], *, anchored: bool) -> Any:
    """Its `Match` lists the patterns that fit a text, in one pass."""
    joined = re2.Set.MatchSet(_OPTIONS) if anchored else re2.Set.SearchSet(_OPTIONS)
    for pattern in patterns:
        joined.Add(pattern)
    joined.Compile()
    return joined


class Hit(Struct, frozen=True):
    """Places are counted back from the end, which a message and its whole line have in common."""

    start: int
    end: int
    captures: tuple[tuple[str, int, int], ...]


class Searcher:
    """Tries patterns on one message. `line` is the message with its prefixes; `^` fits the start of either."""

    def __init__(self, message: bytes, line: bytes) -> None:
        self._message, self.line = message, line
        short = len(line) <= LONGEST_REMEMBERED
        self._known, self._sifted = _hits_on_shape(line.translate(SAME_DIGIT), len(message)) if short else ({}, [])

    def promising(self, candidates: list[Candidate]) -> list[Candidate]:
        """Without those whose pattern, their last item, is known to miss every line of this shape."""
        if not self._sifted or self._sifted[0] is not candidates:
            self._sifted[:] = candidates, candidates
        else:
            self._sifted[1] = [each for each in self._sifted[1] if self._known.get(each[-1], True)]
        return self._sifted[1]

    def search(self, pattern: str) -> Hit | None:
        if pattern in self._known:
            return self._known[pattern]
        expression, anchored, names, tells_digits = _prepared(pattern)
        message, line = self._message, self.line
        found = expression.search(message if anchored else line)
        if anchored and not found and len(message) < len(line):
            found = expression.search(line)
        hit = None
        if found:
            size = len(found.string)
            spans = ((name, found.span(group)) for name, group in names)
            captures = tuple((name, size - start, size - end) for name, (start, end) in spans if end > start)
            hit = Hit(size - found.start(), size - found.end(), captures)
        if not tells_digits:
            self._known[pattern] = hit
        return hit

    def values(self, hit: Hit) -> dict[str, str]:
        line, size = self.line, len(self.line)
        return {name: line[size - start : size - end].decode(errors="replace") for name, start, end in hit.captures}


@lru_cache(maxsize=2000)
def _hits_on_shape(_shape: bytes, _message_length: int) -> tuple[dict[str, Hit | None], list[list[Any]]]:
    """Thousands of ranks print lines that differ only in their digits, and most patterns cannot tell those apart."""
    return {}, []


@cache
def _prepared(pattern: str) -> tuple[Any, bool, list[tuple[str, int]], bool]:
    # On bytes RE2 is spared converting offsets, which is most of its time on a short line.
    expression = re2.compile(pattern.encode(), _OPTIONS)
    names = [(name.decode(), group) for name, group in expression.groupindex.items()]
    return expression, "^" in pattern.replace("[^", ""), names, minds_digits(pattern)


@cache
def minds_digits(*patterns: str) -> bool:
    """Whether any of them can tell one digit from another."""
    return any(re.search(r"\d", re.sub(r"\{\d*,?\d*\}|0-9|\(\?P<\w+>|\\x2[27]", "", each)) for each in patterns)


def hangs_on_digits(pattern: str, *texts: str) -> bool:
    """Whether it can tell one digit from another, and would fit one of the texts if it could not."""
    if not minds_digits(pattern):
        return False
    if re.search(r"\[\^[^]]*\d", pattern):  # with all digits alike, this would fit less, not more
        return True
    blind = re.sub(r"(\{[\d,]*\}|\(\?P<\w+>|\\x(?:\{\w+\}|..))|[1-9]", lambda found: found[1] or "0", pattern)
    return any(compiled(blind).search(re.sub("[1-9]", "0", text)) for text in texts)


def escaped(literal: bytes) -> str:
    """As a pattern that Hyperscan and RE2 both take bytewise."""
    return "".join(f"\\x{byte:02x}" for byte in literal)


def any_found(patterns: tuple[str, ...], text: str) -> bool:
    return any(compiled(pattern).search(text) for pattern in patterns)


def recognises(entry: Entry, text: str) -> bool:
    return any_found(entry.patterns, text) and not any_found(entry.unless, text)
