"""Picks the hits of a block that the parser must see.

Those are the signposts on lines that are not routine, and any rule's literal around them or at the log's end: a message
with neither near it did not end a job. Close to news, to the job's last work and to the end, routine lines count
too, since the error that ends a job may be one that it had often survived.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator

from firstfault.scan.repeats import Heard, Repeats
from firstfault.scan.scanner import Glance, Scanner
from firstfault.scan.thresholds import Thresholds


class Sieve:
    """One for each stream."""

    def __init__(
        self, scanner: Scanner, repeats: Repeats, halt_in: Callable[[Glance], int | None], thresholds: Thresholds
    ) -> None:
        self.is_familiar = False  # the last hit, so that what stands above it needs no close look
        self._scanner = scanner
        self._repeats = repeats
        self._halt_in = halt_in
        self._thresholds = thresholds
        self._data = b""
        self._kept = 0
        self._begun = False
        # Places in the block at hand, up to which every rule is sought, and even routine lines are read.
        self._sought = self._unmuted = 0
        self._allowance = thresholds.last_errors  # hits that will be read after the next halt, however routine
        self._last_errors = self._last_errors_end = 0  # what is left of the last halt's, and where that lapses

    def turn_to(self, glance: Glance) -> None:
        block, self._signposts = glance.block, glance.signposts
        self._sought, self._unmuted = self._sought - self._kept, self._unmuted - self._kept
        self._last_errors_end -= self._kept
        self._data, self._fresh, self._kept, self._ends = block.data, block.fresh, block.kept, not block.following
        self._allowance = self._thresholds.last_errors if self._ends else self._allowance
        short = self._ends and not self._begun
        self._all = hits_of_short_log(glance, self._scanner, self._thresholds) if short else None
        self._halt = self._halt_in(glance) if self._all is None and self._allowance else None
        if self._last_errors:
            self._unmute_last_errors(block.fresh)
        self._begun = True

    def hits(self, start: int) -> Iterable[int]:
        return self._sifted(start) if self._all is None else self._all[bisect_right(self._all, start) :]

    def _sifted(self, start: int) -> Iterator[int]:
        """Each is judged only when it is asked for, so that what the parser learnt until then counts."""
        data, limits = self._data, self._thresholds
        done = heard_to = start
        for hit in self._candidates(max(start, self._fresh)):
            if self._halt is not None and hit > self._halt:
                done = yield from self._around_halt(self._halt, done)
            if hit <= heard_to:
                continue
            heard, heard_to = self._repeats.hear(data, hit, strange=True)
            if heard is Heard.ROUTINE:
                continue
            if heard is Heard.FAMILIAR:
                yield from self._between(done, min(hit - 1, self._sought), len(data))
            else:
                yield from self._leading_to(hit, done, news=heard is Heard.NEWS)
                self._sought = max(self._sought, hit + limits.after)
            if heard is Heard.NEWS:
                self._unmuted = max(self._unmuted, hit + limits.near_after)
            self.is_familiar = heard is Heard.FAMILIAR
            yield hit
            done = heard_to
        if self._halt is not None:
            done = yield from self._around_halt(self._halt, done)
        if self._ends:
            yield from self._leading_to(len(data) + 1, done, news=True)
        else:
            yield from self._between(done, min(len(data), self._sought), len(data))

    def is_routine(self, line: bytes, hits: list[int]) -> bool:
        return self._all is None and self._repeats.hear(line, hits[0])[0] is Heard.ROUTINE

    def _around_halt(self, halt: int, done: int) -> Generator[int, None, int]:
        """Returns how far it has got."""
        yield from self._leading_to(halt, done, news=True)
        self._halt = None
        self._last_errors, self._last_errors_end = self._allowance, halt + self._thresholds.after_halt
        self._allowance //= 4  # should work resume, this job is one that pauses
        self._unmute_last_errors(halt)
        return max(done, halt - 1)

    def _unmute_last_errors(self, start: int) -> None:
        if last := self._scanner.hits_within(self._data, start, self._last_errors_end)[: self._last_errors]:
            self._sought, self._unmuted = max(self._sought, last[-1]), max(self._unmuted, last[-1])
            self._last_errors -= len(last)

    def _leading_to(self, hit: int, done: int, *, news: bool) -> Iterator[int]:
        reach = max(hit - self._thresholds.before, done)
        near = hit - self._thresholds.near_before if news else hit
        if self._sought < reach:
            yield from self._between(done, self._sought, hit)
            done = reach
        yield from self._between(done, hit - 1, near)

    def _between(self, start: int, stop: int, unmuted_from: int) -> Iterator[int]:
        heard_to = start
        for hit in self._scanner.hits_within(self._data, start, stop):
            if not self._unmuted < hit < unmuted_from:
                self.is_familiar = False
                yield hit
            elif hit > heard_to:
                heard, heard_to = self._repeats.hear(self._data, hit)
                if heard is not Heard.ROUTINE:
                    self.is_familiar = heard is Heard.FAMILIAR
                    yield hit

    def _candidates(self, start: int) -> Iterable[int]:
        routine = self._repeats.routine
        if self._signposts is not None:
            return routine.strange(self._data, self._signposts[bisect_right(self._signposts, start) :])
        # The last block is always looked through, so that all who still speak are heard.
        is_flood = not self._ends and routine.is_flood(self._data, start, self._repeats.kind_of)
        return () if is_flood else self._outside_routine(start)

    def _outside_routine(self, start: int) -> Iterator[int]:
        """The signposts of a block that has too many to hear each."""
        data = self._data
        stop, tried = data.find(b"\n", start) % (len(data) + 1), False
        while start < len(data):
            hits = self._scanner.signposts_within(data, start, stop + 1)
            yield from hits if tried else self._repeats.routine.strange(data, hits)
            start, stop, tried = self._repeats.routine.next_strangers(data, stop)


def hits_of_short_log(glance: Glance, scanner: Scanner, limits: Thresholds) -> list[int] | None:
    """In a log of one block with few signposts, nothing is routine. None if it has many."""
    data, signposts = glance.block.data, glance.signposts
    if signposts is None or len(signposts) > limits.few_signposts:
        return None
    found: list[int] = []
    start = stop = 0
    for place in (*signposts, len(data)):
        if place - limits.before > stop:
            if stop:
                found += scanner.hits_within(data, start, stop)
            start = place - limits.before
        stop = place + limits.after
    return found + scanner.hits_within(data, start, stop)
