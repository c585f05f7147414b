"""The winner, its margin, its kind and what `--why` shows."""

import re
from pathlib import Path

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, caught, paddle_terminated, steps, traceback, verdict, watchdog
from weighing import (
    DISK_FULL,
    GPU_LOST,
    RELAYED,
    SEGFAULT,
    TIME_LIMIT,
    UNKNOWN,
    WRAPPER,
    candidate,
    chatter,
    features,
    logged,
)

from firstfault.advise.why import FEATURES
from firstfault.knowledge.weights import WEIGHTS

DIED = traceback(OUT_OF_MEMORY, 1)
NO_MODULE = "ModuleNotFoundError: No module named 'x'"
WORLD = "world size: 3\n"


def test_every_feature_is_weighed_worded_and_documented():
    page = (Path(__file__).parents[2] / "docs/reasoning.md").read_text(encoding="utf-8")
    documented = {name: float(weight) for name, weight in re.findall(r"^\| `(\w+)` \| ([+-][\d.]+) \|", page, re.M)}
    assert FEATURES.keys() == WEIGHTS.keys()
    assert documented == WEIGHTS


def test_why_lists_the_winner_the_other_roots_and_then_the_consequences(diagnosed):
    log = DIED + traceback(UNKNOWN, 2) + traceback(PEER_LOST, 0)
    winner, runner_up, calm, lost = diagnosed(log, why=True).candidates
    assert [found.ranks for found in (winner, runner_up, calm, lost)] == [(1,), (2,), (), (0,)]
    assert [found.consequence for found in (winner, runner_up, calm, lost)] == [False, False, False, True]
    assert winner.score == sum(feature.weight for feature in winner.features) > runner_up.score > calm.score
    assert [(edge.to, [line.line for line in edge.evidence]) for edge in winner.edges] == [(3, [6, 18])]
    assert diagnosed(log).candidates is None


def test_why_leads_with_no_failure_where_that_wins(diagnosed):
    calm, error = diagnosed(logged() + steps(5), why=True).candidates
    assert (calm.title.zh, error.features[1].title) == ("作业没有失败", "the job went on afterwards")


@pytest.mark.parametrize(
    ("logs", "confidence"),
    [
        pytest.param(DIED, "high", id="known, fatal and first"),
        pytest.param(DIED + traceback("RuntimeError: CUDA error: out of memory", 2), "high", id="a rival that agrees"),
        pytest.param(DIED + traceback(DISK_FULL, 2), "medium", id="a rival of another kind"),
        pytest.param(traceback(UNKNOWN), "medium", id="not known"),
        pytest.param(logged(), "medium", id="nothing is seen to go down"),
        pytest.param(logged(level="WARNING"), "medium", id="only a warning"),
        pytest.param(logged("the recipe is odd"), "low", id="only an error line"),
        pytest.param(traceback(PEER_LOST), "low", id="only effects"),
    ],
)
def test_confidence_follows_the_margin(diagnosed, logs, confidence):
    assert diagnosed(logs).cause.confidence == confidence


def test_a_timeout_gains_by_what_is_known_of_the_absent_rank(diagnosed):
    waits = WORLD + watchdog(0) + watchdog(2)
    idle = (
        "[rank1]:[E301 08:10:01.000000000 ProcessGroupNCCL.cpp:1] [PG ID 0 PG GUID 0 Rank 1] Received a dump signal due"
        " to a collective timeout from rank 0 and we will try our best to dump the debug info. Last enqueued NCCL work:"
        " 8, last completed NCCL work: 8.\n"
    )
    assert features(diagnosed(waits + idle, why=True), "Watchdog") == "timeout rank_proven_absent"
    assert features(diagnosed(waits, why=True), "Watchdog") == "timeout rank_likely_absent"
    assert features(diagnosed(waits + watchdog(1), why=True), "Watchdog") == "timeout"
    assert [diagnosed(log).cause.confidence for log in (waits + idle, waits)] == ["high", "medium"]


def test_the_first_serious_error_wins_over_a_better_known_one(diagnosed):
    assert diagnosed(traceback(UNKNOWN, 0) + DIED).cause.ranks == (0,)


def test_across_logs_the_clock_says_which_was_first(diagnosed):
    logs = {"a.log": logged(DISK_FULL, 0, clock="08:01:09"), "b.log": logged(rank=1, clock="08:01:02")}
    assert diagnosed(logs).cause.ranks == (1,)


