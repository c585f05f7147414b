"""Gives the reader a log as its job printed it, however it was delivered, and cites its lines where they now stand."""

from __future__ import annotations

import codecs
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from firstfault.model.digest import Digest, Stretch
from firstfault.model.text import Text
from firstfault.parse.grammar import as_format
from firstfault.parse.reader import Reader
from firstfault.pipeline.tasks import Workbench
from firstfault.sources import limits, reasons
from firstfault.sources.glance import may_be_backward
from firstfault.sources.items import Form, Log, Readable
from firstfault.sources.names import kind_of
from firstfault.sources.stream import Stream, pull_from

TELLING_SIZE = limits.KIB  # so much with no prefix speaks for the logs that are named alike
DETAILED_PARTS = 48  # logs within one archive or export that are searched for facts and steps

ORDER_IN_DOUBT = Text(
    "Neither times nor content show whether {file} runs oldest or newest first; it was read from the top."
    " If that is wrong, export it again in ascending order.",
    "无法从时间或内容判断 {file} 是正序还是倒序，已按从上到下的顺序读取。若实际为倒序，请按时间升序重新导出。",
)
BACKWARD = Text(
    "{file} runs newest first, so it was read from the bottom.", "{file} 为倒序（最新的在前），已从下往上读取。"
)
NO_SCRATCH = Text(
    "sorting it needs scratch space ({reason}); point TMPDIR at a folder with room for a copy",
    "排序需要临时空间（{reason}），请将 TMPDIR 指向能容纳其副本的目录",
)
CROWDED = Text(
    "{file} holds more than {n:,} pods, hosts or files; the rest were read as one log.",
    "{file} 包含的 Pod、主机或文件超过 {n:,} 个，其余部分已合并为一份日志读取。",
)


class Delivered(Struct):
    digests: list[Digest]
    remarks: list[Text] = []
    damage: str | None = None  # where an export broke off
    loss: Text | None = None  # why nothing of it was read


class Delivery:
    """One for each batch of sources, so that what it remembers does not depend on how batches are shared out."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._readers: dict[str, Reader] = {}
        self._bare: Counter[bytes] = Counter()

    def twins_among(self, files: Mapping[str, bytes]) -> dict[str, Digest]:
        """A twin was delivered as its model was, so nothing need be asked of it."""
        twins: dict[str, Digest] = {}
        for reader in (*self._readers.values(), self._bench.reader):
            others = {name: data for name, data in files.items() if name not in twins}
            twins |= reader.twins_among(others, self._bench.options.encoding)
        return twins

    def read(self, log: Log, *, detailed: bool) -> Delivered:
        if log.form:
            return self._transcribed(log, log.form, self._bench.reader)
        remarks = []
        if may_be_backward(log.head):
            from firstfault.sources.exports.forms import backward_form

            form, in_doubt = backward_form(log.head.decode(log.encoding, "replace"))
            if form:
                delivered = self._transcribed(log, form, self._reader_for(log))
                return replace(delivered, remarks=[BACKWARD.fill(file=log.name)])
            remarks = [ORDER_IN_DOUBT.fill(file=log.name)] if in_doubt else []
        read, threads = self._reader_for(log).read, self._bench.threads
        return Delivered(read(log.name, log.file, encoding=log.encoding, threads=threads, detailed=detailed), remarks)

    def read_joined(self, last: Log, parts: Iterable[Log]) -> Delivered:
        """The parts of a rotated log, of which `last` is the current one, already looked at."""
        starts: list[Stretch] = []
        joined = replace(last, file=Stream(pull_from(_joined(parts, starts))), whole=None, start=last.head)
        delivered = self.read(joined, detailed=True)

        def place(digest: Digest, line: int) -> tuple[str, int]:
            line = digest.cited(line)
            start = starts[max(bisect_right(starts, line, key=lambda start: start.line) - 1, 0)]
            return start.file, line - start.line + 1

        for digest in delivered.digests:
            digest.stretches = _stretches(digest, partial(place, digest)) if digest.stretches else starts
        return delivered

    def _transcribed(self, log: Log, form: Form, reader: Reader) -> Delivered:
        from firstfault.sources.exports.transcript import Sorter

        digests: list[Digest] = []
        try:
            with Sorter(log.name, in_order=form.in_order) as sorter:
                for transcript in sorter.transcripts(form.records(_text_of(log.file, log.encoding))):
                    for digest in reader.read(transcript.name, transcript.file, detailed=len(digests) < DETAILED_PARTS):
                        digest.file, digest.stretches = log.name, _stretches(digest, transcript.place)
                        digests.append(digest)
        except OSError as error:
            return Delivered([], loss=NO_SCRATCH.fill(reason=reasons.in_words(error)))
        remarks = [ORDER_IN_DOUBT] * sorter.in_doubt + [CROWDED] * sorter.crowded
        return Delivered(digests, [remark.fill(file=log.name, n=limits.ORIGINS) for remark in remarks], sorter.damage)

    def _reader_for(self, log: Log) -> Reader:
        """One that knows this log's prefix, if it has one."""
        bench, kind = self._bench, kind_of(log.name)
        if log.config or self._bare[kind] >= TELLING_SIZE:
            return bench.reader
        from firstfault.parse.prefixes import learn_prefix

        catalogue = bench.knowledge.catalogue
        if not (prefix := learn_prefix(_ends_of(log), bench.reader.grammar)):
            self._bare[kind] += len(log.head)
            return bench.reader
        if prefix not in self._readers:
            knowledge = copy(bench.knowledge)
            knowledge.catalogue = replace(catalogue, formats=(as_format(prefix), *catalogue.formats))
            self._readers = {prefix: Reader(knowledge, since=bench.options.since, until=bench.options.until)}
        return self._readers[prefix]


def _ends_of(log: Log) -> str:
    head, tail = log.head[: limits.END], log.tail or log.head[limits.END :][-limits.END :]
    ends = head[: head.rfind(b"\n") + 1] + tail.partition(b"\n")[2] if tail else head
    return ends.decode(log.encoding, "replace")


def _text_of(file: Readable, encoding: str) -> Iterator[str]:
    return codecs.iterdecode(iter(partial(file.read, limits.MIB), b""), encoding, "replace")


def _joined(parts: Iterable[Log], starts: list[Stretch]) -> Iterator[bytes]:
    line = 1
    for part in parts:
        starts.append(Stretch(line, part.name, 1))
        data = b"\n"
        for data in iter(partial(part.file.read, limits.MIB), b""):
            line += data.count(b"\n")
            yield data
        if not data.endswith(b"\n"):
            line += 1
            yield b"\n"


def _stretches(digest: Digest, place: Callable[[int], tuple[str, int]]) -> list[Stretch]:
    """Only for the lines that the digest may cite, so that it stays as small as any other."""
    lines = {segment.line for segment in digest.segments}
    for segment in digest.segments:
        lines.update(event.line + after for event in segment.events for after in (0, 1))  # a launch may begin there
        lines.update(sign.line for sign in segment.signs)
    lines.update(_lines_in(msgspec.to_builtins((digest.facts, digest.series))))
    return [Stretch(line, *place(line)) for line in sorted(lines)]


def _lines_in(value: object) -> Iterator[int]:
    """Any whole number may be one."""
    if isinstance(value, int) and value > 0:
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _lines_in(inner)
