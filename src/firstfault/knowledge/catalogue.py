"""Everything that is known, in a form that can be cached and sent to workers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec import Raw, Struct, msgpack

from firstfault.knowledge.schema import LineFormat, Marker, Rule


class Catalogue(Struct, frozen=True, kw_only=True):
    rules: dict[str, Raw]  # by id
    markers: tuple[Marker, ...]
    formats: tuple[LineFormat, ...]
    masks: tuple[str, ...]
    # For each literal of `line_database`: the (entry, pattern) pairs that need it. Markers count on from the rules.
    owners: tuple[tuple[tuple[int, int], ...], ...]
    guidance: bytes  # packed until a failure has to be worded
    line_database: bytes
    scan_database: bytes
    signpost_database: bytes  # the few of those literals that are sought in every byte
    signpost_pattern: bytes  # the same, for RE2


class Rules(Mapping[str, Rule]):
    """A job meets a few of a thousand rules, so each is unpacked when it is first asked for."""

    def __init__(self, packed: dict[str, Raw]) -> None:
        self._packed = packed
        self._unpacked: dict[str, Rule] = {}

    def __getitem__(self, name: str) -> Rule:
        if (rule := self._unpacked.get(name)) is None:
            rule = self._unpacked[name] = msgpack.decode(self._packed[name], type=Rule)
        return rule

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)