def test_with_no_clock_an_error_that_names_its_process_goes_first(diagnosed):
    assert diagnosed({"a.log": traceback(DISK_FULL), "b.log": DIED}).cause.category == "device-memory"


def test_a_process_s_own_word_goes_before_a_report(diagnosed):
    assert diagnosed(verdict(0, -9).partition("\n")[0] + "\n" + caught(UNKNOWN, 1)).cause.category == "program"


def test_of_equal_effects_the_earliest_is_shown(diagnosed):
    logs = {"a.log": logged(PEER_LOST, clock="08:01:09"), "b.log": logged("BrokenPipeError: [Errno 32] Broken pipe")}
    assert "Broken pipe" in diagnosed(logs).cause.evidence[0].text


def test_only_ranks_that_died_of_it_share_a_cause(diagnosed):
    survived, victim = logged(rank=0) + steps(5), traceback(PEER_LOST, 3) + chatter(1, 3) + logged(rank=3)
    assert diagnosed(survived + DIED).cause.ranks == (1,)
    assert diagnosed(victim + DIED + logged(rank=2)).cause.ranks == (1, 2)


def test_a_rank_that_died_of_it_as_the_launcher_signalled_shares_the_cause(diagnosed):
    stopping, _, rest = verdict(1, stopped=[0]).partition("\n")
    names = "  host      : gpu-1\n  rank      : 0 (local_rank: 0)\n  exitcode  : 1 (pid: 100)\n"
    first = traceback(UNKNOWN, 1) + stopping + "\n"
    assert diagnosed(first + traceback(UNKNOWN, 0) + rest + names).cause.ranks == (0, 1)
    assert diagnosed(traceback(UNKNOWN, 2) + chatter(1) + steps(70) + traceback(UNKNOWN, 1)).cause.ranks == (1, 2)


def test_a_server_s_error_before_its_shutdown_is_told_from_the_same_one_after(diagnosed):
    log = "Application startup complete.\n" + logged(rank=1) + "Shutting down\n" + logged(rank=2)
    assert diagnosed(log).cause.ranks == (1,)


@pytest.mark.parametrize(
    ("logs", "others"),
    [
        pytest.param(DIED + logged(DISK_FULL[9:], 0), ["storage"], id="known, though only logged"),
        pytest.param(DIED + traceback(UNKNOWN, 0), ["program"], id="raised, though not known"),
        pytest.param({"a.log": traceback(OUT_OF_MEMORY), "b.log": traceback(DISK_FULL)}, ["storage"], id="two nodes"),
        pytest.param(
            {"a.log": traceback(OUT_OF_MEMORY), "b.log": traceback(DISK_FULL, 1)}, ["device-memory"], id="one named"
        ),
        pytest.param(DIED + caught(UNKNOWN, 0) + verdict(1), [], id="caught"),
        pytest.param(DIED + "[rank0]: " + SEGFAULT, [], id="a bare crash"),
        pytest.param(DIED + logged(DISK_FULL, 0) + chatter(5), [], id="not the last word"),
        pytest.param(DIED + logged(DISK_FULL, 1), [], id="the same rank"),
        pytest.param(DIED + traceback("RuntimeError: CUDA error: out of memory", 2), [], id="the same kind"),
        pytest.param(DIED + traceback(DISK_FULL), [], id="perhaps the same process"),
        pytest.param(traceback(OUT_OF_MEMORY) + traceback(DISK_FULL, 1), [], id="perhaps the same process, first"),
        pytest.param({"rank1.log": DIED, "all.log": traceback(DISK_FULL)}, [], id="perhaps its console"),
        pytest.param(DIED + "There are not enough slots available in the system\n", [], id="a launcher's word"),
    ],
)
def test_other_causes_are_serious_and_independent(diagnosed, logs, others):
    assert [other.category for other in diagnosed(logs).other_causes] == others


def test_no_more_than_three_other_causes_are_listed(diagnosed):
    errors = [GPU_LOST, DISK_FULL, NO_MODULE, "KeyError: 1", OUT_OF_MEMORY]
    assert len(diagnosed("".join(traceback(error, rank) for rank, error in enumerate(errors))).other_causes) == 3


