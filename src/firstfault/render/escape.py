"""Log text stays text: whatever would steer a terminal or reorder a line is spelled out instead."""

from __future__ import annotations

from firstfault.model.lazy import lazy_pattern

# Beyond ASCII's controls: those of C1, line separators and bidirectional overrides.
STEERING = r"\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
# Surrogates stand for the bytes of a file name that are not UTF-8.
_UNPRINTABLE = lazy_pattern(rf"[\x00-\x1f{STEERING}\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that shows as what it is: ESC becomes `\\x1b`, a line feed `\\n`, a tab a space."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\t", " "))
