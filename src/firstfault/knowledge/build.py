"""Turns rule files into a catalogue. Only a cold cache needs this."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import hyperscan
import re2
from msgspec import Raw, msgpack

from firstfault.knowledge.catalogue import Catalogue
from firstfault.knowledge.files import FAULTY, place_of, read_rule_file
from firstfault.knowledge.guidance import pack
from firstfault.knowledge.literals import ignores_case, required_literals
from firstfault.knowledge.masks import read_masks
from firstfault.knowledge.patterns import BYTEWISE, PatternError, escaped
from firstfault.knowledge.schema import LineFormat, Marker, Named, Rule
from firstfault.knowledge.validate import faults, misnamed
from firstfault.model.errors import RuleError
from firstfault.model.text import Text

REPEATED_ID = Text("this id is used twice in the file", "该 id 在文件中重复出现")
UNKNOWN_ID = Text("`disable` names {id}, which no earlier file defines", "`disable` 中的 {id} 未在之前的文件中定义")

# A trigger that is more than fixed text would slow the scan of every byte, so it is no signpost.
_OPEN_CLASS = re.compile(r"(?<!\\)[\[(]|\\[dws]")

NOTHING = r"\xff\x00\xfe\x00\xfd"
TELLING = 12  # characters

Needle = tuple[str, bool]  # an expression for Hyperscan, and whether its case is ignored


def read_entries(paths: Sequence[Path]) -> Iterator[tuple[Path, Named]]:
    """The entries in force, each with its file. A later file overrides an earlier one by id, and is tried first."""
    files: list[tuple[Path, dict[str, Named]]] = []
    for path in paths:
        content = read_rule_file(path)
        for name in content.disable:
            if not any(name in earlier for _, earlier in files):
                raise RuleError(FAULTY.fill(place=path, reason=UNKNOWN_ID.fill(id=name)))
        own: dict[str, Named] = {}
        for entry in content.entries:
            if fault := REPEATED_ID if entry.id in own else next(faults(entry), None):
                raise RuleError(FAULTY.fill(place=place_of(path, entry), reason=fault))
            own[entry.id] = entry
        for _, earlier in files:
            for name in (*content.disable, *own):
                earlier.pop(name, None)
        files.append((path, own))
    placed = {entry.id: (path, entry) for path, own in reversed(files) for entry in own.values()}
    for entry, fault in misnamed([entry for _, entry in placed.values()]):
        raise RuleError(FAULTY.fill(place=place_of(placed[entry.id][0], entry), reason=fault))
    return iter(placed.values())


def build_catalogue(entries: Sequence[Named]) -> Catalogue:
    rules = tuple(entry for entry in entries if isinstance(entry, Rule))
    markers = tuple(entry for entry in entries if isinstance(entry, Marker))
    owners: dict[Needle, list[tuple[int, int]]] = {}
    formats = tuple(entry for entry in entries if isinstance(entry, LineFormat))
    triggers: dict[Needle, None] = {(trigger, False): None for entry in formats for trigger in entry.triggers}
    signposts = {needle: None for needle in triggers if not _OPEN_CLASS.search(needle[0])}
    landmarks: dict[Needle, str] = {}
    sought: tuple[Rule | Marker, ...] = (*rules, *markers)
    for index, entry in enumerate(sought):
        for position, pattern in enumerate(entry.patterns):
            for literal in required_literals(pattern):
                needle = (escaped(literal.encode()), ignores_case(pattern))
                owners.setdefault(needle, []).append((index, position))
                if not _needs_company(entry, literal):
                    triggers[needle] = None
                if _is_signpost(entry):
                    landmarks[needle] = literal
    signposts |= dict.fromkeys(_shortest(landmarks, [trigger for trigger, _ in signposts if trigger.isalpha()]))
    return Catalogue(
        rules={rule.id: Raw(msgpack.encode(rule)) for rule in rules},
        markers=markers,
        formats=formats,
        masks=read_masks(),
        guidance=pack(entries),
        owners=tuple(map(tuple, owners.values())),
        line_database=_database(list(owners), hyperscan.HS_FLAG_SINGLEMATCH),
        scan_database=_database(list(triggers), 0),
        signpost_database=_database(list(signposts), 0),
        signpost_pattern=_alternation(sorted(signposts)),
    )


def _needs_company(entry: Rule | Marker, literal: str) -> bool:
    """Noise, and a vague rule's everyday word, matter only on a line that something else made us read."""
    if isinstance(entry, Marker) or _is_signpost(entry):
        return False
    return entry.role == "noise" or (len(literal) < TELLING and (entry.depth == "vague" or literal.islower()))


def _is_signpost(entry: Rule | Marker) -> bool:
    """Whether a line that it knows matters wherever it stands, with no error or ending near it."""
    if isinstance(entry, Marker):
        return True
    waits = entry.role == "victim" and entry.category == "hang"
    return entry.role != "noise" and (entry.fatal == "certain" or entry.scope != "process" or waits)


def _shortest(literals: dict[Needle, str], words: list[str]) -> Iterator[Needle]:
    """`CalledProcessError` adds nothing to `Error`, and each literal slows the scan a little."""
    cased = [*words, *(text for (_, caseless), text in literals.items() if not caseless)]
    for needle, text in literals.items():
        if needle[1] or not any(other in text and other != text for other in cased):
            yield needle


def _alternation(needles: Sequence[Needle]) -> bytes:
    pattern = ("|".join(f"(?i:{text})" if caseless else text for text, caseless in needles) or NOTHING).encode()
    try:
        re2.compile(pattern, BYTEWISE)
    except PatternError:  # a site's trigger in a syntax that only Hyperscan has
        return b""  # which fits every line, and so costs only time
    return pattern


def _database(needles: Sequence[Needle], flags: int) -> bytes:
    needles = needles or [(NOTHING, False)]  # Hyperscan refuses an empty database
    database = hyperscan.Database(mode=hyperscan.HS_MODE_BLOCK)
    database.compile(
        expressions=[expression.encode() for expression, _ in needles],
        ids=list(range(len(needles))),
        flags=[flags | (hyperscan.HS_FLAG_CASELESS if caseless else 0) for _, caseless in needles],
    )
    return bytes(hyperscan.dumpb(database))