@pytest.mark.parametrize(
    ("logs", "category", "action"),
    [
        pytest.param(traceback(UNKNOWN), "program", "fix", id="an exception"),
        pytest.param(traceback(GPU_LOST), "hardware", "replace-node", id="a rule's action"),
        pytest.param(traceback(RELAYED, 1), "kernel-fault", "investigate", id="a relayed fault"),
        pytest.param(steps(3) + paddle_terminated(41), "stopped", "investigate", id="SIGTERM at work"),
        pytest.param(paddle_terminated(41), "unknown", "investigate", id="SIGTERM before any work"),
        pytest.param(verdict(1, -15), "stopped", "investigate", id="SIGTERM for one worker"),
        pytest.param(
            steps(3) + paddle_terminated(41) + "Pod failed\n", "unknown", "investigate", id="SIGTERM in a failure"
        ),
        pytest.param(
            {"workerlog.0": steps(3) + paddle_terminated(41), "workerlog.1": steps(3)},
            "unknown",
            "investigate",
            id="SIGTERM for all but one",
        ),
        pytest.param(logged("the recipe is odd") + verdict(1), "program", "fix", id="a complaint, then an exit"),
        pytest.param(logged("the recipe is odd") + verdict(1, 134), "unknown", "investigate", id="then a signal"),
        pytest.param(logged("the recipe is odd") + verdict(1, -6), "unknown", "investigate", id="then an abort"),
        pytest.param(
            logged("the recipe is odd") + traceback(WRAPPER) + verdict(1), "unknown", "investigate", id="then a wrapper"
        ),
        pytest.param(logged("the recipe is odd"), "unknown", "investigate", id="then nothing"),
    ],
)
def test_the_kind_of_fault_and_what_to_do(diagnosed, logs, category, action):
    cause = diagnosed(logs).cause
    assert (cause.category, cause.action) == (category, action)


def test_a_copy_in_a_worker_s_own_file_is_cited_before_the_console_s(diagnosed):
    logs = {"all.log": logged(), "workerlog.1": logged(clock="08:01:01")}
    assert diagnosed(logs).cause.evidence[0].file.endswith("workerlog.1")


def test_what_came_before_a_stop_is_not_its_consequence(diagnosed):
    report = diagnosed(logged(PEER_LOST, 0) + TIME_LIMIT + traceback(UNKNOWN, 1))
    assert [effect.evidence.text for effect in report.consequences] == [f"[rank1]: {UNKNOWN}"]


def test_the_cause_is_not_among_its_own_consequences(diagnosed):
    report = diagnosed(traceback(RELAYED, 1) + traceback(PEER_LOST, 0))
    assert [effect.rule for effect in report.consequences] == ["peer-lost"]


def test_many_ranks_with_one_error_are_one_candidate(diagnosed):
    report = diagnosed({f"rank{rank}.log": traceback(OUT_OF_MEMORY) for rank in range(50)}, why=True)
    assert (len(report.candidates), candidate(report, "memory").ranks) == (2, tuple(range(50)))


RUINED = steps(9) + "".join(f"2026-03-01 08:00:{n},000 INFO step {n} loss nan\n" for n in range(10, 20)) + WORLD


@pytest.mark.parametrize(
    ("ending", "others"),
    [
        pytest.param("", [], id="it goes on"),
        pytest.param("training finished\n", [], id="it finishes"),
        pytest.param(TIME_LIMIT, [], id="it is stopped"),
        pytest.param(
            traceback("RuntimeError: CUDA error: device-side assert triggered") + verdict(1), [], id="it crashes"
        ),
        pytest.param(traceback(DISK_FULL), ["storage"], id="something else ends it"),
    ],
)
def test_a_loss_that_stays_nan_is_the_cause_however_the_job_ends(diagnosed, ending, others):
    report = diagnosed(RUINED + ending)
    assert (report.cause.category, report.cause.evidence[0].line, report.cause.ranks) == ("numeric", 10, ())
    assert [other.category for other in report.other_causes] == others


def test_a_nan_loss_precedes_a_death_in_another_log(diagnosed):
    assert diagnosed({"a.err": DIED, "a.out": RUINED}).cause.category == "numeric"


def test_a_job_that_dies_of_its_nan_speaks_for_itself(diagnosed):
    assert diagnosed(RUINED + traceback("FloatingPointError: Minimum loss scale reached (0.0001).")).cause.frame


def test_a_nan_loss_blames_nobody_whom_the_launcher_names(diagnosed):
    report = diagnosed(RUINED + verdict(1), why=True)
    assert (report.cause.category, report.candidates[0].ranks) == ("numeric", ())


