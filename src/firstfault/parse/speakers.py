"""Tells the scan what it must know of a raw line to learn a routine: who printed it, and whether it is an error."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from functools import lru_cache

from firstfault.knowledge.base import Knowledge, Match
from firstfault.knowledge.patterns import SAME_DIGIT
from firstfault.knowledge.schema import Marker, Rule
from firstfault.model.digest import ABOUT_OTHERS, NOBODY, TOLD_BY_RULES, Speaker
from firstfault.parse.grammar import Grammar
from firstfault.parse.journal import voice_of
from firstfault.parse.lines import Line, Peeler
from firstfault.scan.repeats import Authorship

MOST_VALUES = 30
OPENING = 8  # characters, by which a message is found in its raw line
MOST_WORDS = 4  # of a value such as a path
_LAST_OF_A_WORD = re.compile(rb"[0-9A-Za-z](?![0-9A-Za-z])")


class Speakers:
    def __init__(self, knowledge: Knowledge, grammar: Grammar) -> None:
        self._knowledge, self._grammar = knowledge, grammar
        self._telling = lru_cache(maxsize=100)(self._values_that_tell)

    def authorship_of(self, parts: list[bytes]) -> Authorship:
        line = self._peel(raw := b"".join(parts))
        speaker, matches = self._read(line)
        entries = [match.entry for match in matches]
        if line and not matches and (start := raw.rfind(line.message.encode())) > 0:
            raw = raw[:start].translate(SAME_DIGIT) + b"!"  # only its prefixes can tell, and many messages share them
        return Authorship(
            parts=self._telling(raw),
            is_named=speaker.rank is not None or speaker.task is not None,
            tells_of_a_fall=any(map(_tells_of_a_fall, entries)),
            begins_launch=any(isinstance(entry, Marker) and entry.kind in ("launch", "start") for entry in entries),
        )

    def start_of_remark(self, raw: bytes) -> int | None:
        """Where the message begins, if its logger says that it is no error."""
        line = self._peel(raw)
        if not line or line.level != "mild":
            return None
        return at if (at := raw.find(line.message[:OPENING].encode(errors="replace"))) > 0 else None

    def _values_that_tell(self, raw: bytes) -> tuple[int, ...]:
        """Changes each value in turn, and sees whether the speaker changes with it."""

        def tells(index: int) -> bool:
            before, after = b"".join(parts[:index]), b"".join(parts[index + 1 :])
            changed = (self._read(self._peel(before + value + after)) for value in _variations(parts[index]))
            # A change that spoils the line, such as a date that cannot be, tells nothing.
            return any(_people(*other) != original for other in changed if len(other[1]) == len(matches))

        parts, (speaker, matches) = self._knowledge.masks.split(raw), self._read(self._peel(raw))
        if (original := _people(speaker, matches)) == _people(NOBODY, []):
            return ()
        return tuple(filter(tells, range(1, min(len(parts), 2 * MOST_VALUES), 2)))

    def _read(self, line: Line | None) -> tuple[Speaker, list[Match]]:
        if not line:
            return NOBODY, []
        matches = self._knowledge.match(line.message, line=line.text)
        told = Speaker.from_values(matches[0].values if matches else {}, fields=TOLD_BY_RULES)
        return line.speaker.over(told), matches

    def _peel(self, raw: bytes) -> Line | None:
        return next(iter(Peeler(self._grammar).peel(0, raw.decode(errors="replace"))), None)


def _people(speaker: Speaker, matches: list[Match]) -> tuple[Hashable, ...]:
    others = [value for match in matches for name, value in match.values.items() if name.startswith(ABOUT_OTHERS)]
    return voice_of(speaker), speaker.node, *others


def _tells_of_a_fall(entry: Rule | Marker) -> bool:
    """Who is missing from a fall may be its cause."""
    return entry.kind == "roster" if isinstance(entry, Marker) else entry.fatal == "certain" or entry.category == "hang"


def _variations(value: bytes) -> Iterator[bytes]:
    for found in list(_LAST_OF_A_WORD.finditer(value))[:MOST_WORDS]:
        others = b"12" if found[0].isdigit() else b"ab"
        yield value[: found.start()] + others.replace(found[0], b"")[:1] + value[found.end() :]
