"""Finds the prefix that some tool put before every line of a log, where no format knows it.

The lines are cut into columns for as long as they all agree. The prefix ends at the column after which the grammar
understands most, so that a logger's own header is never taken for one.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from firstfault.model.digest import IDENTITY
from firstfault.model.lazy import lazy_pattern
from firstfault.parse.grammar import Grammar
from firstfault.parse.lines import Peeler, uncoloured

MOST_COLUMNS = 8
END_LINES = 16
BARE_PROBES = 4  # of six; then too few lines are left to have a prefix
LOSS_WEIGHT = 3  # against a gain in what is understood of a line
AGREEING = 0.8  # of the lines; a post has a few of its own

_DATE = r"(?:\d{1,4}[-/.]\d\d?(?:[-/.]\d{2,4})?[T _-]|(?:[A-Z][a-z]{2} ){1,2}[ \d]?\d(?:, \d{4})?(?: @)? )"
_TIME = rf"{_DATE}?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?(?: UTC)?"
_LABELS = r"\{[^{}]*\}"
_PLACE_LABEL = r'\{(?:[^{}]*?\b(?:pod|pod_name|host|hostname|instance)="(?P<node>[^"]*)")?[^{}]*\}'
_NUMBER = r"#?\d+(?:\.\d+)?s?[:|]?(?=\s|$)"
_BRACKETS = r"\[[^\[\]]{0,120}\]:?|\([^()]{0,120}\):?|<[^<>]{0,120}>:?"
_WORDS = (r"[^\t]{1,80}(?=\t)", r"[\w./@-]{1,160}(?::\d+)?[:|>]", r"[^\s,]{1,160}(?=\s|$)")
_STAMP = rf"[\[(<]?(?P<arrived>{_TIME})[\])>]?"
_KINDS = (_STAMP, _LABELS, _NUMBER, _BRACKETS, *_WORDS)
_AT_MARGIN = lazy_pattern(r'Traceback \(most|\s+File "|[\w.]+(?:Error|Exception|Interrupt)\b')
_IS_EXPORTERS = lazy_pattern(r"\W?[\d-]{10}T[\d:.]+(?:Z|[+-]\d\d:?\d\d)")  # a stamp with a zone
_OWN_START = {"level", "margin", "rank"}  # a line that shows one of these has nothing unknown before it
_LEVEL = lazy_pattern(r"\W*(?:DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)\W*")
_COMPOUND = lazy_pattern(r"[\[(<]?(?:\w+[-_./ ][\w./ -]+|[a-z]+0|0[OE]|stdout|stderr)[\])>]?[:|>]?")
_NO_PLACE = lazy_pattern(
    r"(?i)\W*(?:std(?:out|err)|out|err|\d+[OE]|[a-z]|info|warn(?:ing)?|error|debug|default|notice)?\W*"
)


class Column(Struct, frozen=True):
    kind: str
    values: list[str]
    gap: str  # the blanks that always follow it

    @property
    def is_name(self) -> bool:
        return self.kind in (_BRACKETS, *_WORDS)

    @property
    def tells_places(self) -> bool:
        """Pods and hosts take turns, or are numbered. The steps of a pipeline do neither."""
        names = {value for value in self.values if not _NO_PLACE.fullmatch(value)}
        turns = sum(one != other for one, other in pairwise(self.values))
        return self.is_name and len(names) > 1 and (turns >= len(names) or all(re.search(r"\d", n) for n in names))


def learn_prefix(text: str, grammar: Grammar) -> str | None:
    """A pattern for Python's `re`, which may capture `arrived` and `node`."""
    if sum(bool(_understood(line, grammar) & _OWN_START) for line in _probes(text)) >= BARE_PROBES:
        return None
    lines = [line for line in _sample(text) if not line.startswith('{"')]  # the keys of JSON records are no prefix
    columns = list(_columns(lines)) if len(lines) > 2 else []
    if not columns:
        return None
    before = [_understood(line, grammar) for line in lines]
    if any("channel" in known for known in before):  # a container's own file, whose lines may come in pieces
        return None
    best, most = None, 0
    for count in range(1, len(columns) + 1):
        pattern, kinds = _pattern(columns[:count]), {column.kind for column in columns[:count]}
        if not any(re.search(r"\w", column.values[0]) for column in columns[:count]):
            continue  # a bare margin, such as an exception group's
        told = {sign for kind, sign in ((_STAMP, "outer time"), (_LABELS, "labels")) if kind in kinds}
        gains = losses = 0
        for line, known in zip(lines, before, strict=True):
            if cut := re.match(pattern, line):
                now = _understood(line[cut.end() :], grammar) | told
                if "time" in known and "time" not in now and _STAMP in kinds:
                    now = now - {"outer time"} | {"time"}
                if "outer time" in told and _IS_EXPORTERS.match(line) and line.startswith("  ", cut.end()):
                    now |= {"indentation"}  # a logger would not have stamped a line in the middle of a message
                if columns[count - 1].values[0].isalpha():
                    now -= {"task"} - known  # the number in `Epoch 2:` belongs to the word
                gains, losses = gains + len(now - known), losses + len(known - now)
        if gains - LOSS_WEIGHT * losses > most:
            best, most = pattern, gains - LOSS_WEIGHT * losses
    return best


