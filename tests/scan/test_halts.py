"""An error that a job had outlived hundreds of times may be the one that stops it."""

import io

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, prefixed, steps, traceback, verdict
from readers import PlainReader, answer_of
from scan.test_storms import Counting

from firstfault.advise.conclude import conclude
from firstfault.knowledge.base import load_knowledge
from firstfault.parse.halts import CLOSE_ENOUGH, Halts
from firstfault.scan.blocks import Block
from firstfault.scan.scanner import Glance
from firstfault.scan.thresholds import Thresholds

READER = Counting(load_knowledge(), thresholds=Thresholds(block=100_000))
FRAME = '  File "/opt/venv/lib/python3.11/site-packages/torch/nn/modules/module.py", line 7, in forward\n    go()\n'


def deep(rank, top):
    heading = f'Traceback (most recent call last):\n  File "/job/train.py", line 9, in {top}\n    main()\n'
    return prefixed(f"[rank{rank}]: ", heading + FRAME * 70 + OUT_OF_MEMORY)


def waiting(count):
    return "2026-03-01 08:01:00,000 INFO still waiting for the others\n" * count


SURVIVED = "".join(steps(20, 20 * n) + deep(n % 8, "retry") for n in range(48))
ENDINGS = {
    "all die": ("".join(deep(rank, "<module>") for rank in range(8)) + verdict(0), tuple(range(8))),
    "all log it": ("".join(deep(rank, "retry") for rank in range(8)) + verdict(0), tuple(range(8))),
    "one dies": (deep(3, "<module>") + waiting(900) + traceback(PEER_LOST, 0), (3,)),
    "long before the end": (deep(3, "<module>") + waiting(9000) + traceback(PEER_LOST, 0), (3,)),
    "long after its last step": (waiting(6000) + deep(3, "<module>") + waiting(6000) + traceback(PEER_LOST, 0), (3,)),
    "before another's last step": (deep(3, "<module>") + steps(3) + waiting(900) + traceback(PEER_LOST, 0), (3,)),
}


@pytest.mark.parametrize("last_steps", range(200, 2400, 300))  # so that the end falls all over a block
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_errors_after_the_last_step_are_read(ending, last_steps):
    text, ranks = ENDINGS[ending]
    cause = READER.parsed(SURVIVED + steps(last_steps, 1000) + text)[1].cause
    assert (cause.category, cause.ranks) == ("device-memory", ranks)


def test_they_are_read_as_the_plain_reader_reads_them():
    log = SURVIVED + steps(300, 1000) + ENDINGS["all die"][0]
    plain = PlainReader(READER.knowledge).read("job.log", io.BytesIO(log.encode()))
    assert answer_of(READER.parsed(log)[1]) == answer_of(conclude(plain, READER.knowledge))


WORK, IDLE = steps(300), waiting(300)
ERRORS, QUIET = None, []  # a block's signposts
BLOCKS = {
    "work stops": ([(WORK + IDLE, ERRORS), (IDLE, ERRORS), (IDLE, ERRORS)], ["work", None, None]),
    "it goes on to the block's end": ([(IDLE + WORK, ERRORS), (IDLE, ERRORS), (IDLE, ERRORS)], [None, "top", None]),
    "it goes on in the next": ([(WORK + IDLE, ERRORS), (IDLE + WORK, ERRORS)], [None, "work"]),
    "no error is near": ([(WORK + IDLE, QUIET), (IDLE, ERRORS), (IDLE, ERRORS)], [None, "top", None]),
    "it resumes quietly": (
        [(IDLE, ERRORS), (IDLE, QUIET), (WORK, QUIET), (WORK + IDLE, ERRORS), (IDLE, QUIET)],
        [None, None, None, "work", None],
    ),
    "a step amid idleness": ([(IDLE, ERRORS), (IDLE, ERRORS), (WORK + IDLE, ERRORS), (IDLE, ERRORS)], [None] * 4),
}


@pytest.mark.parametrize("kind", BLOCKS)
def test_which_blocks_hold_a_halt(kind):
    (blocks, expected), halts, found = BLOCKS[kind], Halts(READER.progress), []
    for index, (text, signposts) in enumerate(blocks):
        following = blocks[index + 1][0].encode if index + 1 < len(blocks) else None
        halt = halts.within(Glance(Block(text.encode(), min(index, 1), 0, following), signposts))
        found.append(halt and ("top" if halt == 1 else "work"))
    assert found == expected


@pytest.mark.parametrize("idle", [0, 14, 15, 16, 17, 50, 51, 333, 5000])
@pytest.mark.parametrize("count", [1, 900])
def test_a_halt_is_placed_close_to_the_last_step(count, idle):
    work = IDLE + steps(count)
    halt = Halts(READER.progress).within(Glance(Block((work + waiting(idle)).encode(), 0, 0), ERRORS))
    assert 0 < len(work) - halt < CLOSE_ENOUGH + len(steps(1))


PAUSE = steps(50) + "[rank1]: ERROR: a shard is late\n" * 8000


def test_a_job_that_keeps_pausing_is_soon_no_more_to_parse():
    assert READER.parsed(PAUSE * 40)[0] < READER.parsed(PAUSE * 20)[0] + 1000


def test_its_last_halt_is_still_read():
    cause = READER.parsed(PAUSE * 20 + SURVIVED + steps(3000, 1000) + ENDINGS["one dies"][0])[1].cause
    assert (cause.category, cause.ranks) == ("device-memory", (3,))


@pytest.mark.parametrize("work", ["", steps(1)])
def test_a_job_that_never_works_or_works_in_every_block_has_no_halts(work):
    errors = work + "[rank1]: ERROR: a shard is late\n" * 2000
    assert READER.parsed(errors * 30 + steps(3000))[0] < 200


HEADING, TOP, *_ = traceback("").splitlines(keepends=True)
TORN = "^^" + FRAME.replace("\n", "\n^^") + "\n"
INTERLEAVED = {
    "all headings first": HEADING * 18 + TOP * 18 + FRAME * 18 * 65,
    "few lines whole": HEADING * 6 + TOP + (TORN * 13 + FRAME) * 5 + TORN * 12,
}


@pytest.mark.parametrize("kind", INTERLEAVED)
def test_tracebacks_that_cut_into_each_other_are_followed_to_their_end(kind):
    [digest] = READER.read("job.log", io.BytesIO((steps(9) + INTERLEAVED[kind] + "KeyError: 7\n").encode()))
    assert [event.form for event in digest.segments[0].events] == ["uncaught"]


def test_lines_that_only_a_rule_knows_are_not_all_read_after_a_halt():
    known = "2026-03-01 08:01:00,000 INFO sync: Connection refused, No space left on device\n" * 1000
    assert READER.parsed(steps(9) + (known + "ERROR: a shard is late\n") * 20)[0] < 1500
