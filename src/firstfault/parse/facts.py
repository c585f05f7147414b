"""Gathers the facts that a log states. Jobs tell them as they start, so only the top of each launch is read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count

from msgspec import Struct

from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.patterns import SAME_DIGIT
from firstfault.model.digest import Speaker
from firstfault.model.facts import Stated
from firstfault.model.lazy import lazy_pattern
from firstfault.parse.grammar import Grammar
from firstfault.parse.margins import Margin, Margins, Voice, is_alarmed
from firstfault.parse.statements import Item, Statement, Statements, plain_statement
from firstfault.privacy.facts import without_secrets

WINDOW = 512 << 10  # bytes from the start of a launch
MOST_WINDOWS = 6  # the first, and the latest
MOST_FACTS = 2500  # of a launch
MOST_REMARKS = 250
MOST_VALUES = 3  # a key that one process gives more values is a measurement
MOST_VARIANTS = 24  # of a line that differ only in their digits
DEEPEST_KEY = 6
SHORT_DUMP = 80  # characters of a message that costs little to read
LONG_DUMP = 600  # characters of a line that is worth reading whatever came before
LONGEST_LINE = 1 << 16
# The work allowed for one launch, in units of about a microsecond. A clock would make answers vary.
EFFORT, LINE, SHAPE, MESSAGE, ITEM, PEEL = 26_000, 1, 4, 20, 2, 25
ALARM = 80  # for each new error line, since a job that prints hundreds is past its set-up
# Past this only plain lines, variables and packages are read, so that noise cannot use up what a later dump needs.
CLOSE_EFFORT = 16_000
PAGE = 1 << 14  # bytes, passed over at once if all their lines are of known forms

_COLOUR = lazy_pattern(rb"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_VARIABLE = lazy_pattern(r"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|PATH|PYTHON[A-Z]+|TMPDIR|C[CX]{1,2}")
_TELLING = lazy_pattern(r"[A-Z]_[A-Z]|(?:  |==)\d+\.\d+\.")
# What is indented below a frame is quoted source; below a model's third or later block, it repeats the first two.
_MUTING = lazy_pattern(r"""File "|\((?:[2-9]|\d\d+)\): .*\($""")
_MUTED = ""  # in place of a key


class FactGatherer:
    def __init__(self, knowledge: Knowledge, grammar: Grammar, encoding: str) -> None:
        self._knowledge, self._grammar, self._encoding = knowledge, grammar, encoding
        self._windows: list[tuple[int, bytes]] = []
        self._open = False  # whether the last window still takes more

    def feed(self, block: bytes | memoryview, line: int, starts: Sequence[int] = ()) -> None:
        """`block` begins at line number `line`. `starts` are the lines at which a launch seems to begin."""
        starts = [start for start in starts if start >= line][1 - MOST_WINDOWS :] if starts else ()
        if not self._windows:
            self._windows, self._open = [(line, b"")], True
        if not (self._open or starts):
            return
        data = bytes(block)
        for start in starts:
            rest = data.split(b"\n", start - line)[-1]
            self._keep(data[: len(data) - len(rest)])
            data, line = rest, start
            if start > self._windows[-1][0]:
                self._windows.append((start, b""))
                self._open = True
        del self._windows[1 : 1 - MOST_WINDOWS]
        self._keep(data)

    def facts(self) -> list[Stated]:
        """Of all that was fed so far. Changes nothing, since more may come."""
        reader = _Reader(_statements(self._knowledge), Margins(self._grammar))
        # The latest launch is the one that is usually asked about, but a late cut may prove to be no launch at all.
        windows = [*self._windows[-1:], *self._windows[:1][: len(self._windows) - 1], *self._windows[-2:0:-1]]
        found = []
        for index, (line, data) in enumerate(windows):
            if index < 2 or reader.effort < EFFORT:
                found += reader.read(data, line, self._encoding)
        return sorted(found, key=lambda fact: fact.line)

    def _keep(self, data: bytes) -> None:
        if self._open:
            line, kept = self._windows[-1]
            room = WINDOW - len(kept)
            self._open = len(data) <= room
            self._windows[-1] = line, kept + (data if self._open else data[: data.rfind(b"\n", 0, room) + 1])


