"""Finds where a job's work stops. An error that it had always outlived may be the one that stopped it."""

from __future__ import annotations

from firstfault.parse.gaps import ProgressFinder
from firstfault.scan.scanner import Glance

LATELY = 1 << 13  # bytes at a block's end; work in those goes on, as far as this block can tell
CLOSE_ENOUGH = 1 << 10  # bytes


class Halts:
    """One for each stream."""

    def __init__(self, progress: ProgressFinder) -> None:
        self._find = progress
        self._halted = False  # so that a log with no work in it is not searched to its end

    def within(self, glance: Glance) -> int | None:
        """The last line of work, if neither the rest of the block nor the next has any."""
        block, was_halted = glance.block, self._halted
        if glance.signposts == [] and not was_halted:
            return None
        if block.following:
            if self._find(block.data, max(len(block.data) - LATELY, 0), len(block.data)) >= 0:
                self._halted = False
                return None
            if was_halted or self._find(following := block.following(), 0, len(following)) >= 0:
                return None
        self._halted, last = True, self._last_work(block.data)
        # It may have stopped in earlier blocks, which had no error in them.
        return block.fresh if last is None and block.fresh and not was_halted else last

    def _last_work(self, data: bytes) -> int | None:
        stop, reach = len(data), CLOSE_ENOUGH
        while (found := self._find(data, low := max(stop - reach, 0), stop + CLOSE_ENOUGH)) < 0:
            if not low:
                return None
            stop, reach = low, 2 * reach
        while stop - found > CLOSE_ENOUGH:
            later = self._find(data, middle := (found + stop) // 2, stop)
            found, stop = (later, stop) if later >= 0 else (found, middle)
        return found
