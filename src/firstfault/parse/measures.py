"""Reads the numbers off one line."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.catalogue import Catalogue
from firstfault.knowledge.patterns import SAME_DIGIT, compiled, minds_digits, pattern_set
from firstfault.knowledge.schema import LineFormat
from firstfault.model.lazy import lazy_pattern
from firstfault.model.series import Notice, Reading, Said
from firstfault.parse.grammar import Grammar
from firstfault.parse.lines import Line, Peeler
from firstfault.parse.stamps import read_stamp
from firstfault.scan.scanner import literals_in

LONGEST_QUOTED = 600
LARGEST = 1e30
LONGEST_NUMBER = 15  # digits of a counter
QUICKLY_SEARCHED = 1 << 17  # bytes
REMEMBERED = 1024  # answers for lines that differ only in their digits

# The captures that are numbers: the field that each fills, and the factor to that field's unit.
_NUMBERS = {name: (name, 1.0) for name in ("epoch", "loss", "grad_norm", "lr", "scale", "seconds", "work", "memory")}
_NUMBERS |= {"side_loss": ("loss", 1.0), "millis": ("seconds", 0.001), "work_millis": ("work", 0.001)}
_NUMBERS |= {"memory_gb": ("memory", 1024.0)}
_COUNTS = {"step": "step", "global_step": "step", "total": "total", "skipped": "skipped", "batch": "batch"}
_FLAGS: dict[str, tuple[str, int]] = {"overflow": ("skipped", 1), "reward": ("rewarded", True)}
_COLOUR = lazy_pattern(rb"\x1b\[[0-9;]{0,40}[A-Za-z]")
_WORD = lazy_pattern(rb"[A-Za-z_]{2,}")
# The time in a prefix that no format knows: behind tags or one word, since a sentence may quote any date.
_STAMPED = lazy_pattern(r"(?:\[[^\]]*\]:? ?)*(?:\w+ )?\[?(\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?)")


class Lead(Struct, frozen=True):
    """A kind of line to look for."""

    entry: LineFormat
    cues: tuple[bytes, ...]

    def fits(self, record: bytes) -> bool:
        return _any_fits(self.entry.patterns, _uncoloured(record))


class Gauge:
    """The formats of steps and notices. Patterns are compiled only once a line has needed them."""

    def __init__(self, catalogue: Catalogue, grammar: Grammar, encoding: str) -> None:
        self._grammar, self._encoding, formats = grammar, encoding, catalogue.formats
        leads = [Lead(entry, tuple(cue.encode() for cue in entry.cues)) for entry in formats if entry.cues]
        self._cues = frozenset(cue for lead in leads for cue in lead.cues)
        self.step_leads = [lead for lead in leads if lead.entry.kind == "measure"]
        self.bar_leads = [lead for lead in self.step_leads if any("<elapsed>" in p for p in lead.entry.patterns)]
        self.notice_leads = [lead for lead in leads if lead.entry.kind == "notice"]
        measures = [(entry, pattern) for entry in formats if entry.kind == "measure" for pattern in entry.patterns]
        self._patterns = tuple(pattern for _, pattern in measures)
        self._measures = [(pattern, _subject(pattern), entry.unless) for entry, pattern in measures]
        self._asides = [entry for entry in formats if entry.kind == "no-step"]
        self._asides_mind_digits = any(minds_digits(*entry.patterns, *entry.unless) for entry in self._asides)
        self._is_aside = lru_cache(maxsize=REMEMBERED)(self._fits_an_aside)

    def cues_in(self, data: bytes) -> frozenset[bytes]:
        """Those that it may hold. Most are on every line or on none, and the scan is slowed by the first kind."""
        if len(data) <= QUICKLY_SEARCHED:
            return self._cues
        common = frozenset(filter(data[: QUICKLY_SEARCHED // 16].__contains__, self._cues))
        return common | literals_in(data, self._cues - common)

    def reading(self, record: bytes) -> Reading | None:
        """Its `line` is left for the caller."""
        record, wrapped = self._unwrapped(record)
        values, starts = self._measure(record)
        if not starts:
            return None
        # What stands before the first number is alike from step to step, so its layout is remembered.
        opening = record[: min(starts.values())]
        line = wrapped or self._peel(opening)
        prefix = 0 if wrapped or not line else len(line.text) - len(line.message)
        shape = record if self._asides_mind_digits else record.translate(SAME_DIGIT)
        if "step" in starts and self._is_aside(shape[prefix : starts["step"]]):
            return None
        if "loss" in starts and self._is_aside(shape[prefix : starts["loss"]]):
            del values["loss"]
        if not values.keys() & {"step", "loss", "skipped"}:
            return None
        if "elapsed" in values:
            label = _WORD.search(record, prefix, starts.get("step", 0))
            values["counter"] = f"{label[0].decode() if label else ''}|{values.get('total')}"
        elif "step" in starts:
            values["counter"] = b"".join(_WORD.findall(record, prefix, starts["step"])[-1:]).decode()
        return Reading(**self._origin(record, line), **values)

    def notice(self, record: bytes, lead: Lead) -> Notice | None:
        record, wrapped = self._unwrapped(record)
        fitting = pattern_set(lead.entry.patterns, anchored=False).Match(record)
        if not fitting or _any_fits(lead.entry.unless, record):
            return None
        spans = _spans(lead.entry.patterns[min(fitting)], record)
        values = {name: record[span].decode(self._encoding, "replace")[:LONGEST_QUOTED] for name, span in spans}
        return Notice(**self._origin(record, wrapped or self._peel(record[:LONGEST_QUOTED])), values=values)

    def said(self, record: bytes) -> Said:
        record, wrapped = self._unwrapped(record)
        return Said(**self._origin(record, wrapped or self._peel(record[:LONGEST_QUOTED])))

    def _measure(self, record: bytes) -> tuple[dict[str, Any], dict[str, int]]:
        """The values, and where those begin that make a line a step's."""
        values: dict[str, Any] = {}
        starts: dict[str, int] = {}
        shape = record.translate(SAME_DIGIT)
        for index in sorted(pattern_set(self._patterns, anchored=False).Match(record) or ()):
            pattern, subject, unless = self._measures[index]
            if subject in values:
                continue
            for name, span in _spans(pattern, record if minds_digits(pattern, *unless) else shape, unless):
                for field, value in _fields(name, record[span]):
                    if values.setdefault(field, value) is value and field in ("step", "loss", "scale"):
                        starts[field] = span.start
        return values, starts

    def _fits_an_aside(self, opening: bytes) -> bool:
        return any(_any_fits(e.patterns, opening) and not _any_fits(e.unless, opening) for e in self._asides)

    def _unwrapped(self, record: bytes) -> tuple[bytes, Line | None]:
        """A JSON record holds its text escaped, and its time after it."""
        if record.startswith(b'{"') and (line := self._peel(record)):
            return line.text.encode(self._encoding, "replace"), line
        return _uncoloured(record), None

    def _peel(self, record: bytes) -> Line | None:
        peeler = Peeler(self._grammar)
        lines = peeler.peel(0, record.decode(self._encoding, "replace").removeprefix(" ")) or peeler.flush()
        return lines[-1] if lines else None

    def _origin(self, record: bytes, line: Line | None) -> dict[str, Any]:
        text = record[: 2 * LONGEST_QUOTED].decode(self._encoding, "replace").rstrip()
        if not line:
            return {"line": 0, "text": text[:LONGEST_QUOTED]}
        clock = line.values.get("time") or line.values.get("arrived")
        clock = clock or (stamped[1] if (stamped := _STAMPED.match(text[max(text.find(line.message), 0) :])) else None)
        contained = max(text.find(line.text), 0) if "arrived" in line.values else 0
        time = read_stamp(clock) if clock else None
        return {"line": 0, "text": text[contained:][:LONGEST_QUOTED], "who": astuple(line.speaker), "time": time}


