"""A digest that is taken from a twin's must be the one that parsing gives."""

import io
import random
from copy import deepcopy
from unittest.mock import patch

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, caught, steps, traceback, watchdog
from readers import answer_of, report_by

from firstfault.knowledge.base import load_knowledge
from firstfault.parse.reader import Reader

KNOWLEDGE = load_knowledge()
SITE_RULE = """
version = 1
[[rule]]
id = "agent-gave-up"
role = "cause"
category = "environment"
action = "retry"
patterns = ['the agent gave status (?:[1-9]|\\dx)']
matches = ["the agent gave status 7"]
title.en = "The agent gave up"
explanation.en = "It said so."
steps.en = ["Start it again."]
"""


def work(rank, count=40):
    return steps(count, clock=f"2026-03-01 08:{rank:02}").replace(" INFO ", f" INFO [rank {rank}] ")


def uncounted(digests):
    digests = deepcopy(digests)
    segments = [segment for digest in digests for segment in digest.segments]
    for item in (item for segment in segments for item in (segment, *segment.events, *segment.signs)):
        item.life = bool(item.life.progress)
    return digests


def parsed_in_full(logs, compared=lambda digests: digests):
    """The names of those that needed it."""
    reader, names = Reader(KNOWLEDGE), []
    for name, text in logs.items():
        with patch.object(reader, "open", wraps=reader.open) as opened:
            digests = reader.read(name, io.BytesIO(text.encode()), detailed=False)
        names += [name] * opened.call_count
        alone = reader.open(name, detailed=False)
        alone.feed(text.encode())
        assert compared(digests) == compared(alone.close())
    return names


