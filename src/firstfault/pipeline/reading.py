"""The digest step: sources in, digests out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import IO, TypeVar

from msgspec import Struct

from firstfault.model.digest import Digest
from firstfault.model.report import Skipped
from firstfault.model.text import Text
from firstfault.pipeline.configs import FEW_LOGS, ConfigText, examined, nearest
from firstfault.pipeline.tasks import Task, Workbench
from firstfault.sources import reasons
from firstfault.sources.items import Damage, Dump, Log, Loss, Source, natural_order
from firstfault.sources.limits import KIB, MIB
from firstfault.sources.stream import RefusedError
from firstfault.sources.unpack import small_log, unpack

LISTED_SKIPS = 200
LISTED_LOSSES = 10
BATCH_COST = 32 * MIB
HANDFUL_COST = 2 * MIB
FILE_COST = 96 * KIB  # opening a file and reading its two ends takes as long as scanning this much
PACKED_COST = 30  # times its size, for a compressed file
_PACKED = (".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip")

Part = TypeVar("Part")

NOT_READ = Text("{file} was not read: {reason}", "未读取 {file}：{reason}")
DAMAGED = Text(
    "{file} is truncated or damaged ({reason}); only what comes before the damage was read",
    "{file} 不完整或已损坏（{reason}），只读取了损坏位置之前的内容",
)


class Reading(Struct):
    """Adding readings in order gives the same result however the sources were split into batches."""

    digests: list[Digest] = []
    files: int = 0
    size: int = 0
    skipped: list[Skipped] = []
    skip_count: int = 0
    losses: list[Text] = []
    loss_count: int = 0
    configs: list[ConfigText] = []
    posts: list[ConfigText] = []  # small logs, while there are few: a config may be pasted in one

    def add(self, other: Reading) -> None:
        self.digests += other.digests
        self.files += other.files
        self.size += other.size
        self.skipped += other.skipped[: LISTED_SKIPS - len(self.skipped)]
        self.skip_count += other.skip_count
        self.losses += other.losses[: LISTED_LOSSES - len(self.losses)]
        self.loss_count += other.loss_count
        if other.configs:
            self.configs = nearest(self.configs + other.configs)
        self.posts = self.posts + other.posts if self.files <= FEW_LOGS else []

    def skip(self, skipped: Skipped) -> None:
        self.skip_count += 1
        if len(self.skipped) < LISTED_SKIPS:
            self.skipped.append(Skipped(skipped.file, skipped.reason))
        if isinstance(skipped, Loss):
            self.lose(NOT_READ.fill(file=skipped.file, reason=skipped.reason))

    def lose(self, warning: Text) -> None:
        self.loss_count += 1
        if len(self.losses) < LISTED_LOSSES:
            self.losses.append(warning)


def sort_out(found: Iterable[Source | Skipped]) -> tuple[list[Source], Reading]:
    """The sources to read, and a reading that holds the skips."""
    sources, reading = [], Reading()
    for entry in found:
        if isinstance(entry, Source):
            sources.append(entry)
        else:
            reading.skip(entry)
    return sources, reading


def cost_of(source: Source) -> int:
    return FILE_COST + source.size * (PACKED_COST if source.name.endswith(_PACKED) else 1)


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
    for pinned, neighbours in groupby(sources, lambda source: source.kind == "pipe"):
        for batch in in_batches(neighbours, cost_of):
            size = sum(source.size for source in batch)
            yield Task(partial(read_sources, batch), sum(map(cost_of, batch)), size, pinned)


def read_sources(sources: Sequence[Source], bench: Workbench) -> Reading:
    reading = Reading()
    for handful in in_batches(sources, cost_of, HANDFUL_COST):
        _read_handful(handful, bench, reading)
    if bench.distant:
        reading.configs = [examined(config) for config in reading.configs]
        reading.posts = [examined(post) for post in reading.posts]
    return reading


def _read_handful(sources: Sequence[Source], bench: Workbench, reading: Reading) -> None:
    """Each step is done for all before the next, which keeps its code and tables in the processor's cache."""
    logs = [small_log(source, bench.open, bench.options.encoding) for source in sources]
    for source, log, quiet in zip(sources, logs, bench.reader.read_if_quiet(logs), strict=True):
        if log:
            _read_log(log, quiet, bench, reading)
            if bench.on_bytes:
                bench.on_bytes(source.size)
        else:
            _read_source(source, bench, reading)


def _read_source(source: Source, bench: Workbench, reading: Reading) -> None:
    try:
        opened = bench.open(source)
    except OSError as error:
        reading.skip(Loss(source.name, reasons.unreadable(error)))
        return
    with opened as file:
        reading.add(_unpacked(source, file, bench))


def _unpacked(source: Source, file: IO[bytes], bench: Workbench) -> Reading:
    reading = Reading()
    try:
        for item in unpack(source, file, bench.options.encoding, bench.on_bytes):
            if isinstance(item, Log):
                _read_log(item, bench.reader.read_if_quiet([item])[0], bench, reading)
            elif isinstance(item, Dump):
                _read_dump(item, bench, reading)
            elif isinstance(item, Damage):
                reading.lose(DAMAGED.fill(file=item.file, reason=item.reason))
            else:
                reading.skip(item)
    except RefusedError as refusal:
        reading = Reading()
        reading.skip(Loss(source.name, refusal.reason))
    if reading.files > 1:  # an archive gives what its folder would, in whatever order it was packed
        reading.digests.sort(key=lambda digest: [natural_order(part) for part in digest.file.split("/")])
    return reading


def _read_log(log: Log, quiet: Digest | None, bench: Workbench, reading: Reading) -> None:
    if quiet:
        digests = [quiet]
    else:
        digests = bench.reader.read(log.name, log.file, stored=log.stored, encoding=log.encoding, threads=bench.threads)
    if log.config and log.whole:
        reading.configs = nearest([*reading.configs, ConfigText(log.name, log.whole, log.encoding)])
    if log.doubt and not any(segment.events for digest in digests for segment in digest.segments):
        reading.skip(Skipped(log.name, log.doubt))
        return
    _count(reading, digests, log.size)
    if log.whole and not log.config and reading.files <= FEW_LOGS:
        reading.posts.append(ConfigText(log.name, log.whole, log.encoding))


def _read_dump(dump: Dump, bench: Workbench, reading: Reading) -> None:
    try:
        digests = bench.reader.read_dump(dump.name, dump.data)
    except ValueError:
        reading.skip(Loss(dump.name, reasons.DAMAGED_DUMP))
    else:
        _count(reading, digests, len(dump.data))


def _count(reading: Reading, digests: list[Digest], size: int) -> None:
    reading.digests += digests
    reading.files += 1
    reading.size += size
