"""What happened after an error decides how much it counts."""

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, caught, prefixed, steps, traceback, verdict, watchdog
from weighing import (
    ABORTED,
    FINISHED,
    HARMLESS,
    READY,
    SEGFAULT,
    UNKNOWN,
    WRAPPER,
    chatter,
    features,
    logged,
    prints,
)

DIED = traceback(OUT_OF_MEMORY)
LOST = traceback(PEER_LOST, 0)
LATER_WORK = steps(3) + steps(3, clock="2026-03-01 08:20")
PLOG = "[ERROR] RUNTIME(41,python3):2026-03-01-08:01:00.000.000 [npu_driver.cc:1]41 {}\n"


def bare_steps(count):
    return "".join(f"step {n} loss 2.5\n" for n in range(count))


SEQUELS = {
    "ended_its_process": {
        "at the end": DIED,
        "a rank, whatever others print": traceback(OUT_OF_MEMORY, 1) + chatter(20, rank=0),
        "steps flushed after it": steps(5) + traceback(OUT_OF_MEMORY, 1) + steps(59),
        "all the script's prints flushed after it": DIED + bare_steps(20),
        "another node finished": {"a.log": DIED + chatter(3), "b.log": steps(4) + FINISHED},
        "its script then says that it finished": steps(4) + DIED + chatter(5) + FINISHED,
        "in a server that was ready before": READY + DIED,
    },
    "others_went_on": {
        "a rank": traceback(OUT_OF_MEMORY, 1) + steps(600),
        "an unnamed process, in mid-run": steps(5) + DIED + steps(60),
    },
    "little_work_after": {
        "a caught error before buffered steps": caught(OUT_OF_MEMORY) + bare_steps(12) + LOST,
    },
    "work_went_on": {
        "a death before any work": DIED + steps(3),
        "in a stream without the steps": {"rank1/stderr.log": logged(), "rank1/stdout.log": steps(4)},
        "long after an unnamed death": steps(5) + DIED + steps(500),
        "in the same rank": traceback(OUT_OF_MEMORY, 1) + prefixed("[rank1]: ", steps(3)),
        "a server then became ready": DIED + READY,
        "ready after an error": logged() + READY,
        "finished after an error": logged() + FINISHED,
        "a helper of a job that finished": {"a.log": DIED + chatter(4), "b.log": steps(4) + FINISHED},
        "past a failure that was outlived": logged() + logged(PEER_LOST, 0) + steps(5),
        "two steps": logged(OUT_OF_MEMORY[24:]) + bare_steps(2),
        "logged steps": caught(OUT_OF_MEMORY) + steps(3) + LOST,
        "more steps than a buffer holds": caught(OUT_OF_MEMORY) + bare_steps(13) + LOST,
        "minutes of logging": logged() + chatter(41),
        "a burst of logging, then another failure": logged() + chatter(41, clock="08:01:05") + LOST,
        "a burst of logging with a step in it": logged() + bare_steps(1) + chatter(41, clock="08:01:05"),
        "a burst after a warning": logged(level="WARNING") + chatter(41, clock="08:01:05"),
        "by another log's clock": {"a.log": logged() + LOST, "b.log": LATER_WORK, "c.log": steps(3)},
        "beside a library's own log": {
            "plog-41_20260301080000000.log": PLOG.format(OUT_OF_MEMORY),
            "b.log": LATER_WORK,
        },
    },
    "just_before_failure": {
        "a lost peer": logged() + LOST,
        "whatever follows the failure": logged() + LOST + chatter(20),
        "an undated one before a timeout": caught(OUT_OF_MEMORY) + watchdog(0),
        "beside undated steps": {
            "a.log": logged() + LOST,
            "b.log": steps(3),
            "c.log": "2026-03-01T08:00:00Z stdout F a\n",
        },
        "a logged one": logged() + logged(PEER_LOST, 0),
        "two steps of others": logged() + bare_steps(2) + verdict(0),
        "three logged lines": logged() + chatter(3) + LOST,
        "in a stream without the steps": {"rank1/stderr.log": logged() + ABORTED, "rank1/stdout.log": steps(4)},
        "ten minutes before a timeout": logged() + watchdog(0),
        "hours before a crash": logged(clock="01:00:00") + verdict(0),
        "others' steps within clock slack": {"a.log": logged() + LOST, "b.log": steps(3, clock="2026-03-01 08:02")},
        "others' steps in another zone": {"a.log": logged() + LOST, "b.log": steps(3, clock="2026-03-01 09:00")},
        "with no time of its own": {"a.log": steps(1) + caught(OUT_OF_MEMORY) + LOST, "b.log": LATER_WORK},
    },
    "last_words": {
        "alone": logged(),
        "before a warning of a lost peer": logged() + logged(PEER_LOST, level="WARNING"),
        "before another error": logged() + logged(UNKNOWN),
        "in a stream shared by all": {"job.err": logged(), "job.out": steps(4)},
        "in an error stream with no steps beside it": {"rank1/stderr.log": logged(), "rank1/stdout.log": prints(4)},
        "beside another rank's steps": {"rank1.log": logged(), "rank0.log": steps(4)},
        "at once, whatever the clock": logged() + chatter(2, clock="08:01:01"),
    },
    "shortly_before_end": {
        "a warning, however close": logged(level="WARNING") + LOST,
        "an unnamed death before logged lines": DIED + chatter(13),
        "an unnamed death before printed lines": DIED + prints(100),
        "twelve logged lines": logged() + chatter(12),
        "seconds of teardown": logged() + chatter(300, clock="08:01:30"),
        "a rank that then fell silent": logged(rank=1) + chatter(30, rank=0) + LOST,
    },
    "long_before_end": {
        "other errors are no sign of failure": logged() + logged("the recipe is odd") + chatter(13),
        "nor are warnings": logged() + logged(PEER_LOST, level="WARNING") + chatter(13),
        "an unnamed process, which cannot be seen to fall silent": logged() + chatter(13, rank=0) + LOST,
        "thirteen logged lines": logged() + chatter(13),
        "with no clock": caught(OUT_OF_MEMORY) + prints(20) + chatter(13),
        "a rank that logged on": logged(rank=1) + chatter(30, rank=1) + LOST,
        "a silent rank in a job that has not failed": logged(rank=1) + chatter(30, rank=0),
    },
}


