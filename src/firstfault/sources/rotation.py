"""The parts into which a log was rotated, joined again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from firstfault.model.lazy import lazy_pattern
from firstfault.sources.items import Source
from firstfault.sources.limits import END

_PACKED = (".gz", ".bz2", ".xz", ".zst")
_MARK = r"(?:[._-](?P<date>\d{4}-?\d\d-?\d\d[\dT_.-]{0,20}?)|\.(?P<number>\d{1,4}))"
_PART = lazy_pattern(rf"{_MARK}(?P<suffix>\.(?:log|out|txt))?$")
_STAMP = lazy_pattern(rb"(\d\d)[-/]?(\d\d)[ T_-](\d\d:\d\d:\d\d)")


def rotations(sources: Sequence[Source]) -> list[list[Source]]:
    """Each source alone, but those named as a log's earlier parts are before that log, oldest first."""
    plain = {_unpacked(source.name): source for source in sources if source.kind != "pipe"}
    earlier: dict[str, list[tuple[tuple[str, int], Source]]] = {}
    for name, source in plain.items():
        mark = _PART.search(name, max(0, len(name) - 40))
        if mark and (current := plain.get(name[: mark.start()] + (mark["suffix"] or ""))):
            earlier.setdefault(current.name, []).append(((mark["date"] or "", -int(mark["number"] or 0)), source))
    # Rotation counts from 1, ranks from 0.
    families = {
        name: [source for _, source in sorted(parts, key=lambda part: part[0])]
        for name, parts in earlier.items()
        if ("", 0) not in (age for age, _ in parts) and not any(part.name in earlier for _, part in parts)
    }
    joined = {part.name for parts in families.values() for part in parts}
    return [[*families.get(source.name, ()), source] for source in sources if source.name not in joined]


def _unpacked(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(_PACKED) else name


class Span:
    """When a part was written, by the stamps at its start and as far on as has been read."""

    def __init__(self, head: bytes) -> None:
        first, *rest = head[:END].translate(None, b"0123456789").split(b"\n")
        self.banner = None if first in rest else first  # a part that was cut from a log seldom opens with one
        stamps: list[tuple[bytes, ...]] = sorted(_STAMP.findall(head[:END]) + _STAMP.findall(head[END:][-END:]))
        self.stamps = (stamps[0], stamps[len(stamps) // 2], stamps[-1]) if stamps else None


def in_order(spans: Iterator[Span | None]) -> list[int] | None:
    """The order in which to join the parts, or None if one is no log or processes wrote them side by side."""
    seen: list[Span] = []
    for span in spans:
        if span is None or (seen and _side_by_side(seen[-1], span)):
            return None
        seen.append(span)
    by_name = list(range(len(seen)))
    timed = sorted((span.stamps, index) for index, span in enumerate(seen) if span.stamps)
    apart = all(one[2] <= other[0] for (one, _), (other, _) in pairwise(timed))
    counts_up = [index for _, index in timed] in ([*by_name[-2::-1], by_name[-1]], by_name[::-1])
    return [index for _, index in timed] if apart and counts_up else by_name


def _side_by_side(one: Span, other: Span) -> bool:
    if one.stamps and other.stamps and one.stamps[0] < one.stamps[2] and other.stamps[0] < other.stamps[2]:
        return one.stamps[0] <= other.stamps[1] and other.stamps[0] < one.stamps[1] and one.stamps[0] < other.stamps[2]
    return one.banner is not None and one.banner == other.banner and (one.stamps or ())[:1] == (other.stamps or ())[:1]