ENDINGS = {
    "nothing": lambda rank: "",
    "a line": lambda rank: f"2026-03-01 09:00:00,{rank:03} ERROR the link to port {4000 + rank} was closed\n",
    "a traceback": lambda rank: traceback(PEER_LOST.replace("4000", str(4000 + rank)), rank),
    "a timeout": lambda rank: watchdog(rank, seq=9 + rank % 2),
    "a marker": lambda rank: f"2026-03-01 09:00:00,000 INFO world size: {8 + rank}\n",
    "colours": lambda rank: f"\x1b[31m2026-03-01 09:00:00,{rank:03} ERROR\x1b[0m lost port {rank}\n",
    "a bar": lambda rank: f"\r0/2 files\r2/2 files in {rank} s\n" + traceback(PEER_LOST, rank),
    "a library's own class": lambda rank: traceback(f"lib.OSError: [Errno 28] No space left on device: 'a{rank}'"),
    "a logged traceback": lambda rank: f"2026-03-01 09:00:00,000 ERROR [rank {rank}] failed\n" + caught(PEER_LOST),
    "a pod's name": lambda rank: f"pod-{'kqxwzm'[rank % 6]}:{rank**3}:9 [0] NCCL WARN lost 0x{rank**9:x}\n",
    "a peer's name": lambda rank: traceback(f"OSError: no route to pod-{'kqxwzm'[rank % 6]}, in /tmp/{'z' * rank}"),
    "a container's stamp": lambda rank: f"2026-03-01T09:00:{rank:02}.000000000Z stderr F ERROR lost port {rank}\n",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_only_the_first_of_alike_logs_is_parsed(ending):
    logs = {f"rank{rank}.log": work(rank) + ENDINGS[ending](rank) for rank in range(8, 14)}
    assert parsed_in_full(logs) == ["rank8.log"]


@pytest.mark.parametrize(
    "change",
    [
        ("line 22", "line 23"),
        ("closed by peer", "closed by luck"),
        ("step 40 loss", "step 40 note"),
        ("[rank 9]", "[rank 7]"),
        ("08:09:40", "08:69:40"),
        ("step 20 loss 2.5", "step 20 loss 2.5 KeyError"),
    ],
    ids=["another frame", "another word", "other last lines", "another's lines", "no time", "another hit"],
)
def test_a_log_that_differs_in_more_than_its_numbers_is_parsed(change):
    logs = {f"rank{rank}.log": work(rank) + traceback(PEER_LOST, rank) for rank in (8, 9, 10)}
    logs["rank9.log"] = logs["rank9.log"].replace(*change)
    assert parsed_in_full(logs) == ["rank8.log", "rank9.log"]


def test_a_number_that_a_rule_knows_makes_no_twin():
    def ending(status):
        return f"2026-03-01 09:00:00,000 ERROR Xid (PCI:0000:3b:00): {status}, pid=1, name=python\n".replace(
            "Xid", "NVRM: Xid"
        )

    logs = {"rank8.log": work(8) + ending(79), "rank9.log": work(9) + ending(48)}
    assert parsed_in_full(logs) == ["rank8.log", "rank9.log"]


@pytest.mark.parametrize(
    "endings",
    [
        ("E0301 09:00:00.000000 7 a.cc:9] lost", "F0301 09:00:00.000000 7 a.cc:9] lost"),
        ("my_Error: lost the link", "my_Errors: lost the link"),
    ],
    ids=["a level", "an exception"],
)
def test_a_word_that_only_looks_like_a_name_makes_no_twin(endings):
    logs = {f"rank{rank}.log": f"{work(rank)}{ending}\n" for rank, ending in enumerate(endings, 8)}
    assert parsed_in_full(logs) == list(logs)


@pytest.mark.parametrize("telling", ["7", "0x"], ids=["a number", "a name"])
def test_a_value_may_make_an_event_of_a_line_that_was_none(telling, tmp_path):
    rule = tmp_path / "site.toml"
    rule.write_text(SITE_RULE)
    reader = Reader(load_knowledge([rule]))
    logs = [
        (work(rank) + f"the agent gave status {status}\n").encode() for rank, status in ((8, 0), (9, 0), (10, telling))
    ]
    digests = [reader.read("rank.log", io.BytesIO(log), detailed=False)[0] for log in logs]
    assert [len(digest.segments[0].events) for digest in digests] == [0, 0, 1]


def test_a_log_that_only_its_lines_name_is_a_twin_of_such_a_log():
    logs = {"rank8.log": work(8), "a.log": work(9), "b.log": work(10)}
    assert parsed_in_full(logs) == ["rank8.log", "a.log"]


def test_a_twin_takes_nothing_that_was_later_put_on_its_model():
    reader = Reader(KNOWLEDGE)
    reader.read("rank8.log", io.BytesIO(work(8).encode()), detailed=False)[0].issued = {"group": {1: 2}}
    assert reader.twins_among({"rank9.log": work(9).encode()}, "utf-8")["rank9.log"].issued == {}


def test_past_the_first_twins_an_error_keeps_its_line_and_not_those_around_it():
    reader, ranks = Reader(KNOWLEDGE), range(10, 14)
    with patch("firstfault.parse.twins.pattern.MOST_QUOTED", 2):
        logs = (io.BytesIO((work(rank) + watchdog(rank)).encode()) for rank in ranks)
        events = [reader.read("rank.log", log, detailed=False)[0].segments[0].events[0] for log in logs]
    assert [event.text for event in events] == [watchdog(rank).splitlines()[0] for rank in ranks]
    assert [bool(event.before) for event in events] == [True, True, False, False]


def test_a_log_of_several_ranks_is_no_pattern():
    logs = {f"node{node}.log": work(2 * node) + traceback(PEER_LOST, 2 * node + 1) for node in range(3)}
    assert parsed_in_full(logs) == list(logs)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_twin_may_be_longer_or_shorter_within_bounds(ending):
    counts = {8: 100, 9: 45, 10: 290, 11: 900, 12: 600}
    logs = {f"rank{rank}.log": work(rank, count) + ENDINGS[ending](rank) for rank, count in counts.items()}
    assert parsed_in_full(logs, uncounted) == ["rank8.log", "rank11.log"]


def test_the_work_after_an_error_is_counted_in_proportion():
    reader = Reader(KNOWLEDGE)
    logs = (work(rank) + watchdog(rank) + work(rank, count) for rank, count in ((8, 200), (9, 600)))
    _, twin = (reader.read("rank.log", io.BytesIO(log.encode()), detailed=False)[0].segments[0] for log in logs)
    assert twin.life.since(twin.events[0].life).progress == pytest.approx(600, rel=0.05)


def test_harmless_hits_may_stand_anywhere():
    def retrying(rank, above):
        return (
            work(rank, above) + "2026-03-01 08:00:00,000 WARNING TimeoutError, will retry\n" + work(rank, 300 - above)
        )

    logs = {"rank8.log": retrying(8, 20), "rank9.log": retrying(9, 280)}
    assert parsed_in_full(logs, uncounted) == ["rank8.log"]


def test_a_log_with_steps_is_no_twin_of_one_without():
    def chatter(count):
        return "2026-03-01 08:00:00,000 INFO waiting for the next shard of the data\n" * count

    logs = {"rank8.log": chatter(90), "rank9.log": chatter(70), "rank10.log": chatter(70) + steps(5) + chatter(9)}
    assert parsed_in_full(logs, uncounted) == ["rank8.log", "rank10.log"]


def test_a_log_without_line_feeds_is_no_pattern():
    logs = {f"rank{rank}.log": (work(rank) + traceback(PEER_LOST)).replace("\n", "\r") for rank in (8, 9)}
    assert parsed_in_full(logs) == list(logs)


@pytest.mark.parametrize("seed", range(20))
def test_whatever_lines_a_log_gains_or_loses_its_events_are_those_of_parsing(seed):
    chance = random.Random(seed)
    odd = ["", "\r", "ERROR lost\n", "  indented\n", OUT_OF_MEMORY, steps(2), *(end(8) for end in ENDINGS.values())]
    lines = (work(8) + chance.choice(odd) + work(8, 20) + chance.choice(odd)).splitlines(keepends=True)
    reader = Reader(KNOWLEDGE)
    for _ in range(25):
        at = chance.randrange(len(lines))
        log = "".join([*lines[:at], chance.choice(odd[:6]), *lines[at + chance.randrange(3) :]]).encode()
        alone = reader.open("rank8.log", detailed=False)
        alone.feed(log)
        ours, theirs = (
            [(event.line, event.text, event.rule, event.form) for part in digests[0].segments for event in part.events]
            for digests in (reader.read("rank8.log", io.BytesIO(log), detailed=False), alone.close())
        )
        assert ours == theirs


def test_logs_that_are_all_unlike_are_soon_no_longer_studied():
    logs = {f"rank{rank}.log": work(rank) + f"ERROR lost {'z' * rank}\n" for rank in range(40)}
    logs["rank40.log"] = logs["rank39.log"]
    assert parsed_in_full(logs) == list(logs)


@pytest.mark.parametrize("seed", range(12))
def test_a_job_of_twins_gets_the_answer_that_plain_reading_gives(seed, tmp_path):
    chance = random.Random(seed)
    ending, culprit = [*ENDINGS.values()][seed % len(ENDINGS)], chance.randrange(10, 40)
    cause = chance.choice([traceback(OUT_OF_MEMORY, culprit), watchdog(culprit, seq=8), ""])
    for rank in range(48):
        last = cause if rank == culprit else ending(rank)
        (tmp_path / f"rank{rank}.log").write_text(work(rank, chance.randrange(30, 120)) + last)
    with patch.object(Reader, "open", autospec=True, side_effect=Reader.open) as opened:
        usual = report_by("usual", tmp_path)
    assert opened.call_count < 24
    assert answer_of(usual) == answer_of(report_by("plain", tmp_path))
