"""Line formats of one kind, tried against a line all at once."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

from msgspec import Struct

from firstfault.knowledge.patterns import any_found, compiled, pattern_set
from firstfault.knowledge.schema import LineFormat

REACH = 480  # characters; no prefix is longer


class Fit(Struct, frozen=True):
    entry: LineFormat
    spans: dict[str, slice]  # of its captures
    end: int

    def values(self, text: str) -> dict[str, str]:
        return {name: text[span] for name, span in self.spans.items()}


class Formats:
    """The first format that fits is taken. Each pattern is compiled only once a line has needed it."""

    def __init__(self, entries: Iterable[LineFormat], kind: str, *, anywhere: bool = False) -> None:
        self._choices = [(entry, pattern) for entry in entries if entry.kind == kind for pattern in entry.patterns]
        self._anywhere = anywhere

    @cached_property
    def _all(self) -> Any:
        return pattern_set(tuple(pattern for _, pattern in self._choices), anchored=not self._anywhere)

    def fits(self, text: str) -> bool:
        return self._choose(text[:REACH]) is not None

    def fit(self, text: str, start: int = 0) -> Fit | None:
        head = text[start : start + REACH]
        if (choice := self._choose(head)) is None:
            return None
        expression = compiled(choice[1])
        subject = head.encode() if head.isascii() else head  # RE2's wrapper is slow to turn bytes' places into a text's
        found = expression.search(subject) if self._anywhere else expression.match(subject)
        spans = [(name, found.span(group)) for name, group in _groups_of(choice[1])]
        slices = {name: slice(start + low, start + high) for name, (low, high) in spans if low >= 0}
        return Fit(choice[0], slices, start + found.end())

    def _choose(self, head: str) -> tuple[LineFormat, str] | None:
        if fitting := self._all.Match(head):
            for index in sorted(fitting):
                entry, pattern = self._choices[index]
                if not (entry.unless and any_found(entry.unless, head)):
                    return entry, pattern
        return None


@cache
def _groups_of(pattern: str) -> list[tuple[str, int]]:
    """A trailing underscore lets one pattern capture a value in two places."""
    return [(name.rstrip("_"), group) for name, group in compiled(pattern).groupindex.items()]
