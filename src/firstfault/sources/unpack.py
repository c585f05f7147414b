"""Opens one source and peels its compression and archives until logs come out."""

from __future__ import annotations

import io
import os
import posixpath
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import IO

from firstfault.model.report import Skipped
from firstfault.sources import limits, reasons, sniff
from firstfault.sources.compression import compression_of, decompress
from firstfault.sources.content import classify, needs_closer_look
from firstfault.sources.encoding import narrow
from firstfault.sources.items import Damage, Item, Log, Loss, Source, printable
from firstfault.sources.names import SecondLooks, why_not_path
from firstfault.sources.remote import open_remote
from firstfault.sources.stream import FileStream, Pull, RefusedError, Stream, pull_from
from firstfault.sources.walk import STANDARD_INPUT

_MAGIC_SIZE = 512


def open_source(source: Source) -> AbstractContextManager[IO[bytes]]:
    """Raises OSError."""
    if source.kind == "url":
        return open_remote(source)
    if source.kind == "pipe" and source.location == STANDARD_INPUT:
        return nullcontext(getattr(sys.stdin, "buffer", None) or io.BytesIO(_text_input()))
    return io.FileIO(source.location)


def unpack(
    source: Source, file: IO[bytes], encoding: str, on_bytes: Callable[[int], None] | None = None
) -> Iterator[Item]:
    """`on_bytes` hears of the source's own bytes. Past a limit, this or the reading of a log raises RefusedError."""
    return _Unpacker(source, file, encoding, on_bytes).items()


def small_file(source: Source) -> bytes | None:
    """A short cut, since a job may have many thousands. None if the file must be unpacked like any other."""
    if source.kind != "file" or source.size > limits.SMALL_FILE or needs_closer_look(source.name):
        return None
    try:
        descriptor = os.open(source.location, os.O_RDONLY)  # a file object would cost half as much again
        try:
            data = os.read(descriptor, source.size + 1)
        finally:
            os.close(descriptor)
    except OSError:  # unpacking meets it again, and tells
        return None
    return data if len(data) == source.size else None


def _text_input() -> bytes:
    """Standard input where it is closed, or where a notebook has replaced it with a text stream."""
    return (sys.stdin.read() or "").encode(errors="replace") if sys.stdin else b""


