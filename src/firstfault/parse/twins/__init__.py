"""Thousands of ranks write the same log but for its values and length, and one's digest is a pattern for the others."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress

from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import NOBODY, Digest
from firstfault.parse.gaps import ProgressFinder
from firstfault.parse.grammar import Grammar
from firstfault.parse.twins.passages import Short, UnlikeError
from firstfault.parse.twins.pattern import Kit, Pattern

MOST_PATTERNS = 16  # for logs with the same number of hits; the first to be learnt tend to be the commonest, and stay
CREDIT, LESSON = 120, 4  # each twin earns one, so logs that have none are soon no longer studied


class Twins:
    def __init__(self, knowledge: Knowledge, grammar: Grammar, progress: ProgressFinder) -> None:
        self._kit = Kit(knowledge, grammar, progress)
        self._patterns: dict[Hashable, list[Pattern]] = {}
        self._credit = CREDIT

    def __bool__(self) -> bool:
        return any(self._patterns.values())

    def digests_of(self, logs: Iterable[Short]) -> dict[str, Digest]:
        """Of those that are twins, by name."""
        kinds: dict[Hashable, list[Short]] = {}
        for log in logs:
            kinds.setdefault(_kind_of(log), []).append(log)
        twins: dict[str, Digest] = {}
        for kind, waiting in kinds.items():
            for pattern in self._patterns.get(kind, ()):
                twins |= {twin.name: twin for twin in pattern.digests_of([x for x in waiting if x.name not in twins])}
        self._credit += len(twins)
        return twins

    def learn(self, log: Short, digest: Digest, read: Sequence[int]) -> None:
        """`read` holds the numbers of the lines from which the digest was made."""
        if self._credit < LESSON or len(digest.segments) > 1:
            return
        self._credit -= LESSON
        patterns = self._patterns.setdefault(_kind_of(log), [])
        with suppress(UnlikeError):
            patterns[MOST_PATTERNS - 1 :] = [Pattern(log, digest, read, self._kit)]


def _kind_of(log: Short) -> Hashable:
    return len(log.hits), log.encoding, log.owner is NOBODY
