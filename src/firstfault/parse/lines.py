"""Peels a raw line down to its messages: who printed each, when, and at what level."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache

import msgspec
from msgspec import Struct

from firstfault.knowledge.schema import Level
from firstfault.model.digest import NOBODY, Speaker
from firstfault.model.lazy import lazy_pattern
from firstfault.parse.formats import REACH
from firstfault.parse.grammar import DEEPEST_NESTING, LEVELS, Grammar

LONGEST_JOINED = 1 << 16
LAST_DRAWINGS = 3

# Colour and cursor codes, also as a pager or a paste spells them; a title sequence; NUL; a stray byte-order mark.
_CODES = lazy_pattern(
    r"(?:\x1b|\^\[|#033|␛|\ufffd)\[[0-9;?]{0,40}[A-Za-z]|\[\d\d?(?:;\d{1,3}){0,5}m(?!s\b|\])|\x1b\][^\x07]{0,200}\x07|[\0\ufeff]+"
)
_SPELLED_CODE = lazy_pattern(r"\[(?:[0-9;]+m|(?<=\^\[)\[)")
_BREAKS = lazy_pattern(r"[\r\n]+")
_JSON_TEXT = ("log", "MESSAGE", "message", "msg", "text")
_JSON_VALUES = {
    "time": "arrived",
    "timestamp": "time",
    "asctime": "time",
    "__REALTIME_TIMESTAMP": "arrived",
    "_HOSTNAME": "host",
    "stream": "channel",
    "level": "level",
    "levelname": "level",
    "rank": "rank",
}


class Line(Struct, gc=False):
    number: int
    text: str  # as quoted: without colour and container wrapping
    message: str  # without any prefix
    speaker: Speaker
    pipe: Speaker  # what the wrappers alone say: the lines of one record all have it
    level: Level | None
    logged: bool  # has a level or a time of its own
    values: dict[str, str]  # what else the prefixes captured


class Peeler:
    """One for each stream, since a container may deliver a line in pieces."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._prefix = grammar.prefix
        self._unfinished: dict[str, tuple[int, str]] = {}

    @property
    def mid_line(self) -> bool:
        return bool(self._unfinished)

    def peel(self, number: int, raw: str, *, in_brief: bool = False) -> list[Line]:
        """Carriage returns, and ranks that share a pipe, put several messages on one line.

        `in_brief` leaves out the middle of a line that was drawn over many times.
        """
        text = uncoloured(raw)
        values: dict[str, str] = {}
        if self._prefix and (prefix := self._prefix.match(text, 0, REACH)):
            text, values = text[prefix.end() :], {name: value for name, value in prefix.groupdict().items() if value}
        if self._grammar.may_be_wrapped(text):
            text, values = self._unwrap(text, values)
        owner = NOBODY
        if values:
            owner = _speaker(NOBODY, *[(name, values[name]) for name in ("rank", "host", "node") if name in values])
            channel = values.get("channel", "")
            number, start = self._unfinished.pop(channel, (number, ""))
            text = start + text
            if "partial" in values and len(text) < LONGEST_JOINED:
                self._unfinished[channel] = (number, text)
                return []
        text = text.rstrip()
        if "\r" not in text and "\n" not in text:
            return self._messages(number, text, values, owner)
        lines: list[Line] = []
        pieces = _BREAKS.split(text)
        if in_brief and "\r" in text:
            del pieces[2:-LAST_DRAWINGS]
        for piece in pieces:
            lines += self._messages(number, piece, values, lines[0].pipe if lines else owner)
        return lines

    def flush(self) -> list[Line]:
        """What a container began and never finished."""
        pieces, self._unfinished = self._unfinished.values(), {}
        return [line for number, text in pieces for line in self.peel(number, text)]

    def _unwrap(self, text: str, values: dict[str, str]) -> tuple[str, dict[str, str]]:
        for _ in range(DEEPEST_NESTING):
            if text.startswith('{"') and (record := _json_record(text)):
                text, values = uncoloured(record[0]), record[1] | values
            elif fit := self._grammar.containers.fit(text):
                text, values = text[fit.end :], fit.values(text) | values
            else:
                break
        return text, values

    def _messages(self, number: int, text: str, outer: dict[str, str], owner: Speaker) -> list[Line]:
        lines = []
        for layout in self._grammar.layouts(text):
            pipe = _speaker(owner, *[(name, text[span]) for name, span in layout.pipe]) if layout.pipe else owner
            speaker = pipe
            if len(layout.speaker) > len(layout.pipe):
                speaker = _speaker(owner, *[(name, text[span]) for name, span in layout.speaker])
            values = outer | {name: text[span] for name, span in layout.others} if layout.others else outer
            level = layout.level or (LEVELS.get(outer["level"].upper(), "mild") if "level" in outer else None)
            logged = level is not None or "time" in values
            lines.append(Line(number, text[layout.text], text[layout.message], speaker, pipe, level, logged, values))
        return lines


def uncoloured(text: str) -> str:
    coded = "\x1b" in text or "\0" in text or (not text.isascii() and "\ufeff" in text) or _SPELLED_CODE.search(text)
    return _CODES.sub("", text) if coded else text


@lru_cache(maxsize=1024)
def _speaker(owner: Speaker, *identity: tuple[str, str]) -> Speaker:
    return Speaker.from_values(dict(identity)).over(owner)


def _json_record(text: str) -> tuple[str, dict[str, str]] | None:
    """The text and the facts of a line that Docker, journald or a structured logger wrote as JSON."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        record = msgspec.json.decode(text)
        for key in _JSON_TEXT:
            if isinstance(message := record.get(key), str):
                values = {name: str(record[field]) for field, name in _JSON_VALUES.items() if field in record}
                if text.startswith('{"log"') and "stream" in record and not message.endswith("\n"):
                    values["partial"] = "P"
                traceback = record.get("exc_info")
                return (f"{message}\n{traceback}" if isinstance(traceback, str) else message), values
    return None
