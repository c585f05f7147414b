"""The digest step: sources in, digests out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import TypeVar

from firstfault.model.report import Skipped
from firstfault.pipeline.briefs import with_briefs
from firstfault.pipeline.configs import examined, with_facts
from firstfault.pipeline.desk import Desk
from firstfault.pipeline.tally import Reading
from firstfault.pipeline.tasks import Task, Workbench
from firstfault.sources import reasons
from firstfault.sources.items import Source, Unopened
from firstfault.sources.limits import KIB, MIB
from firstfault.sources.names import NOTEBOOK, suffix_of
from firstfault.sources.rotation import rotations

BATCH_COST = 32 * MIB
HANDFUL_COST = 4 * MIB
FILE_COST = 96 * KIB  # opening a file and reading its two ends takes as long as scanning this much
THOUSANDS, LARGEST_BATCH = 1000, 16
_OF_LOGS = ("log", "out", "err", "0")

Part = TypeVar("Part")


def sort_out(found: Iterable[Source | Skipped]) -> tuple[list[Source], Reading]:
    """The sources to read, and a reading that holds the skips."""
    entries, sources, reading = list(found), [], Reading()
    for entry in entries:
        if isinstance(entry, Source):
            sources.append(entry)
        elif not isinstance(entry, Unopened):
            reading.skip(entry)
        elif entry.file.endswith(NOTEBOOK) and any(map(_is_named_as_log, entries)):
            reading.skip(Skipped(entry.file, reasons.NOTEBOOK))  # it keeps the errors of any run, however long ago
        else:
            sources.append(entry.source)
    return sources, reading


def _is_named_as_log(entry: Source | Skipped) -> bool:
    return isinstance(entry, Source) and suffix_of(entry.name) in _OF_LOGS


def cost_of(source: Source) -> int:
    return FILE_COST + source.likely_size


def in_batches(parts: Iterable[Part], cost: Callable[[Part], int], most: int | None = None) -> Iterator[list[Part]]:
    """Small neighbours go together, since each task has a price of its own."""
    batch: list[Part] = []
    total = 0
    for part in parts:
        total += (own := cost(part))
        if batch and total > (most or BATCH_COST):
            yield batch
            batch, total = [], own
        batch.append(part)
    if batch:
        yield batch


def reading_tasks(sources: Sequence[Source]) -> Iterator[Task[Reading]]:
    most = BATCH_COST * min(1 + len(sources) // THOUSANDS, LARGEST_BATCH)  # each batch must learn its twins anew
    for pinned, neighbours in groupby(rotations(with_briefs(sources)), lambda parts: parts[0].kind == "pipe"):
        for batch in in_batches(neighbours, _cost_of_all, most):
            members = [*chain(*batch)]
            yield Task(partial(_read_batch, batch), _cost_of_all(members), sum(each.size for each in members), pinned)


def read_sources(sources: Sequence[Source], bench: Workbench) -> Reading:
    return _read_batch(rotations(with_briefs(sources)), bench)


def _cost_of_all(parts: Sequence[Source]) -> int:
    return cost_of(parts[0]) if len(parts) == 1 else sum(map(cost_of, parts))


def _read_batch(batch: Sequence[Sequence[Source]], bench: Workbench) -> Reading:
    bench.reader.forget_twins()  # so that a batch is read alike whichever came before it
    desk = Desk(bench)
    for rotated, neighbours in groupby(batch, lambda parts: len(parts) > 1):
        if rotated:
            for parts in neighbours:
                desk.read_rotated(parts)
        else:
            for handful in in_batches((parts[0] for parts in neighbours), cost_of, HANDFUL_COST):
                desk.read_apart(handful)
    reading = desk.reading
    if bench.distant:
        reading.configs = [examined(with_facts(config, bench.knowledge)) for config in reading.configs]
        reading.posts = [examined(post) for post in reading.posts]
    return reading