@lru_cache(maxsize=4)
def gauge_for(knowledge: Knowledge, grammar: Grammar, encoding: str) -> Gauge:
    return Gauge(knowledge.catalogue, grammar, encoding)


def _uncoloured(record: bytes) -> bytes:
    return _COLOUR.sub(b"", record) if b"\x1b" in record else record


def _any_fits(patterns: tuple[str, ...], text: bytes) -> bool:
    return bool(patterns and pattern_set(patterns, anchored=False).Match(text))


@cache
def _groups(pattern: str) -> list[tuple[str, int]]:
    return sorted(((name.rstrip("_"), n) for name, n in compiled(pattern).groupindex.items()), key=lambda g: g[1])


def _subject(pattern: str) -> str:
    """The field that a pattern is there for: the step if it has one, or else its first."""
    names = [_COUNTS.get(name) or _NUMBERS.get(name, (name,))[0] for name in re.findall(r"\(\?P<(\w+)>", pattern)]
    return "step" if "step" in names else "".join(names[:1])


@lru_cache(maxsize=REMEMBERED)
def _spans(pattern: str, text: bytes, unless: tuple[str, ...] = ()) -> list[tuple[str, slice]]:
    if _any_fits(unless, text) or not (found := compiled(pattern).search(text)):
        return []
    spans = ((name, slice(*found.span(group))) for name, group in _groups(pattern))
    return [(name, span) for name, span in spans if span.stop > span.start]


def _fields(name: str, text: bytes) -> list[tuple[str, Any]]:
    try:
        if name in _NUMBERS:
            field, factor = _NUMBERS[name]
            number = float(text.rstrip(b". M")) * factor
            if field not in ("loss", "grad_norm") and not number < LARGEST:
                return []
            return [(field, number), ("is_side_loss", True)] if name == "side_loss" else [(field, number)]
        if len(text) > LONGEST_NUMBER and name not in _FLAGS:
            return []
        if name in _COUNTS:
            count = int(text.replace(b",", b""))
            return [("step", count), ("is_global", True)] if name == "global_step" else [(_COUNTS[name], count)]
        if name == "elapsed":
            return [("elapsed", float(sum(int(n) * 60**i for i, n in enumerate(reversed(text.split(b":"))))))]
        if name == "rate":
            return [("seconds", 1 / float(text))]
    except (ValueError, ZeroDivisionError):
        return []
    return [_FLAGS[name]] if name in _FLAGS else []