@pytest.mark.parametrize(
    ("logs", "sequel"),
    [pytest.param(logs, name, id=f"{name}: {how}") for name, ways in SEQUELS.items() for how, logs in ways.items()],
)
def test_what_followed_an_error(diagnosed, logs, sequel):
    assert features(diagnosed(logs, why=True), "out of memory").split()[1] == sequel


def test_a_rank_whose_log_ends_in_an_error_failed_whatever_the_others_did(diagnosed):
    cause = diagnosed({"rank0.log": LATER_WORK, "rank1.log": steps(3) + logged()}).cause
    assert (cause.category, cause.ranks) == ("device-memory", (1,))


@pytest.mark.parametrize("error", [logged(HARMLESS), logged(UNKNOWN)])
def test_a_slighter_error_is_cleared_by_the_others_work(diagnosed, error):
    assert diagnosed({"rank0.log": LATER_WORK, "rank1.log": steps(3) + error}).outcome == "no-failure"


def test_a_logged_line_parts_an_unknown_error_from_the_failure(diagnosed):
    assert "just_before" in features(diagnosed(caught(UNKNOWN) + prints(3) + verdict(0), why=True), "recipe")
    assert "shortly_before" in features(diagnosed(caught(UNKNOWN) + chatter(1) + verdict(0), why=True), "recipe")


@pytest.mark.parametrize(("after", "outcome"), [(steps(59), "failed"), (steps(60), "no-failure")])
def test_only_long_work_undoes_a_timeout(diagnosed, after, outcome):
    assert (
        diagnosed(steps(3) + watchdog(0) + after + traceback("KeyError: 1") * (outcome == "failed")).outcome == outcome
    )


def test_buffered_steps_do_not_undo_a_timeout(diagnosed):
    assert diagnosed(steps(3) + watchdog(0) + steps(59)).cause.category == "hang"


def test_a_launcher_s_verdict_stands_whatever_follows_it(diagnosed):
    report = diagnosed(steps(3) + "/job/run.sh: line 3:   41 Killed      python a.py\n" + chatter(13), why=True)
    assert "ended_its_process" in features(report, "Killed")


def test_no_amount_of_logging_undoes_a_timeout(diagnosed):
    assert diagnosed(watchdog(0) + chatter(300, clock="08:11:00") + verdict(0, -6)).cause.category == "hang"


def test_a_crash_that_came_before_any_work_was_a_helper_s(diagnosed):
    assert features(diagnosed(SEGFAULT + bare_steps(5), why=True), "Segm") == "vague_cause work_went_on"


def test_a_dead_wrapper_is_forgotten_once_work_goes_on(diagnosed):
    assert features(diagnosed(traceback(WRAPPER, 1) + steps(5), why=True), "task") == "wrapper work_went_on"


def test_a_rank_that_died_is_the_cause_of_the_timeouts_that_came_steps_later(diagnosed):
    cause = diagnosed(steps(5) + traceback("KeyError: 'x'", 1) + steps(80) + watchdog(0)).cause
    assert (cause.category, cause.ranks) == ("program", (1,))
