"""Walks a stream's blocks: reads each hit and what belongs to it, and samples the lines between."""

from __future__ import annotations

from collections import defaultdict

from stringzilla import count, find

from firstfault.model.digest import Life, Segment
from firstfault.parse.gaps import (
    ProgressFinder,
    block_above,
    ends_in_steady_work,
    last_lines,
    progress_in,
    shares,
    spread_lines,
)
from firstfault.parse.paste import Paste
from firstfault.scan.scanner import Scanner
from firstfault.scan.sieve import Sieve

LONGEST_LINE = 1 << 16
WINDOW = 2000  # of a longer line, on each side of a hit
MOST_WINDOWS = 256
SHORT_GAP = 600  # bytes, which cost less to read than to sample
OFTEN = 500  # times that a line like the log's first may come, before it is no longer sought
LONGEST_RUN = 2000  # lines that are read on after a hit, however much they look like frames
ONE_STACK = 150  # more for each hit, since all ranks may print their headings first and then their frames
WORTH_SPREADING = 8000  # bytes
SAMPLED_ONE_IN = 4  # of the stretches that no error is near
LONGEST_ROUTINE = 400  # lines of routine that are read to finish a traceback


class Cursor:
    def __init__(
        self, paste: Paste, scanner: Scanner, sieve: Sieve, progress: ProgressFinder, encoding: str, context: int
    ) -> None:
        self.number = 1  # of the line at hand
        self.at = 0
        self.data = b""
        self.launch: Segment = paste.journal.segment  # it stops where another begins
        self.seeks_openings = True
        self.read: list[int] = []  # the numbers of the lines that were read in this block
        self._paste = paste
        self._scanner = scanner
        self._sieve = sieve
        self._progress = progress
        self._encoding = encoding
        self._context = context
        self._routine_left = self._leapt = 0
        self._run_ends = LONGEST_RUN
        self._leaps = -1
        self._next_openings: dict[str, int] = {}
        self._found_in_vain: dict[str, int] = defaultdict(int)

    def turn_to(self, data: bytes) -> None:
        self.data, self._next_openings, self.read = data, {}, []

    def leave_block(self, kept: int) -> None:
        """The next block begins at `kept`. If that is in mid-line, what is left of the line is read again."""
        self.at = self.at - kept if self.data.endswith(b"\n") else 0
        self.data = b""

    def read_hit(self, hit: int) -> bool:
        """Returns whether the launch is still the same."""
        start = self.data.rfind(b"\n", self.at, hit - 1) + 1 or self.at
        if not self.cross(block_above(self.data, self.at, start), closely=not self._sieve.is_familiar):
            return False
        while self.at < start:  # a traceback is of use only whole, though its heading be routine
            self._read_on(start, routine_too=True)
        stop = self._line_end(hit - 1, len(self.data))
        hits = self._scanner.hits(self.data[start:stop]) if stop - start > LONGEST_LINE else []
        self._paste.take(self.number, self._text(stop, hits), hit=True)
        self._routine_left = LONGEST_ROUTINE
        self._run_ends = max(self._run_ends + ONE_STACK, self.number + LONGEST_RUN)
        self._leave(stop)
        return self._paste.journal.segment is self.launch

    def cross(self, stop: int, *, closely: bool) -> bool:
        """Moves over lines that the sieve let pass. Returns whether the launch is still the same."""
        paste = self._paste
        while self.at < stop and paste.journal.segment is self.launch:
            if not self._reads_on() and stop - self.at > SHORT_GAP:
                opening = self._next_opening(stop)
                if closely or paste.journal.may_reopen or not self._leap(stop):
                    self._sample(opening, closely=closely or paste.journal.is_watching(self.number))
                if opening < stop:
                    self._read_on(stop)
            elif not self._read_frames(stop):
                self._read_on(stop)
        return paste.journal.segment is self.launch

    def _reads_on(self) -> bool:
        return self._paste.wants(self.number) and self.number < self._run_ends

    def _read_on(self, stop: int, *, routine_too: bool = False) -> None:
        paste, end = self._paste, self._line_end(self.at, stop)
        raw = self._raw(end, [])
        hits = self._scanner.hits(raw)
        text = raw.decode(self._encoding, "replace")
        if routine_too or not (hits and self._sieve.is_routine(raw, hits)):
            paste.take(self.number, text, hit=bool(hits))
        elif self._routine_left and paste.is_mid_record(self.number):
            self._routine_left -= 1
            paste.take(self.number, text, hit=True)
        else:
            paste.skim(self.number, text, hit=True)
        self._leave(end)

    def _read_frames(self, stop: int) -> bool:
        """The frames under a traceback's heading are most of what is read, and are alike on every rank."""
        prefix = self._paste.recorder.frame_prefix
        if prefix is None:
            return False
        data, start, at = self.data, self.at, self.at
        margin = prefix.encode(self._encoding, "replace")
        indented = margin + b"  "
        while data.startswith(indented, at, stop) and at - start < LONGEST_LINE:
            at = data.find(b"\n", at, stop) + 1 or stop
        run = data[start:at]
        text = (b"\n" + run).replace(b"\n" + margin, b"\n")[1:].decode(self._encoding, "replace")
        if not self._paste.recorder.take_frames(self.number, text if run.endswith(b"\n") else ""):
            return False
        self.read += range(self.number, self.number + run.count(b"\n"))
        self.number += run.count(b"\n")
        self.at = at
        return True

    def _next_opening(self, stop: int) -> int:
        """Where the next line starts that looks like the top of the log."""
        journal = self._paste.journal
        if not (journal.may_reopen and self.seeks_openings):
            return stop
        places = self._next_openings
        for opening in journal.openings:
            if self._found_in_vain[opening] < OFTEN and places.get(opening, -1) < self.at:
                self._found_in_vain[opening] += opening in places
                places[opening] = find(self.data, opening.encode(), self.at) % (len(self.data) + 1)
        nearest = min((place for place in places.values() if place >= self.at), default=stop)
        return self.data.rfind(b"\n", self.at, nearest) + 1 or self.at if nearest < stop else stop

    def _leap(self, stop: int) -> bool:
        """While all is well, the next sample stands for these lines too."""
        self._leaps = (self._leaps + 1) % SAMPLED_ONE_IN
        if self._leaps:
            lines = count(self.data, b"\n", self.at, stop)
            self.at, self.number, self._leapt = stop, self.number + lines, self._leapt + lines
        return bool(self._leaps)

    def _sample(self, stop: int, *, closely: bool) -> None:
        """Reads a few lines, and takes the others to be like them."""
        data, start, journal = self.data, self.at, self._paste.journal
        last = last_lines(data, start, stop, self._context if closely else 1)
        if not last:
            return
        usual, progress = set(last), None
        watching = journal.is_watching(self.number)
        if watching or not ends_in_steady_work(data, start, stop, self._progress):
            usual |= (
                spread_lines(data, start, last[0])
                if watching or (closely and stop - start > WORTH_SPREADING)
                else set()
            )
            progress = progress_in(data, start, stop, self._progress, closely=closely)
        passed, self._leapt, samples, workers = self._leapt, 0, [], []
        for begin in sorted(usual.union(progress.lines) if progress else usual):
            skipped = count(data, b"\n", self.at, begin) if begin > self.at else 0
            if skipped and journal.troubled:
                self._skim_above(begin, self.number + skipped - 1)
            passed, self.number, self.at, before = passed + skipped, self.number + skipped, begin, journal.life
            self._skim(stop)
            seen = journal.life.since(before)
            if begin in usual:
                samples.append((journal.voice, seen))
            if seen.progress:
                workers.append(journal.voice)
        for (voice, seen), share in zip(samples, shares(passed, len(samples)), strict=True):
            journal.unread(voice, Life(share if seen.lines else 0, share if seen.logged else 0))
        for voice, share in zip(
            workers, shares(min(progress.others, passed) if progress else passed, len(workers)), strict=True
        ):
            journal.unread(voice, Life(progress=share))

    def _skim_above(self, begin: int, number: int) -> None:
        """A sample may be the second line of an error."""
        raw = self.data[max(self.data.rfind(b"\n", 0, begin - 1) + 1, begin - WINDOW) : begin]
        if self._scanner.hits(raw):
            self._paste.skim(number, raw.decode(self._encoding, "replace"), hit=True)

    def _skim(self, stop: int) -> None:
        end = self._line_end(self.at, stop)
        raw = self._raw(end, [])
        self._paste.skim(self.number, raw.decode(self._encoding, "replace"), hit=bool(self._scanner.hits(raw)))
        self._leave(end)

    def _line_end(self, position: int, stop: int) -> int:
        return self.data.find(b"\n", position, stop) + 1 or stop

    def _leave(self, stop: int) -> None:
        self.read.append(self.number)
        self.number += self.data[stop - 1] == ord("\n")
        self.at = stop

    def _text(self, stop: int, hits: list[int]) -> str:
        return self._raw(stop, hits).decode(self._encoding, "replace")

    def _raw(self, stop: int, hits: list[int]) -> bytes:
        line = self.data[self.at : stop]
        return line if len(line) <= LONGEST_LINE else excerpts(line, hits)


def excerpts(line: bytes, hits: list[int]) -> bytes:
    """Of a very long line: its prefix, the parts around its hits, and its end."""
    spans = [[0, WINDOW]]
    for position in (*hits, len(line)):
        if position - WINDOW <= spans[-1][1] < spans[-1][0] + LONGEST_LINE:
            spans[-1][1] = position + WINDOW
        elif position > spans[-1][1] - WINDOW:
            spans.append([position - WINDOW, position + WINDOW])
    del spans[MOST_WINDOWS // 2 : -MOST_WINDOWS // 2]
    return b"\r".join(line[low:high] for low, high in spans)