class _Unpacker:
    def __init__(self, source: Source, file: IO[bytes], encoding: str, on_bytes: Callable[[int], None] | None) -> None:
        self._source = source
        self._file = file
        self._encoding = encoding
        self._on_bytes = on_bytes
        self._sizes = [0] * (limits.LAYERS + 1)  # bytes seen at each layer
        self._members = 0
        self._used: Callable[[], int] = int  # of the source's own bytes, to judge its expansion by
        self._damage: list[Damage | Loss] = []

    def items(self) -> Iterator[Item]:
        source = self._source
        pull = self._guarded(source.name, self._read, 0)
        if source.kind == "file" and source.size > limits.SMALL_FILE:
            stream: Stream = FileStream(pull, self._jump, self._file.fileno(), self._pass_hole(), source.size)
        else:
            stream = Stream(pull, None if source.kind == "pipe" else self._jump)
        self._used = stream.tell
        try:
            yield from self._peel(source.name, stream, 0, source.named)
        finally:
            self._used = int  # or a cycle keeps each file's buffer until the next, rare, garbage collection
        yield from self._damage

    def _pass_hole(self) -> int:
        """A log that was truncated while still open begins with a hole as long as it once was."""
        with suppress(OSError, AttributeError):
            return self._file.seek(0, os.SEEK_DATA)
        return 0

    def _tail(self) -> bytes:
        with suppress(OSError, AttributeError):  # the reading proper tells of damage
            if self._source.kind == "file":
                return os.pread(self._file.fileno(), limits.END, max(self._source.size - limits.END, 0))
        return b""

    def _read(self, size: int) -> bytes:
        data, source = self._file.read(size), self._source
        if not data and source.kind == "file" and source.size > max(self._file.tell(), limits.SMALL_FILE):
            raise EOFError("it shrank while it was read")
        return data

    def _jump(self, size: int) -> None:
        self._file.seek(size, os.SEEK_CUR)
        if self._on_bytes:
            self._on_bytes(size)

    def _peel(self, name: str, stream: Stream, layer: int, named: bool) -> Iterator[Item]:
        head = stream.peek(_MAGIC_SIZE)
        compression, archive = compression_of(head), sniff.archive_of(head)
        if not compression and not archive:
            item = classify(name, stream, self._encoding, named)
            if not layer and isinstance(item, Log) and item.file is stream:
                item.tail = self._tail()
            if head or not self._is_told(name):
                yield item
        elif layer == limits.LAYERS:
            yield Loss(name, reasons.DEEP_ARCHIVE)
        elif compression:
            inner = Stream(self._guarded(name, pull_from(decompress(stream, compression)), layer + 1))
            yield from self._peel(name, inner, layer + 1, named)
        elif archive == "zip" and (reason := sniff.why_not_zip(head)):
            yield Skipped(name, reason)
        else:
            yield from self._archive(name, archive == "zip", stream, layer + 1)

    def _archive(self, name: str, is_zip: bool, stream: Stream, layer: int) -> Iterator[Item]:
        from firstfault.sources.archives import tar_members, zip_members

        file = self._file if layer == 1 and self._source.kind != "pipe" else None
        if is_zip and layer == 1:  # it is read by its index, not through the stream
            self._used = file.tell if file else lambda: self._sizes[0]
        encoding = narrow(self._encoding)
        left_out, looks = set(), SecondLooks()
        try:
            for path, content in zip_members(stream, file, encoding) if is_zip else tar_members(stream, encoding):
                self._members += 1
                if self._members > limits.MEMBERS:
                    raise RefusedError(reasons.MANY_MEMBERS)
                path = posixpath.normpath(printable(path)).lstrip("/")
                if (skip := why_not_path(path)) and not (skip[0] == path and looks.grants(path)):
                    if skip[0] not in left_out:
                        left_out.add(skip[0])
                        yield Skipped(f"{name}/{skip[0]}", skip[1])
                elif callable(content):
                    member = f"{name}/{path}"
                    yield from self._peel(member, Stream(self._guarded(member, content, layer)), layer, False)
                else:
                    lost = content in (reasons.ENCRYPTED, reasons.UNSUPPORTED)
                    yield (Loss if lost else Skipped)(f"{name}/{path}", content)
        except RefusedError:
            raise
        except Exception as error:  # tarfile and zipfile answer damage with a dozen unrelated types
            self._note(name, error)

    def _guarded(self, name: str, pull: Pull, layer: int) -> Pull:
        """Counts what passes, and turns damage into an early end."""

        def guarded(size: int) -> bytes:
            try:
                data = pull(size)
            except RefusedError:
                raise
            except Exception as error:  # each decompressor and remote file system has types of its own
                self._note(name, error)
                return b""
            self._sizes[layer] += len(data)
            if not layer:
                if self._on_bytes:
                    self._on_bytes(len(data))
            elif self._sizes[layer] > limits.FREE_EXPANSION + limits.EXPANSION * self._used():
                raise RefusedError(reasons.BOMB)
            return data

        return guarded

    def _note(self, name: str, error: Exception) -> None:
        if not self._is_told(name):
            # A remote file is opened lazily, so a refusal comes with the first read.
            refused = not self._sizes[0] and not self._members
            told = Loss(name, reasons.unreadable(error)) if refused else Damage(name, reasons.in_words(error))
            self._damage.append(told)

    def _is_told(self, name: str) -> bool:
        """Damage to one layer shows again in those around and within it, so only the first is told."""
        return any(
            f"{name}/".startswith(f"{last.file}/") or last.file.startswith(f"{name}/") for last in self._damage[-1:]
        )
