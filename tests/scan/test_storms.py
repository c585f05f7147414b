"""Logs of several blocks, in which most hits are repeats."""

import io
import json
import random
import uuid
from unittest.mock import patch

import pytest
from logs import BANNER, OUT_OF_MEMORY, PEER_LOST, caught, steps, traceback, watchdog
from readers import disagreements

from firstfault import diagnose
from firstfault.advise.conclude import conclude
from firstfault.knowledge.base import load_knowledge
from firstfault.knowledge.masks import Masks
from firstfault.parse.paste import Paste
from firstfault.parse.reader import Reader
from firstfault.scan.thresholds import Thresholds

BLOCK_SIZE = Thresholds().block


def storm(lines):
    chance = random.Random(0)
    retry = "[rank{}]: 2026-03-01 08:00:00,000 ERROR cache: could not fetch shard {}, will retry\n"
    return "".join(retry.format(chance.randrange(4), chance.randrange(9999)) + steps(1) for _ in range(lines // 2))


STORM = storm(40_000)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_lone_cause_amid_a_storm_is_kept_with_its_line(diagnosed, jobs):
    report = diagnosed(STORM + traceback("KeyError: 'label'", 6) + STORM + traceback(PEER_LOST, 0), jobs=jobs)
    assert (report.cause.ranks, report.cause.evidence[0].line) == ((6,), 40_006)
    assert "lower bounds" in report.warnings[0]


def test_a_storm_that_the_job_survives_is_no_failure(diagnosed):
    assert diagnosed(STORM + steps(5)).outcome == "no-failure"


def test_every_rank_that_complains_in_a_storm_is_counted(diagnosed):
    chatter = watchdog(0) * 6000
    late = "".join(map(watchdog, (1, 2, 3, 5, 6, 7, 8, 9, 10, 11)))
    assert diagnosed("world size: 12\n" + chatter + chatter + late + chatter + chatter).cause.ranks == (4,)


def test_past_the_cap_on_messages_the_last_are_kept(diagnosed):
    words = ("".join(random.Random(n).choices("ghijklmnop", k=12)) for n in range(1500))
    report = diagnosed(
        "".join(f"ERROR: sample {word} is odd\n" for word in words) + steps(9) + traceback("KeyError: 1")
    )
    assert report.cause.evidence[0].text == "KeyError: 1"
    assert report.warnings


def test_a_line_longer_than_a_block(diagnosed):
    cause = diagnosed("first\n" + "." * 3_500_000 + f"\r[rank1]: {OUT_OF_MEMORY}\n").cause
    assert (cause.ranks, cause.evidence[0].line) == ((1,), 2)


def flood(count, seed):
    chance = random.Random(seed)
    words = ("".join(chance.choices("ghijklmnop", k=12)) for _ in range(count))
    return "".join(f"[rank0]: 2026-03-01 08:00:00,000 ERROR data: sample {word} has no label\n" for word in words)


def test_a_lone_cause_amid_errors_that_are_all_different_is_kept(diagnosed):
    report = diagnosed(flood(30_000, 0) + traceback(OUT_OF_MEMORY, 6) + flood(30_000, 1))
    assert report.cause.ranks == (6,)
    assert "lower bounds" in report.warnings[0]


@pytest.mark.parametrize("past", [1, 30, 120, 200])
def test_a_rank_whose_only_complaint_spans_two_blocks_is_counted(diagnosed, past):
    head = "world size: 4\n" + watchdog(1) + watchdog(0) * (2 * BLOCK_SIZE // len(watchdog(0)) - 4)
    padding = "." * (2 * BLOCK_SIZE - len(head) - past - 1) + "\n"
    assert diagnosed(head + padding + watchdog(3) + watchdog(0) * 12_000).cause.ranks == (2,)


def test_threads_that_look_ahead_in_a_storm_miss_no_newcomer_and_no_change_of_message(tmp_path, monkeypatch):
    monkeypatch.setattr("firstfault.scan.ahead.ALONE", 2)

    def chatter(message, blocks):
        return message * (blocks * BLOCK_SIZE // len(message))

    retry = "[rank0]: 2026-03-01 08:00:00,000 ERROR cache: could not fetch shard 7, will retry\n"
    log = "world size: 4\n" + chatter(retry, 12) + chatter(watchdog(0), 8) + watchdog(1)
    log += chatter(watchdog(0), 3) + watchdog(3) + chatter(watchdog(0), 3)
    (tmp_path / "job.log").write_text(log)
    alone = diagnose(tmp_path, jobs=1)
    assert alone.cause.ranks == (2,)
    assert diagnose(tmp_path, jobs=3) == alone


class Counting(Reader):
    """Counts the lines that reach the parser."""

    def parsed(self, text):
        with patch.object(Paste, "take", autospec=True, side_effect=Paste.take) as take:
            digests = self.read("job.log", io.BytesIO(text.encode()))
        return take.call_count, conclude(digests, self.knowledge)


READER = Counting(load_knowledge(), thresholds=Thresholds(block=50_000, dense=40, nameless=20, dying=50, launches=5))
RECURRING = {
    "bare": lambda chance: f"[rank1]: ConnectionResetError: push to port {chance.randrange(9999)} was reset\n",
    "ids": lambda chance: f"TimeoutError: grading of {chance.getrandbits(32):08x} took too long\n",
    "uuids": lambda chance: f"ERROR: request {uuid.UUID(int=chance.getrandbits(128))} was dropped\n",
    "paths": lambda chance: caught(f"OSError: /data/{word(chance)}.jpg is unreadable"),
    "names": lambda chance: caught(f"KeyError: '{word(chance)}'", 2),
    "word in the middle": lambda chance: f"ERROR: sample {word(chance)} has no label\n",
    "text at the end": lambda chance: f"ERROR: when parsing line {word(chance)} {word(chance)}\n",
    "new processes": lambda chance: f"(grade pid={chance.randrange(1 << 22)}) TimeoutError: no answer\n",
    "after a bar": lambda chance: f"\r 5%|█   | {chance.randrange(99)}/99 [0:01<0:09, 1.0it/s]ERROR: upload failed\n",
    "long data": lambda chance: (
        f"ERROR: bad label {'[1, 2], ' * chance.randrange(150, 700)}\n" * (chance.random() < 0.1)
    ),
    "any rank": lambda chance: f"[rank{chance.randrange(4096)}]: ERROR: a shard is late\n" + steps(3),
    "in a prompt": lambda chance: prompt(chance, 4),
    "in a very long prompt": lambda chance: prompt(chance, 700) * (chance.random() < 0.1),
    "in json": lambda chance: json.dumps({"log": f"ERROR: shard {chance.randrange(999)} is late\n"}) + "\n",
}


def prompt(chance, words):
    said = " ".join(word(chance) for _ in range(words))
    return f"INFO 03-01 08:00:00 [logger.py:43] Received request {chance.randrange(999)}: {said} KeyError: {said[:9]}\n"


def word(chance):
    return "".join(chance.choices("ghijklmnop", k=9))


@pytest.mark.parametrize("kind", RECURRING)
def test_twice_the_storm_is_no_more_to_parse(kind):
    def log(count):
        chance = random.Random(1)
        body = "".join(RECURRING[kind](chance) + steps(1, n) for n in range(count))
        return body + traceback(OUT_OF_MEMORY, 5)

    (short, _), (long, report) = READER.parsed(log(4000)), READER.parsed(log(8000))
    assert long < short + 200
    assert (report.cause.category, report.cause.ranks) == ("device-memory", (5,))


def test_all_ranks_count_that_say_the_same_at_once():
    errors = "".join(f"[rank{rank}]: 2026-03-01 08:00:00,000 ERROR {OUT_OF_MEMORY}\n" for rank in range(900))
    assert len(READER.parsed(steps(9) + errors)[1].cause.ranks) == 900


def test_all_ranks_count_that_die_without_a_name():
    log = "using world size: 700, data-parallel size: 700\n" + steps(9) + traceback(OUT_OF_MEMORY) * 700
    assert len(READER.parsed(log)[1].cause.ranks) == 700


def test_all_ranks_count_that_time_out_while_another_works():
    waits = "".join(watchdog(rank) + steps(4, 4 * rank) for rank in range(400) if rank != 7)
    assert READER.parsed("world size: 400\n" + waits)[1].cause.ranks == (7,)


def test_errors_that_begin_like_a_prompts_are_not_taken_for_one():
    chance = random.Random(2)
    errors = [f"ERROR 03-01 08:00:00 [a.py:1] Request failed {word(chance)}: Killed\n" + steps(3) for _ in range(600)]
    errors[500] = f"ERROR 03-01 08:00:00 [a.py:1] Request failed {word(chance)}: {OUT_OF_MEMORY}\n"
    [digest] = READER.read("job.log", io.BytesIO(("".join(errors) + steps(3000)).encode()))
    assert any("out of memory" in event.message for segment in digest.segments for event in segment.events)


def test_more_messages_than_an_automaton_holds_are_known_by_their_first_words():
    chance = random.Random(3)
    messages = [" ".join(word(chance) for _ in range(30)) for _ in range(12)]
    reader = Reader(load_knowledge(), thresholds=Thresholds(block=50_000, dense=40, states=1500))

    def masked(count):
        log = "".join(f"ERROR: {chance.choice(messages)} {chance.getrandbits(40):x}\n" + steps(3) for _ in range(count))
        with patch.object(Masks, "split", autospec=True, side_effect=Masks.split) as split:
            reader.read("job.log", io.BytesIO(log.encode()))
        return split.call_count

    assert masked(6000) < 600


@pytest.mark.parametrize(("messages", "times_read"), [(5, 4), (60, 2)])
def test_an_error_that_is_outlived_is_read_a_few_times_and_less_often_among_many(messages, times_read):
    chance = random.Random(4)
    errors = [f"[rank1]: ERROR: {word(chance)} {word(chance)} {word(chance)}\n" + steps(200) for _ in range(messages)]
    [digest] = READER.read("job.log", io.BytesIO(("".join(errors) * 9 + steps(3000)).encode()))
    last = errors[-1].splitlines()[0]
    assert sum(event.count for event in digest.segments[0].events if event.text == last) == times_read


def test_first_lines_that_recur_between_errors_are_no_launches():
    request = "INFO received a request from the gateway\n" * 3 + caught("ValueError: the prompt is too long")
    parsed, report = READER.parsed(request * 3000 + traceback(OUT_OF_MEMORY, 5))
    assert (report.launches, report.cause.ranks) == ((), (5,))
    assert parsed < 1500


def test_a_crash_loop_is_passed_over_but_for_its_last_launches():
    def launch(message):
        return BANNER + steps(30) + traceback(message, 1)

    short, _ = READER.parsed(launch("KeyError: 'label'") * 200)
    long, report = READER.parsed(launch("KeyError: 'label'") * 900 + launch(OUT_OF_MEMORY))
    assert long < short + 400
    assert report.cause.category == "device-memory"


def test_a_message_that_was_routine_in_one_launch_is_news_in_the_next():
    survived = (caught(OUT_OF_MEMORY, 1) + steps(9)) * 300
    unnoticed = BANNER + steps(9) + traceback(OUT_OF_MEMORY, 1) + "." * 60_000 + "\n" + traceback(PEER_LOST, 0)
    _, report = READER.parsed(BANNER + survived + unnoticed)
    assert (report.cause.category, report.cause.ranks) == ("device-memory", (1,))


def test_frames_that_never_end_are_not_all_parsed():
    parsed, _ = READER.parsed("ERROR: stuck in\n" + '  File "/job/a.py", line 1, in f\n    f()\n' * 20_000)
    assert parsed < 2200


def test_the_second_lines_of_a_storm_of_errors_are_no_sign_of_life(tmp_path):
    error = "2026-03-01 08:00:00,000 ERROR a task was lost\nfuture: <Task finished " + "x" * 300 + ">\n"
    log = steps(9) + (error + caught("ConnectionRefusedError: [Errno 111] Connection refused")) * 400
    (tmp_path / "job.log").write_text(log)
    assert not disagreements(tmp_path)


def test_long_errors_that_end_differently_are_different_messages():
    def error(ending):
        return f"[rank1]: ERROR: request failed for {'a word ' * 200}with {ending}\n"

    routine = (error("a retry") + steps(9)) * 300
    _, report = READER.parsed(routine + error(OUT_OF_MEMORY) + "." * 60_000 + "\n" + traceback(PEER_LOST, 0))
    assert report.cause.category == "device-memory"


def test_a_trigger_that_only_hyperscan_understands_does_not_stop_a_storm(diagnosed, tmp_path):
    site = "id = 'site'\nkind = 'complaint'\npatterns = ['OUCH ']\nmatches = ['OUCH x']\ntriggers = ['OUCH\\h']"
    (tmp_path / "site.toml").write_text(f"version = 1\n[[format]]\n{site}\n")
    report = diagnosed(STORM + traceback("KeyError: 'label'", 6) + STORM, rules=[tmp_path / "site.toml"])
    assert report.cause.ranks == (6,)


def test_a_bar_after_the_end_counts_for_all_its_drawings(tmp_path):
    bar = "".join(f"\r {n}%|#   | {n}/99 [00:01<00:09, 1.00it/s]" for n in range(99))
    ending = "{'train_runtime': 4849.0, 'train_samples_per_second': 0.2, 'train_loss': 0.68, 'epoch': 1.0}\n"
    (tmp_path / "job.log").write_text(f"{steps(99)}{ending}{bar}\n")
    assert not disagreements(tmp_path)


def test_lines_that_are_leapt_over_are_counted():
    log = steps(20_000) + traceback(OUT_OF_MEMORY, 5)
    [digest] = READER.read("job.log", io.BytesIO(log.encode()))
    [event] = digest.segments[0].events
    assert event.line == log.count("\n")
    assert event.life.lines == pytest.approx(20_000, rel=0.01)
