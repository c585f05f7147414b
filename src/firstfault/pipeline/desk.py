"""Opens the sources of one batch, and hands each log in them to the reader."""

from __future__ import annotations

import io
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from firstfault.model.digest import Digest
from firstfault.model.report import Skipped
from firstfault.model.text import Text
from firstfault.pipeline.configs import FEW_LOGS, ConfigText, nearest
from firstfault.pipeline.delivery import DETAILED_PARTS, Delivered, Delivery
from firstfault.pipeline.tally import LISTED_LOSSES, Reading
from firstfault.pipeline.tasks import OnBytes, Workbench
from firstfault.sources import reasons
from firstfault.sources.content import ordinary_log
from firstfault.sources.items import Damage, Dump, Inspected, Item, Log, Loss, Paper, Source, natural_order
from firstfault.sources.limits import MIB
from firstfault.sources.rotation import Span, in_order, rotations
from firstfault.sources.sniff import is_ras_status
from firstfault.sources.stream import RefusedError
from firstfault.sources.unpack import small_file, unpack

DAMAGED = Text(
    "{file} is truncated or damaged ({reason}); only what comes before the damage was read",
    "{file} 不完整或已损坏（{reason}），只读取了损坏位置之前的内容",
)


class Desk:
    """Reads one batch."""

    def __init__(self, bench: Workbench) -> None:
        self.reading = Reading()
        self._bench = bench
        self._delivery = Delivery(bench)

    def read_apart(self, sources: Sequence[Source]) -> None:
        """Each step is done for several before the next, which keeps its code and tables in the processor's cache."""
        bench = self._bench
        files = [(source, small_file(bench.located(source))) for source in sources]
        twins = self._delivery.twins_among({source.name: data for source, data in files if data and source.brief})
        for source, data in files:
            if source.name in twins:
                _count(self.reading, [twins[source.name]], source.size)
            elif data and (log := ordinary_log(source.name, data, bench.options.encoding)):
                self._read_log(log, self.reading, detailed=not source.brief)
            else:
                self._read_source(source)
                continue
            if bench.on_bytes:
                bench.on_bytes(source.size)

    def read_rotated(self, parts: Sequence[Source]) -> None:
        if joined := self._joined(parts, self._bench.on_bytes):
            self.reading.add(joined)
        else:
            for part in sorted(parts, key=lambda part: natural_order(part.name)):
                self.read_apart([part])

    def _joined(self, parts: Sequence[Source], on_bytes: OnBytes | None) -> Reading | None:
        """None if their content shows that they are not one log, or if one is past a limit."""
        reading = Reading()
        current: list[Log] = []

        def span_of(part: Source) -> Span | None:
            with closing(self._items(part, None)) as items:
                item = next(items, None)
            if not isinstance(item, Log) or item.name != part.name or item.doubt:
                return None
            current[:] = [item]
            return Span(item.head)

        def logs(order: list[int]) -> Iterator[Log]:
            for item in (item for index in order for item in self._items(parts[index], on_bytes)):
                if isinstance(item, Log):
                    yield item
                    _count(reading, [], item.size)
                else:
                    self._take(item, reading)

        with suppress(RefusedError):
            if order := in_order(map(span_of, parts)):
                self._keep(current[0].name, self._delivery.read_joined(current[0], logs(order)), reading)
                return reading
        return None

    def _join_members(self, archive: Source, reading: Reading) -> None:
        """Members come in any order and only once, so rotated ones are fetched again into a scratch folder."""
        members = [Source(name, name) for name in dict.fromkeys(digest.file for digest in reading.digests)]
        families = [parts for parts in rotations(members) if len(parts) > 1]
        if not families:
            return
        import tempfile

        wanted = {part.name for parts in families for part in parts}
        copies: dict[str, Source] = {}
        with suppress(OSError, RefusedError), tempfile.TemporaryDirectory() as scratch:  # else they stay apart
            for number, item in enumerate(self._items(archive, None)):
                if isinstance(item, Log) and item.name in wanted:
                    with Path(scratch, str(number)).open("wb") as copy:
                        copy.writelines(iter(partial(item.file.read, MIB), b""))
                        copies[item.name] = Source(item.name, copy.name, size=copy.tell())
            whole = [parts for parts in families if all(part.name in copies for part in parts)]
            joins = [(parts, self._joined([copies[part.name] for part in parts], None)) for parts in whole]
            replaced = {part.name for parts, joined in joins if joined for part in parts}
            reading.digests = [digest for digest in reading.digests if digest.file not in replaced]
            reading.digests += [digest for _, joined in joins if joined for digest in joined.digests]

    def _items(self, source: Source, on_bytes: OnBytes | None) -> Generator[Item, None, None]:
        try:
            opened = self._bench.open(source)
        except OSError as error:
            yield Loss(source.name, reasons.unreadable(error))
            return
        with opened as file:
            yield from unpack(source, file, self._bench.options.encoding, on_bytes)

    def _read_source(self, source: Source) -> None:
        reading = Reading()
        try:
            with closing(self._items(source, self._bench.on_bytes)) as items:
                for item in items:
                    self._take(item, reading, detailed=not source.brief and reading.files < DETAILED_PARTS)
        except RefusedError as refusal:
            reading = Reading()
            reading.skip(Loss(source.name, refusal.reason))
        if reading.files > 1:  # an archive gives what its folder would, in whatever order it was packed
            if source.kind != "pipe":
                self._join_members(source, reading)
            reading.digests.sort(key=lambda digest: [natural_order(part) for part in digest.file.split("/")])
        self.reading.add(reading)

    def _take(self, item: Item, reading: Reading, *, detailed: bool = True) -> None:
        if isinstance(item, Log):
            self._read_log(item, reading, detailed=detailed or not item.whole)
        elif isinstance(item, Inspected):
            self._read_inspected(item, reading)
        elif isinstance(item, Dump):
            self._read_dump(item, reading)
        elif isinstance(item, Damage):
            reading.lose(DAMAGED.fill(file=item.file, reason=item.reason))
        else:
            if isinstance(item, Paper):
                script = ConfigText(item.file, item.data, item.encoding, script=True)
                reading.configs = nearest([*reading.configs, script])
            reading.skip(item)

    def _read_log(self, log: Log, reading: Reading, *, detailed: bool) -> None:
        delivered = self._delivery.read(log, detailed=detailed)
        if log.config and log.whole:
            reading.configs = nearest([*reading.configs, ConfigText(log.name, log.whole, log.encoding)])
        if log.doubt and not any(segment.events for digest in delivered.digests for segment in digest.segments):
            reading.skip(Skipped(log.name, log.doubt))
        elif self._keep(log.name, delivered, reading):
            _count(reading, [], log.size)
            if log.whole and not log.config and not log.form and reading.files <= FEW_LOGS:
                reading.posts.append(ConfigText(log.name, log.whole, log.encoding))

    def _keep(self, name: str, delivered: Delivered, reading: Reading) -> bool:
        if delivered.damage:
            reading.lose(DAMAGED.fill(file=name, reason=delivered.damage))
        elif not delivered.digests:
            reading.skip(Loss(name, delivered.loss) if delivered.loss else Skipped(name, reasons.EMPTY))
        reading.digests += delivered.digests
        reading.remarks += delivered.remarks[: LISTED_LOSSES - len(reading.remarks)]
        return bool(delivered.digests)

    def _read_dump(self, dump: Dump, reading: Reading) -> None:
        try:
            digests = self._bench.reader.read_dump(dump.name, dump.data)
        except ValueError:
            reading.skip(Loss(dump.name, reasons.DAMAGED_DUMP))
        else:
            _count(reading, digests, len(dump.data))

    def _read_inspected(self, item: Inspected, reading: Reading) -> None:
        from firstfault.parse import ras
        from firstfault.parse.inspection import LaterFormatError, read_inspections

        try:
            if is_ras_status(item.data):
                digests = self._bench.reader.read(item.name, io.BytesIO(ras.transcribe(item.data)))
            else:
                digests = read_inspections(item.name, item.data)
        except ValueError as error:
            reason = reasons.LATER_RECORD if isinstance(error, LaterFormatError) else reasons.DAMAGED_RECORD
            reading.skip(Loss(item.name, reason))
        else:
            _count(reading, digests, len(item.data))


def _count(reading: Reading, digests: list[Digest], size: int) -> None:
    reading.digests += digests
    reading.files += 1
    reading.size += size
