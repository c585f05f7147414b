"""When each shortcut sets in. Tests shrink these until all fire, and compare with a reader that takes none."""

from __future__ import annotations

from msgspec import Struct


class Thresholds(Struct, frozen=True, kw_only=True):
    block: int = 1 << 20  # bytes scanned at once
    before: int = 24_000  # bytes before a signpost or the log's end in which every rule is sought
    after: int = 12_000
    near_before: int = 6000  # bytes before news or the log's end in which even routine lines are read
    near_after: int = 2000
    last_errors: int = 200  # hits after the job's last work, likewise
    after_halt: int = 1 << 20  # bytes in which those are sought
    context: int = 3  # lines above a hit, which may be quoted with it
    few_signposts: int = 500  # a log of one block with no more than these has no routine
    dense: int = 500  # signposts in a block, past which the compiled forms find those that are not routine
    enough: int = 20  # occurrences, after which a message is routine
    outlived: int = 7  # as so many of those, and of the nameless below, counts one that follows work
    noisy: int = 30  # messages in a launch, after which one that is outlived once is routine
    variety: int = 30  # messages that begin or end alike, after which they count as one
    bare_variety: int = 1000  # messages that only share what stands before their hit, likewise
    compile_after: int = 100  # routine lines, whose masking costs as much as compiling their forms
    states: int = 9000  # of their automaton. RE2 holds half as many again, and then turns 200 times slower
    nameless: int = 300  # processes without a rank, whose first line of a routine message is read
    dying: int = 600  # further lines that are read, though they repeat, once a process has died
    launches: int = 30  # in one log, after which those that a later one supersedes are passed over
