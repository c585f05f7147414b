"""A large file is scanned by threads, which may not change the report."""

import gc
import gzip
import io
import os
import random
import tracemalloc
from functools import partial

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, steps, traceback
from msgspec.structs import replace

from firstfault import diagnose
from firstfault.pipeline.diagnose import diagnose_paths
from firstfault.pipeline.dispatch import Dispatch
from firstfault.pipeline.tasks import Options
from firstfault.scan.blocks import Cutter
from firstfault.scan.thresholds import Thresholds
from firstfault.sources.limits import MIB
from firstfault.sources.stream import FileStream

FILLER = steps(1000) * (8 * MIB // len(steps(1000)) + 1)  # enough for several threads
FAILED = (FILLER * 2 + traceback(OUT_OF_MEMORY, 5) + FILLER + traceback(PEER_LOST, 0)).encode()
CAUSE_LINE = 2 * FILLER.count("\n") + 6


@pytest.fixture(autouse=True)
def early_threads(monkeypatch):
    monkeypatch.setattr("firstfault.scan.ahead.ALONE", 6)


def test_threads_and_compression_make_no_difference(tmp_path):
    log = tmp_path / "job.log"
    log.write_bytes(FAILED)
    alone = diagnose(log, jobs=1)
    assert (alone.cause.ranks, alone.cause.evidence[0].line, alone.bytes_read) == ((5,), CAUSE_LINE, len(FAILED))
    assert diagnose(log, jobs=3) == alone
    log.write_bytes(gzip.compress(FAILED, 1))
    assert diagnose(log, jobs=3) == alone


def test_a_hole_at_the_start_is_passed_over(tmp_path):
    log = tmp_path / "job.log"
    log.write_bytes(FAILED)
    whole = diagnose(log)
    with log.open("wb") as file:
        file.seek(50 * MIB + 77)
        file.write(FAILED)
    assert replace(diagnose(log), bytes_read=0) == replace(whole, bytes_read=0)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_file_that_is_emptied_while_it_is_read_gets_a_warning(tmp_path, jobs):
    log = tmp_path / "job.log"
    log.write_bytes(FAILED)

    def rotate(progress):
        if progress.done > 5 * MIB:
            os.truncate(log, 0)

    report = diagnose_paths([str(log)], Options(), Dispatch(jobs, on_progress=rotate))
    assert ["truncated or damaged" in warning for warning in report.warnings] == [True]


def test_progress_ends_at_the_size_of_the_file(tmp_path):
    (tmp_path / "job.log").write_bytes(FAILED)
    heard = []
    diagnose_paths([str(tmp_path)], Options(), Dispatch(2, on_progress=heard.append))
    assert heard[-1] == (len(FAILED), len(FAILED))


def test_files_that_are_done_with_hold_no_memory(diagnosed):
    logs = {f"core.{number}": b"\x7fELF" + bytes(MIB) for number in range(40)}
    logs |= {f"node{number}.log": FILLER[: 2 * MIB].encode() for number in range(12)}
    diagnosed(steps(9))
    gc.disable()
    tracemalloc.start()
    try:
        assert len(diagnosed(logs).skipped) == 40
        assert tracemalloc.get_traced_memory()[1] < 20 * MIB
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize("seed", range(12))
def test_blocks_that_are_cut_on_disk_are_those_that_feeding_gives(tmp_path, seed):
    chance, limits = random.Random(seed), Thresholds(block=3000, before=500)
    oddities = [b"", b"", b"x" * 7000, "a\u00a0b\n".encode()]
    data = steps(chance.randrange(900)).encode() + chance.choice(oddities) + steps(300).encode()
    (log := tmp_path / "job.log").write_bytes(data)

    def blocks(cutter, first, file):
        found = [*first, *cutter.feed(file.read(len(data))), cutter.drain(ended=True)]
        return [(block.data, block.fresh, block.kept, block.following and block.following()) for block in found]

    with log.open("rb") as file:
        stream, cutter = FileStream(file.read, partial(seek_on, file), file.fileno(), 0, len(data)), Cutter(limits)
        assert blocks(cutter, cutter.cut_in_place(stream), stream) == blocks(Cutter(limits), [], io.BytesIO(data))


def seek_on(file, size):
    file.seek(size, os.SEEK_CUR)
