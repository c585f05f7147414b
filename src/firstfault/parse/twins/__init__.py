"""Thousands of ranks write the same log but for its values and length, and one's digest is a pattern for the others."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import NOBODY, Digest
from firstfault.parse.gaps import ProgressFinder
from firstfault.parse.grammar import Grammar
from firstfault.parse.twins.passages import Short, UnlikeError
from firstfault.parse.twins.pattern import Kit, Pattern

MOST_PATTERNS = 16  # for logs with the same number of hits
CREDIT, LESSON = 120, 4  # each twin earns one, so logs that have none are soon no longer studied


class Twins:
    def __init__(self, knowledge: Knowledge, grammar: Grammar, progress: ProgressFinder) -> None:
        self._kit = Kit(knowledge, grammar, progress)
        self.forget()

    def __bool__(self) -> bool:
        return any(self._patterns.values())

    def forget(self) -> None:
        self._patterns: dict[Hashable, list[Pattern]] = {}  # the last one used comes first
        self._credit = CREDIT
        self._kit.namesakes.clear()

    def digest_of(self, log: Short) -> Digest | None:
        owner, attempt = self._kit.grammar.owner_of(log.name)
        patterns = self._patterns.get((len(log.hits), log.encoding, owner == NOBODY), [])
        for index, pattern in enumerate(patterns):
            try:
                digest = pattern.digest_of(log, owner, attempt)
            except UnlikeError:
                continue
            patterns.insert(0, patterns.pop(index))
            self._credit += 1
            return digest
        return None

    def learn(self, log: Short, digest: Digest, read: Sequence[int]) -> None:
        """`read` holds the numbers of the lines from which the digest was made."""
        if self._credit < LESSON or len(digest.segments) > 1:
            return
        self._credit -= LESSON
        patterns = self._patterns.setdefault((len(log.hits), log.encoding, digest.owner == NOBODY), [])
        with suppress(UnlikeError):
            patterns[:] = Pattern(log, digest, read, self._kit), *patterns[: MOST_PATTERNS - 1]
