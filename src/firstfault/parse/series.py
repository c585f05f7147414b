"""Samples a log's steps.

Its two ends are read closely. Between them one step is read from each group of blocks, and a group is read closely
only if the steps on its two sides differ.
"""

from __future__ import annotations

from firstfault.knowledge.base import Knowledge
from firstfault.model.series import Notice, Reading, Series, median
from firstfault.parse.grammar import Grammar
from firstfault.parse.measures import Lead, gauge_for
from firstfault.parse.region import REACH, Region, change_between

GROUP = 4 << 20  # bytes
GLANCE = 1 << 15  # bytes searched for a group's first step, at least
PROBES, GROUP_PROBES = 48, 16
SHARP = 2.0  # a change by this factor is worth a close reading
CLOSE_READINGS, GROUPS_FOR_ANOTHER = 4, 128
MOST_GLANCES, RECENT = 256, 6
MOST_KEPT = 2000  # of close readings, notices and gaps

Blocks = list[tuple[bytes | memoryview, int]]


class SeriesSampler:
    def __init__(self, knowledge: Knowledge, grammar: Grammar, encoding: str) -> None:
        self._gauge = gauge_for(knowledge, grammar, encoding)
        self._earlier: Blocks = []
        self._latest: Blocks = []
        self._size = self._groups = self._close_readings = 0
        self._lead: Lead | None = None
        self._reach = GLANCE
        self._glanced: Reading | None = None
        self._glances: list[Reading] = []
        self._thinning = 1
        self._readings: list[Reading] = []
        self._notices: list[Notice] = []
        self._gaps: list[int] = []
        self._in_gap = False

    def feed(self, data: bytes | memoryview, line: int) -> None:
        """`data` begins at line number `line`."""
        if self._size >= GROUP:
            if self._earlier:
                self._let_go()
            self._earlier, self._latest, self._size = self._latest, [], 0
        self._latest.append((data, line))
        self._size += len(data)

    def series(self) -> Series | None:
        """Of all that was fed so far. Changes nothing, since more may come."""
        if not self._latest:
            return None
        end = Region(self._earlier + self._latest, self._gauge)
        closely = {reading.line for reading in self._readings}
        glances = [reading for reading in self._glances if reading.line not in closely]
        readings = sorted(self._readings + glances, key=lambda reading: reading.line)
        readings += end.readings(GROUP_PROBES if len(readings) > PROBES else PROBES)
        return Series(readings, self._notices + end.notices(), [*self._gaps], end.last_before())

    def _let_go(self) -> None:
        before, first = self._glanced, not self._groups
        self._groups += 1
        if before and not self._groups % self._thinning:
            self._glances.append(before)
            if len(self._glances) > MOST_GLANCES:
                self._glances, self._thinning = self._glances[::2], self._thinning * 2
        if first:
            self._read_closely(PROBES)
        self._glanced = self._glance()
        if first:
            return
        if self._is_worth_reading(before, self._glanced):
            self._close_readings += 1
            self._read_closely(GROUP_PROBES)
        elif not self._in_gap:
            self._in_gap = True
            self._gaps.append(self._earlier[0][1])

    def _glance(self) -> Reading | None:
        leads = self._gauge.step_leads
        if not self._glanced and self._groups > 1:
            leads = [leads[self._groups % len(leads)]] if leads else []
        elif self._lead:
            leads = [self._lead]
        first, line = self._latest[0]
        blocks = self._latest if self._reach > len(first) else [(first[: self._reach + 2 * REACH], line)]
        if not (found := Region(blocks, self._gauge).glance(leads, self._reach)):
            return None
        self._lead = found[0]
        return found[1]

    def _is_worth_reading(self, before: Reading | None, after: Reading | None) -> bool:
        allowed = CLOSE_READINGS + self._groups // GROUPS_FOR_ANOTHER
        if before and (not after or (after.ruined and not before.ruined)):
            return self._close_readings < 3 * allowed  # the steps ended, or went bad
        if not before or not after or self._close_readings >= allowed:
            return False
        went_back = (after.epoch or 0, after.step or 0) < (before.epoch or 0, before.step or 0)
        recent = [*self._glances[-RECENT:], before]  # against one sample, a noisy loss jumps all the time
        return went_back or median(change_between(earlier, after) for earlier in recent) > SHARP

    def _read_closely(self, probes: int) -> None:
        region = Region(self._earlier, self._gauge)
        readings = region.readings(probes)
        self._reach = max(self._reach, 2 * region.spacing)
        self._readings += readings
        self._notices += region.notices()
        self._in_gap = False
        for kept in (self._readings, self._notices, self._gaps):
            del kept[MOST_KEPT // 2 : -MOST_KEPT // 2]