def _probes(text: str) -> Iterator[str]:
    for at in (*(len(text.rstrip()) * quarter // 4 for quarter in range(5)), max(text.rfind("Traceback (most"), 0)):
        start = text.rfind("\n", 0, at) + 1
        yield text[start : start + 600].partition("\n")[0]


def _sample(text: str) -> list[str]:
    """Both ends, some lines between, and the last traceback, where a prefix shows best."""
    lines = text.rstrip().split("\n")
    chosen = {*range(len(lines))[:END_LINES], *range(len(lines))[-END_LINES:]}
    chosen.update(range(0, len(lines), len(lines) // END_LINES + 1))
    if (heading := text.rfind("Traceback (most")) >= 0:
        chosen.update(range(len(lines))[text.count("\n", 0, heading) :][:4])
    return [uncoloured(lines[at][:600]).rstrip("\r") for at in sorted(chosen) if lines[at].strip()]


def _columns(lines: list[str]) -> Iterator[Column]:
    rests, least = [line.lstrip(" ") for line in lines], len(lines) * AGREEING
    for _ in range(MOST_COLUMNS):
        for kind in _KINDS:
            found = [match for rest in rests if (match := re.match(kind, rest))]
            if kind in (_BRACKETS, *_WORDS):
                found = _recurring(found)
            if len(found) >= least and sum(match.end() < len(match.string) for match in found) * 2 >= least:
                break
        else:
            return
        rests = [match.string[match.end() :] for match in found]
        gap = min((rest[: len(rest) - len(rest.lstrip())] for rest in rests if rest.strip()), key=len, default="")
        yield Column(kind, [match[0] for match in found], gap)
        rests = [rest.lstrip() for rest in rests]


def _recurring(found: list[re.Match[str]]) -> list[re.Match[str]]:
    """The commonest value, and other names that come again. The first words of messages are neither."""
    shapes = [re.sub(r"\d+", "0", match[0]) for match in found]
    counts = Counter(shape for shape in shapes if not _LEVEL.fullmatch(shape))
    kept = {shape for shape, count in counts.items() if count > 1 and _COMPOUND.fullmatch(shape)}
    kept.update(shape for shape, _ in counts.most_common(1))
    return [match for match, shape in zip(found, shapes, strict=True) if shape in kept]


def _pattern(columns: list[Column]) -> str:
    """Without a stamp to vouch for a line, only the names that were seen count: any line begins with some word."""
    stamp = next((column for column in columns[::-1] if column.kind == _STAMP), None)
    place = next((column for column in columns if column.kind == _LABELS or column.tells_places), None)
    parts = []
    for column in columns:
        part = column.kind if column is stamp else column.kind.replace("?P<arrived>", "?:")
        if column.kind in _WORDS and not stamp:
            part = "|".join(sorted({re.sub(r"\d+", r"\\d+", re.escape(value)) for value in column.values})[::-1])
        if column is place:
            part = _PLACE_LABEL if column.kind == _LABELS else f"(?P<node>{part})"
        parts.append(f"(?:{part})")
    return " *" + r"\s*".join(parts) + f"(?:{re.escape(columns[-1].gap)})?"


def _understood(text: str, grammar: Grammar) -> set[str]:
    lines = Peeler(grammar).peel(0, text)
    if not lines:
        return {"channel"}
    line = lines[0]
    only_timed = line.logged and line.level is None
    signs = {
        "level": line.level,
        "time": "time" in line.values,
        "outer time": "arrived" in line.values,
        "channel": "channel" in line.values,
        "margin": not only_timed and _AT_MARGIN.match(line.message),
        "progress": grammar.progress.fits(line.text),
    }
    return {sign for sign, shown in signs.items() if shown} | {
        name for name in IDENTITY if getattr(line.speaker, name) is not None
    }
