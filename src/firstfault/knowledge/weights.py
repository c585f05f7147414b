"""What reasoning knows without a rule: each feature's weight, and what an exception's type tells by itself.

`docs/reasoning.md` gives the reasons.
"""

from __future__ import annotations

from pathlib import Path


def _rows(name: str) -> list[list[str]]:
    return [row.split() for row in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()[1:]]


WEIGHTS = {name: float(weight) for name, weight in _rows("weights.tsv")}
_TYPES = _rows("exception-types.tsv")
PLAIN_BUGS, MISSING_FILES, MISSING_INPUTS, COMPLAINTS = (
    tuple(name for name, tells in _TYPES if tells == trait)
    for trait in ("plain-bug", "missing-file", "missing-input", "complaint")
)