def facts_in(data: bytes, grammar: Grammar, knowledge: Knowledge, encoding: str) -> list[Stated]:
    """Of a whole small file."""
    gatherer = FactGatherer(knowledge, grammar, encoding)
    gatherer.feed(data, 1)
    return gatherer.facts()


@lru_cache(maxsize=1)
def _statements(knowledge: Knowledge) -> Statements:
    return Statements(knowledge.catalogue.formats)


class _Said(Struct):
    """A message, under the keys that it is indented below."""

    line: int
    statement: Statement
    speakers: dict[Speaker, None] = {}


class _Keys:
    """Messages that begin alike and keep bringing the same keys tell of the job's work, not of its set-up."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._stale: Counter[tuple[str, ...]] = Counter()

    def may_add(self, message: str) -> bool:
        return len(message) < SHORT_DUMP or self._stale[tuple(message.split(None, 2)[:2])] < MOST_VARIANTS

    def note(self, message: str, statement: Statement) -> None:
        opening, keys = tuple(message.split(None, 2)[:2]), {item.key for item in statement.items}
        self._stale[opening] = self._stale[opening] + 1 if keys <= self._known else 0
        self._known |= keys


class _Reader:
    def __init__(self, statements: Statements, margins: Margins) -> None:
        self._statements, self._margins = statements, margins
        self._effort = self._begun = 0
        self._margin_of: dict[str, Margin | None] = {}
        self._read: dict[str, Statement] = {}

    @property
    def effort(self) -> int:
        return self._effort + PEEL * self._margins.peeled

    def read(self, data: bytes, first: int, encoding: str) -> list[Stated]:
        self._begun = self.effort
        said: dict[tuple[str, str], _Said] = {}
        remarks: list[Stated] = []
        variants: Counter[str] = Counter()  # by shape
        keys, barren, spent = _Keys(), set[str](), set[bytes]()
        above: dict[Speaker, list[tuple[int, str]]] = {}
        for number, line, shape, outline in _lines(data, first, encoding, barren, spent):
            if outline in spent or shape in barren:
                continue
            if self.effort - self._begun > EFFORT:
                break
            message, voice = self._message(line, shape)
            if voice is None:
                barren.add(shape)
                continue
            parents = above.setdefault(voice.pipe, [])
            if parents and parents[-1][1] == _MUTED and message[: parents[-1][0] + 1].isspace():
                continue
            if (statement := self._read.get(message)) is None:
                if not keys.may_add(message):
                    spent.add(outline)
                    continue
                statement = self._read[message] = self._statement(message)
                keys.note(message, statement)
                variants[shape] += 1
                if variants[shape] > MOST_VARIANTS:
                    barren.add(shape)
            while parents and (parents[-1][0] >= statement.column or parents[-1][1] == _MUTED):
                parents.pop()
            if statement.items:
                path = "".join([f"{name}." for _, name in parents[-DEEPEST_KEY:]]) if parents else ""
                if (entry := said.get((path, message))) is None:
                    entry = said[path, message] = _Said(number, statement)
                entry.speakers[voice.speaker] = None
            elif not statement.opens:
                barren.add(shape)
                if len(remarks) < MOST_REMARKS and not statement.column > len(message) // 2 and " " in message.strip():
                    remarks.append(Stated("", "", number, message.strip()[:LONG_DUMP], "remark"))
            parents += statement.opens
        lines = {entry.line: message for (_, message), entry in said.items()}
        return without_secrets([*_facts(said), *remarks], lines)

    def _message(self, line: str, shape: str) -> tuple[str, Voice | None]:
        """No voice for a line that cannot state anything."""
        self._effort += LINE
        if "\r" in line or line[-1:].isspace():
            line = line.rstrip().rpartition("\r")[2]
            shape = shape.rstrip().rpartition("\r")[2]
        if not line or len(line) > LONGEST_LINE or (line.endswith("]") and "%|" in line):
            return "", None
        if shape not in self._margin_of:
            self._effort += SHAPE
            self._margin_of[shape] = self._margins.margin_of(line, shape)
        if margin := self._margin_of[shape]:
            self._effort += ALARM * margin.alarmed
            return line[len(margin.shape) :], None if margin.alarmed else self._margins.voice_of(line, margin)
        peeled = self._margins.peel(line)
        return (peeled.message, Voice(peeled.speaker, peeled.pipe)) if peeled and not is_alarmed(peeled) else ("", None)

    def _statement(self, message: str) -> Statement:
        body = message.lstrip()
        if _MUTING.match(body):
            column = len(message) - len(body)
            return Statement(column, opens=((column, _MUTED),))
        if statement := plain_statement(message):
            self._effort += ITEM
            return statement
        if self.effort - self._begun > CLOSE_EFFORT and len(message) < LONG_DUMP and not _TELLING.search(body):
            return Statement(len(message) - len(body))
        statement = self._statements.read(message)
        self._effort += MESSAGE + ITEM * len(statement.items) + len(message) // 8
        return statement


def _lines(
    data: bytes, number: int, encoding: str, barren: set[str], spent: set[bytes]
) -> Iterator[tuple[int, str, str, bytes]]:
    """Each line also with its digits alike, and without what ids and addresses are made of."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + PAGE) % (len(data) + 1)
        page, start = data[start:stop], stop + 1
        text = (_COLOUR.sub(b"", page) if b"\x1b" in page else page).decode(encoding, "replace").removeprefix("\ufeff")
        shaped = text.encode(errors="replace").translate(SAME_DIGIT)
        shapes = shaped.decode().split("\n")
        if not barren.issuperset(shapes):
            outlines = shaped.translate(None, b"0abcdef").split(b"\n")
            if not spent.issuperset(outlines):
                yield from zip(count(number), text.split("\n"), shapes, outlines)
        number += len(shapes)


