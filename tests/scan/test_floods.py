"""Blocks that hold nothing but a few lines are passed over by counting, and still hide nothing."""

import io
import random
from unittest.mock import patch

import pytest
from logs import OUT_OF_MEMORY, steps

from firstfault.knowledge.base import load_knowledge
from firstfault.parse.reader import Reader
from firstfault.scan.floods import MOST_SEARCHES, TRUST, Flood, Floods, Kind
from firstfault.scan.forms import Forms
from firstfault.scan.thresholds import Thresholds

KNOWLEDGE = load_knowledge()
READER = Reader(KNOWLEDGE, thresholds=Thresholds(block=20_000, dense=40, compile_after=10))
BUSY = "[rank{rank}]: 2026-03-01 08:00:{n:02},000 ERROR queue: slot {n} is busy at 0x{address:x}\n"
LATE = "[rank{rank}]: 2026-03-01 08:00:{n:02},000 ERROR cache: shard {n} comes too late, will retry\n"


def flood(count, *lines, ranks=(1,), seed=0):
    chance = random.Random(seed)
    return "".join(
        chance.choice(lines).format(rank=chance.choice(ranks), n=chance.randrange(60), address=chance.getrandbits(48))
        for _ in range(count)
    )


def anyone(line):
    return Kind.of(KNOWLEDGE.masks.split(line), {})


def read(log):
    """Its events, and how many of its blocks the automaton had to look at."""
    with patch.object(Forms, "end_of_stranger", autospec=True, side_effect=Forms.end_of_stranger) as walk:
        [digest] = READER.read("job.log", io.BytesIO(log.encode()))
    blocks = {id(call.args[1]) for call in walk.call_args_list if len(call.args[1]) > 10_000}
    return [event for segment in digest.segments for event in segment.events], len(blocks)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("ranks", [(1,), (1, 2, 3)])
def test_a_longer_flood_is_no_more_to_look_at(ranks, ending):
    lines = BUSY, "[rank{rank}]: ERROR: polled again\n", "step {n} took {n}.5 s\n"
    short, long = (read(flood(count, *lines, ranks=ranks).replace("\n", ending))[1] for count in (4000, 16_000))
    assert long == short < 8


ODD_ONES = {
    "another message": f"[rank1]: 2026-03-01 08:00:00,000 ERROR {OUT_OF_MEMORY}\n",
    "another word": flood(1, LATE).replace("ERROR", "FATAL"),
    "more words": flood(1, BUSY).replace("\n", f": {OUT_OF_MEMORY}\n"),
    "another speaker": flood(1, BUSY, ranks=(7,)),
    "a speaker whose number ends alike": flood(1, BUSY, ranks=(11,)),
}


@pytest.mark.parametrize("odd", ODD_ONES)
def test_one_other_line_amid_a_flood_is_read(odd):
    half = flood(5000, BUSY, LATE)
    events, blocks = read(half + ODD_ONES[odd] + half)
    assert 5001 in [event.line for event in events]
    assert blocks < 8


def test_a_speaker_who_takes_up_anothers_message_is_read():
    half = flood(2500, BUSY + LATE.replace("{rank}", "2"))
    assert 5001 in [event.line for event in read(half + flood(1, BUSY, ranks=(2,)) + half)[0]]


def test_a_process_without_a_rank_that_joins_a_flood_is_heard_by_the_end():
    line = "(loader pid={rank}) ERROR: slot {n} is busy\n"
    events, blocks = read(
        flood(9000, line) + flood(9000, *[line] * 200, line.replace("{rank}", "7")) + flood(300, line)
    )
    assert ({event.speaker.pid for event in events}, blocks < 8) == ({1, 7}, True)


def test_a_line_that_was_new_when_the_flood_was_learnt_is_no_part_of_it():
    def every_other(line):
        return None if b"late" in line else anyone(line)

    assert not Flood.of(flood(50, BUSY, LATE).encode(), every_other)
    forms = Forms([(b"ERROR known",)], b"ERROR")
    assert [forms.passes(line) for line in (b"ERROR known\n", b"step 1\n", b"ERROR new\n")] == [True, True, False]


