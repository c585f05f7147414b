"""Seeded checks that hold for any log."""

import io
import random

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, steps, traceback

from firstfault.advise.conclude import conclude
from firstfault.knowledge.base import load_knowledge
from firstfault.parse.reader import Reader
from firstfault.render.json import to_json
from firstfault.scan.thresholds import Thresholds

KNOWLEDGE = load_knowledge()
CATALOGUE = KNOWLEDGE.catalogue
SAMPLES = [
    line for entry in (*KNOWLEDGE.rules.values(), *CATALOGUE.markers, *CATALOGUE.formats) for line in entry.matches
]
DEBRIS = [b"\r", b"\0", b"\x1b[31m", b"\xff\xfe", b"[rank3]: ", b"9" * 5000, b'{"log":', b"\n", b"{who}", "²".encode()]


def report_of(logs, **thresholds):
    reader = Reader(KNOWLEDGE, thresholds=Thresholds(**thresholds))
    return conclude(
        [digest for name, data in logs.items() for digest in reader.read(name, io.BytesIO(data))], KNOWLEDGE
    )


def jumble(chance):
    pieces = [*chance.sample(SAMPLES, 25), *traceback("KeyError: 1", chance.choice([None, 1])).splitlines()]
    lines = [line.encode() for line in chance.sample(pieces, chance.randint(1, len(pieces)))]
    for _ in range(chance.randrange(12)):
        at = chance.randrange(len(lines))
        cut = chance.randint(0, len(lines[at]))
        lines[at] = lines[at][:cut] + chance.choice(DEBRIS) + lines[at][cut:] * chance.randrange(2)
    return b"\n".join(lines)


@pytest.mark.parametrize("seed", range(6))
def test_any_jumble_of_known_lines_gives_a_report_that_cites_real_lines(seed):
    chance = random.Random(seed)
    for _ in range(40):
        logs = {name: jumble(chance) for name in chance.sample(["a.log", "workerlog.1", "n2/rank3.log", "dmesg"], 2)}
        report = report_of(logs)
        assert (report.outcome == "failed") == (report.cause is not None)
        assert to_json(report, "zh")
        for evidence in report.cause.evidence if report.cause else ():
            assert 0 < evidence.line <= logs[evidence.file].count(b"\n") + 1


@pytest.mark.parametrize("seed", range(3))
def test_where_the_blocks_are_cut_makes_no_difference(seed):
    chance = random.Random(seed)
    for _ in range(15):
        before = chance.randrange(300)
        log = (
            steps(before) + traceback(OUT_OF_MEMORY, 5) + steps(chance.randrange(3)) + traceback(PEER_LOST, 0)
        ).encode()
        cause = report_of({"job.log": log}, block=chance.randint(300, 3000)).cause
        assert (cause.ranks, cause.evidence[0].line, cause.frame.line) == ((5,), before + 6, 22)


def test_a_crash_has_the_stack_of_the_thread_that_crashed():
    dump = (
        "Fatal Python error: Segmentation fault\n\n"
        'Thread 0x7f01 (most recent call first):\n  File "/job/watch.py", line 3 in wait\n\n'
        'Current thread 0x7f02 (most recent call first):\n  File "/job/ops.py", line 8 in step\n'
        '  File "/job/train.py", line 20 in <module>\n'
    )
    frame = report_of({"job.log": (steps(5) + dump).encode()}).cause.frame
    assert (frame.path, frame.line) == ("/job/ops.py", 8)