def _facts(said: dict[tuple[str, str], _Said]) -> Iterator[Stated]:
    values: dict[str, dict[str, tuple[Item, list[_Said]]]] = {}
    for (path, _), entry in said.items():
        for item in entry.statement.items:
            key = item.key if item.kind else (path + item.key).removesuffix(".value")  # as wandb wraps each setting
            values.setdefault(key, {}).setdefault(item.value, (item, []))[1].append(entry)
    room = MOST_FACTS
    places = lru_cache(maxsize=None)(_places)
    for key, found in values.items():
        speakers = [_speakers(entries) for _, entries in found.values()]
        if len(found) > MOST_VALUES and _is_measured(speakers):
            continue
        for (item, entries), who in zip(found.values(), speakers, strict=True):
            if (room := room - 1) < 0:
                return
            kind = item.kind or ("variable" if _VARIABLE.fullmatch(key) else "setting")
            yield Stated(key, item.value, entries[0].line, item.text, kind, *places(who))


def _speakers(entries: list[_Said]) -> tuple[Speaker, ...]:
    return tuple(entries[0].speakers if len(entries) == 1 else {s: None for entry in entries for s in entry.speakers})


def _is_measured(speakers: list[tuple[Speaker, ...]]) -> bool:
    """Or numbers the processes, as a local rank does. Either way one host has many values for it."""
    counts = Counter(host for who in speakers for host in {speaker.host or speaker.node for speaker in who})
    return max(counts.values()) > MOST_VALUES


def _places(speakers: tuple[Speaker, ...]) -> tuple[tuple[str, ...], tuple[int, ...], tuple[int, ...]]:
    hosts = {host for speaker in speakers if (host := speaker.host or speaker.node)}
    ranks = {speaker.rank for speaker in speakers if speaker.rank is not None}
    tasks = {speaker.task for speaker in speakers if speaker.task is not None}
    return tuple(sorted(hosts)), tuple(sorted(ranks)), tuple(sorted(tasks))