@pytest.mark.parametrize("line", ["\r 5%|#   | 1/9\r" + BUSY, "[rank{rank}]: ERROR: sample ghijk has no label\n"])
def test_a_new_speaker_is_read_where_a_lines_speaker_cannot_be_counted(line):
    words = ("".join(random.Random(n).choices("ghijklmnop", k=9)) for n in range(300))
    varied, half = "".join(flood(1, line.replace("ghijk", word)) for word in words), flood(5000, line)
    assert 7 in [event.speaker.rank for event in read(varied + half + flood(1, line, ranks=(7,)) + half)[0]]


def test_a_flood_that_changes_is_learnt_anew():
    assert read(flood(5000, BUSY) + steps(9) + flood(20_000, LATE))[1] < 20


@pytest.mark.parametrize("seed", range(20))
def test_any_change_of_a_letter_shows_and_no_change_of_a_number(seed):
    chance, data = random.Random(seed), b"\n" + flood(200, BUSY, LATE, seed=seed).encode()
    learnt = Flood.of(data[1:], anyone)
    assert learnt.is_all_of(b"\n" + flood(300, BUSY, LATE, seed=seed + 1).encode(), 1)
    for _ in range(50):
        at, letter = chance.randrange(1, len(data)), chance.choice("ghijkmnopqXYZ:\n").encode()
        changed = data[:at] + letter + data[at + chance.randrange(2) :]
        assert learnt.is_all_of(changed, 1) == (changed == data)


def test_a_speaker_at_the_start_of_a_line_is_counted_whole():
    learnt = Flood.of(b"1: ERROR\n", lambda line: Kind.of(KNOWLEDGE.masks.split(line), {1: [b"1"]}))
    assert learnt.is_all_of(b"\n1: ERROR\n1: ERROR\n", 1)
    assert not learnt.is_all_of(b"\n1: ERROR\n11: ERROR\n", 1)


def test_lines_that_take_too_many_searches_are_no_flood():
    def lines(count):
        return b"".join(b"ERROR %s!\n" % (b"z" * n) for n in range(1, count + 1))

    def of_many(speakers):
        return lambda line: Kind.of(KNOWLEDGE.masks.split(line), {1: [b"%d" % n for n in range(speakers)]})

    assert Flood.of(lines(MOST_SEARCHES), anyone)
    assert not Flood.of(lines(MOST_SEARCHES + 1), anyone)
    assert Flood.of(b"1: ERROR\n", of_many(MOST_SEARCHES - 1))
    assert not Flood.of(b"1: ERROR\n", of_many(MOST_SEARCHES))


def test_a_line_with_nothing_of_its_own_cannot_be_counted():
    assert not Flood.of(b"slot 1 is late\nslot 1 is 2 is late\n", anyone)


def test_a_clue_is_what_no_other_line_has():
    data = b"a long beginning that both have 1 yes\na long beginning that both have 1 no\n"
    assert Flood.of(data, anyone).is_all_of(b"\n" + data * 3, 1)


def test_a_blank_line_is_a_kind_too():
    assert Flood.of(b"ERROR 1\n\nFATAL 2\n", anyone).is_all_of(b"\nERROR 3\n\n\nFATAL 4\n\n", 1)


def test_lines_that_share_their_breaks_are_each_counted():
    assert Flood.of(b"ERROR\n", anyone).is_all_of(b"\nERROR\nERROR\nERROR\n", 1)


def test_a_flood_that_never_fits_is_tried_and_learnt_ever_more_rarely():
    floods = Floods()
    with (
        patch.object(Flood, "is_all_of", autospec=True, return_value=False) as tried,
        patch.object(Flood, "of", side_effect=Flood.of) as learnt,
    ):
        assert not any(floods.explain(b"\nERROR\n", 1, anyone) for _ in range(200))
    assert learnt.call_count == 8
    assert tried.call_count <= 8 * TRUST


def test_a_rare_line_joins_the_flood_in_time():
    floods, data = Floods(), f"\n{flood(3000, BUSY)}{flood(1, LATE)}".encode()
    assert [floods.explain(data, 1, anyone) for _ in range(6)] == [False] * 4 + [True] * 2