def test_a_numeric_warning_that_was_outlived_does_not_hide_the_nan(diagnosed):
    assert (
        diagnosed(logged("FloatingPointError: Minimum loss scale reached (0.0001).") + RUINED).cause.category
        == "numeric"
    )


def test_a_stop_after_a_long_silence_is_a_hang(diagnosed):
    report = diagnosed(steps(9) + TIME_LIMIT.replace("08:00:30", "08:40:00"), why=True)
    assert "long_silence" in features(report, "LIMIT")
    assert report.candidates[0].title == report.summary
    assert (report.cause.category, report.cause.confidence, report.cause.evidence[0].line) == ("hang", "medium", 10)


def test_a_silence_is_no_hang_where_it_is_short_or_an_error_explains_it(diagnosed):
    late = TIME_LIMIT.replace("08:00:30", "08:40:00")
    assert diagnosed(steps(9) + TIME_LIMIT).cause.category == "stopped"
    assert diagnosed({"a.log": steps(9) + late, "b.log": DIED}).cause.category == "device-memory"


@pytest.mark.parametrize(("ending", "confidence"), [("", "high"), (TIME_LIMIT, "high"), (verdict(1, -6), "medium")])
def test_a_nan_loss_is_in_doubt_beside_a_crash(diagnosed, ending, confidence):
    assert diagnosed(RUINED + ending).cause.confidence == confidence


def test_an_error_that_was_outlived_is_no_consequence(diagnosed):
    assert not diagnosed(logged(PEER_LOST, 0) + steps(5) + DIED).consequences


def test_a_relayed_fault_is_the_fault_of_the_ranks_that_raised_it(diagnosed):
    assert diagnosed(traceback(RELAYED, 0) + traceback(RELAYED, 1) + verdict(1)).cause.ranks == (0, 1)


def test_the_launcher_s_line_is_cited_only_where_the_effect_does_not_name_the_suspect(diagnosed):
    assert [line.line for line in diagnosed(traceback(WRAPPER, 1) + verdict(1)).cause.evidence] == [6]
    assert [line.line for line in diagnosed(verdict(1)).cause.evidence] == [1]


def test_a_lost_peer_is_no_hang_though_one_rank_is_silent(diagnosed):
    cause = diagnosed(WORLD + traceback(PEER_LOST, 0) + traceback(PEER_LOST, 2) + verdict(0)).cause
    assert cause.category == "unknown"
    assert "hung" not in cause.title


LINK = "RuntimeError: [/gloo/transport/tcp/pair.cc:584] TIMEOUT self_rank = 0 pair_rank = 1 peer_str = x"


@pytest.mark.parametrize(
    ("peer", "bystander"),
    [(logged("Killing subprocess 7"), ""), ("", paddle_terminated(43))],
    ids=["it only printed", "another was stopped"],
)
def test_a_lost_peer_that_was_not_itself_stopped_is_at_fault(diagnosed, peer, bystander):
    logs = {"workerlog.0": traceback(LINK), "workerlog.1": steps(4) + peer, "workerlog.2": steps(4) + bystander}
    assert diagnosed(logs).cause.ranks == (1,)


def test_a_retry_is_not_advised_for_a_sigterm_of_unknown_origin(diagnosed):
    error = traceback("RuntimeError: DataLoader worker (pid 412) is killed by signal: Terminated.")
    assert diagnosed({"a.log": error, "b.log": steps(3)}).cause.action == "retry"
    assert diagnosed(error).cause.action == "investigate"


def test_a_complaint_is_not_taken_for_the_effect_that_it_resembles(diagnosed):
    assert diagnosed(logged("Run task error!") + verdict(1)).cause.rule != "mindspore-backend-failed"


def test_a_logged_wrapper_does_not_make_an_exit_an_accident(diagnosed):
    log = logged("the recipe is odd") + chatter(1) + logged("main: exiting due to an error") + verdict(1)
    assert diagnosed(log).cause.category == "program"


def test_another_cause_must_be_apart_from_every_report_of_the_first(diagnosed):
    assert not diagnosed(DIED + traceback(OUT_OF_MEMORY, 2) + chatter(1, 2) + logged(DISK_FULL, 2)).other_causes
    both = {"a.log": logged(clock="08:00:50"), "b.log": logged(DISK_FULL, 1)}
    assert [other.ranks for other in diagnosed(both).other_causes] == [(1,)]
