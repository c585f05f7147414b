"""Keeps the built catalogue on disk. A cache that is missing, damaged or read-only only costs time."""

from __future__ import annotations

import os
import platform
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import hyperscan
import msgspec
from msgspec.structs import replace

from firstfault.knowledge.catalogue import Catalogue
from firstfault.knowledge.masks import MASKS
from firstfault.model.version import VERSION

KEPT_FILES = 8


def cached_catalogue(paths: Sequence[Path]) -> Catalogue:
    key = _key(paths)
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111  (never raises)
    file = Path(home, "firstfault", f"rules-{zlib.crc32(key):08x}.bin")
    with suppress(OSError, msgspec.DecodeError, hyperscan.error):
        stored = memoryview(file.read_bytes())
        if stored[:4] == _checksum(key, stored[4:]):
            catalogue = msgspec.msgpack.decode(stored[4:], type=Catalogue)
            # A home folder may be shared with hosts whose processor lacks what this database needs.
            hyperscan.Scratch(hyperscan.loadb(catalogue.scan_database, hyperscan.HS_MODE_BLOCK))
            # The packed rules are views, which would keep the whole file in memory.
            return replace(catalogue, rules={name: packed.copy() for name, packed in catalogue.rules.items()})

    from firstfault.knowledge.build import build_catalogue, read_entries

    catalogue = build_catalogue([entry for _, entry in read_entries(paths)])
    with suppress(OSError):
        _store(file, key, msgspec.msgpack.encode(catalogue))
    return catalogue


def _key(paths: Sequence[Path]) -> bytes:
    code = sorted(Path(__file__).parent.glob("*.py"))
    states = [(str(path), _state(path)) for path in (*paths, *code, MASKS)]
    return repr((VERSION, _state(Path(hyperscan.__file__)), platform.machine(), states)).encode(errors="replace")


def _state(path: Path) -> tuple[int, int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _checksum(key: bytes, payload: bytes | memoryview) -> bytes:
    return zlib.crc32(payload, zlib.crc32(key)).to_bytes(4, "big")


def _store(file: Path, key: bytes, payload: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_bytes(_checksum(key, payload) + payload)
    draft.replace(file)
    for old in sorted(file.parent.glob("rules-*"), key=lambda path: path.stat().st_mtime)[:-KEPT_FILES]:
        old.unlink()
