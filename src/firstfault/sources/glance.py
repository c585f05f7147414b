"""Whether a log may be an export, or newest first. Each of many thousand logs is asked, and nearly all say no."""

from __future__ import annotations

from stringzilla import find

from firstfault.model.lazy import lazy_pattern

_PREAMBLE = rb"(?:\s*(?:```|#|//|https?://|\S*[$#] )[^\n]*\n){0,4}"  # a fence, a comment, or the command that was typed
_OF_RECORDS = lazy_pattern(_PREAMBLE + rb'\s*(?:\{\s*"|\[\s*[\[{]|[\w.@]+=[^\n]*\b(?:msg|message|log|line)=|msg=)')
_COLUMNS = lazy_pattern(rb"(?i)time|date|\bts\b|\xe6\x97\xb6\xe9\x97\xb4")
_CLOCK = lazy_pattern(rb":\d\d:\d\d[.,]?\d*")
_PROBES = (200, 1000, 5000, 25_000, 125_000)  # bytes into the log
_STAMP_REACH = 120


def may_be_export(head: bytes) -> bool:
    if _OF_RECORDS.match(head, 0, 2000) or (head.startswith(b"---") and b"\ntimestamp: " in head[:8000]):
        return True
    first = head[:400].partition(b"\n")[0].partition(b"\r")[0]
    is_header = b":" not in first and len(first.translate(None, b",\t;|")) < len(first)
    return is_header and bool(_COLUMNS.search(first))


def may_be_backward(head: bytes) -> bool:
    if (heading := find(head, b"Traceback (most recent call last)")) > 0:
        above = head.rfind(b"\n", 0, max(head.rfind(b"\n", 0, heading), 0))
        if b'File "' in head[above + 1 : heading]:
            return True
    first, stamped = None, 0
    for probe in (0, *(probe for probe in _PROBES if probe < len(head)), len(head) - 1):
        start = head.rfind(b"\n", 0, probe) + 1
        if found := _CLOCK.search(head, start + 2, start + _STAMP_REACH):
            clock, stamped = head[found.start() - 2 : found.end()], stamped + 1
            if clock != (first := first or clock):
                return clock < first or (first < b"06" and clock > b"18")  # perhaps across midnight
    return stamped > 1 and head[10:11] == b"T"  # a store's stamps, all of one second
