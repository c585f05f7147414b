"""What comparing the ranks of a hung job can show."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from firstfault.job.roster import Actor
from firstfault.model.report import Confidence
from firstfault.reason.incidents import Incident

Ground = Literal[
    "end-of-waits", "never-issued", "other-collective", "split-collective", "never-finished", "came-late",
    "silent", "silent-among",
    "unheard", "all-arrived", "unlinked", "not-waiting", "other-place", "one-place",
]  # fmt: skip


class Finding(Struct, frozen=True):
    ground: Ground
    culprits: list[Actor]
    confidence: Confidence = "medium"
    details: dict[str, object] = {}  # the numbers and names that the ground rests on
    link: Incident | None = None  # the wait that leads to the culprit
    proof: Incident | None = None  # the culprit's own word of where it was

    @property
    def disagreed(self) -> bool:
        return self.ground in ("other-collective", "split-collective")

    @property
    def all_arrived(self) -> bool:
        return self.ground in ("all-arrived", "unlinked")
