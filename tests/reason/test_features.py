"""What speaks for and against a candidate, and for and against "the job did not fail"."""

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, caught, steps, traceback, verdict, watchdog
from weighing import (
    ABORTED,
    ENGINE_DEAD,
    FINISHED,
    GPU_LOST,
    HARMLESS,
    KILLED,
    READY,
    RELAYED,
    SHUTDOWN,
    SIGTERM,
    TIME_LIMIT,
    UNKNOWN,
    VAGUE_DATA,
    WRAPPER,
    chatter,
    features,
    logged,
    prints,
)

WAITING = "No available shared memory broadcast block found in 60 seconds."
STORE_TIMEOUT = "wait timeout after 600000ms, keys: /default_pg/0"
AFTERMATH = logged("hcclComm is null, rank: 3")
LORA = "ValueError: LoRA rank 64 is greater than max_lora_rank 16."
XID = "NVRM: Xid (PCI:0000:41:00): 79, GPU has fallen off the bus.\n"
DATED = "[Sun Mar  1 08:00:58 2026] "
IGNORED = "Exception ignored in: <function close>\n"

# The logs, a piece of the candidate's line, and its features.
FEATURES = [
    (caught(ENGINE_DEAD), "EngineDead", "aftermath went_down"),
    (traceback(LORA), "LoRA", "known_cause ended_its_process first"),
    (READY + logged(WRAPPER[14:]) + steps(5) + caught(UNKNOWN), "recipe", "exception last_words failed_request"),
    (
        READY + SHUTDOWN + traceback(UNKNOWN) + "Waiting for application shutdown.\n",
        "recipe",
        "exception ended_its_process orderly_shutdown",
    ),
    (traceback(GPU_LOST), "GPU", "root_cause ended_its_process first"),
    (traceback(VAGUE_DATA), "empty", "known_cause ended_its_process first"),
    (caught(VAGUE_DATA), "empty", "vague_cause last_words first"),
    (traceback("KeyError: 'x'"), "KeyError", "plain_bug ended_its_process first"),
    (caught("KeyError: 'x'"), "KeyError", "exception last_words first"),
    (traceback(UNKNOWN), "recipe", "exception ended_its_process first"),
    (logged("the recipe is odd"), "recipe", "unknown_error last_words"),
    (logged(HARMLESS), "IBGDA", "often_harmless last_words"),
    (caught(LORA), "LoRA", "often_harmless last_words"),
    (caught(LORA) + verdict(1), "LoRA", "known_cause just_before_failure first"),
    (logged(HARMLESS) + verdict(1), "IBGDA", "often_harmless just_before_failure"),
    (logged(VAGUE_DATA, level="WARNING"), "empty", "often_harmless shortly_before_end"),
    (logged(level="WARNING"), "memory", "known_cause shortly_before_end"),
    (watchdog(0), "Watchdog", "timeout"),
    (traceback(f"DistStoreError: {STORE_TIMEOUT}"), "wait timeout", "timeout"),
    (logged(STORE_TIMEOUT, level="WARNING"), "wait timeout", "lost_peer"),
    (logged(WAITING), "broadcast", "aftermath"),
    (traceback(PEER_LOST), "peer", "lost_peer went_down"),
    (caught(PEER_LOST), "peer", "lost_peer went_down"),
    (verdict(1, -15), "exitcode: -15", "lost_peer went_down"),
    (traceback(RELAYED), "ACL", "relayed_fault went_down"),
    (logged(RELAYED[14:]), "ACL", "wrapper"),
    (traceback(WRAPPER), "task", "wrapper went_down"),
    (verdict(1), "exitcode: 1", "wrapper went_down"),
    (AFTERMATH, "hcclComm", "aftermath"),
    (TIME_LIMIT, "LIMIT", "known_cause ended_its_process secondhand first"),
    (TIME_LIMIT + prints(50), "LIMIT", "known_cause ended_its_process secondhand first"),
    (DATED + XID, "Xid", "root_cause host_log secondhand"),
    (IGNORED + caught(UNKNOWN), "recipe", "exception last_words ignored"),
    (caught(UNKNOWN) + steps(5) + caught(UNKNOWN), "recipe", "exception last_words routine"),
    (caught(UNKNOWN) + steps(5) + traceback(UNKNOWN), "recipe", "exception ended_its_process first"),
    (caught(UNKNOWN) + steps(5), "recipe", "exception work_went_on"),
    (logged(WRAPPER[14:]) + steps(5) + logged(WRAPPER[14:]), "task", "wrapper"),
    (READY + caught(UNKNOWN), "recipe", "exception last_words failed_request"),
    (READY + caught(UNKNOWN) + verdict(1), "recipe", "exception just_before_failure failed_request"),
    (
        READY + caught(UNKNOWN) + TIME_LIMIT + caught(ENGINE_DEAD),
        "recipe",
        "exception just_before_failure failed_request",
    ),
    (READY + caught(UNKNOWN) + caught(ENGINE_DEAD), "recipe", "exception just_before_failure first"),
    (READY + caught(OUT_OF_MEMORY), "memory", "known_cause last_words first"),
    (READY + SHUTDOWN + traceback(UNKNOWN), "recipe", "exception ended_its_process orderly_shutdown"),
    (READY + traceback(UNKNOWN) + SHUTDOWN, "recipe", "exception ended_its_process first"),
    (SHUTDOWN + traceback(UNKNOWN), "recipe", "exception ended_its_process first"),
    (READY + traceback(PEER_LOST) + SHUTDOWN, "peer", "lost_peer went_down orderly_shutdown"),
    (READY + watchdog(0) + SHUTDOWN, "Watchdog", "timeout"),
    (READY + TIME_LIMIT + SHUTDOWN, "LIMIT", "known_cause ended_its_process secondhand orderly_shutdown"),
    ({"a.log": READY + SHUTDOWN, "b.log": ABORTED}, "Abort", "wrapper went_down orderly_shutdown"),
    ({"a.log": READY + SHUTDOWN, "b.log": traceback(UNKNOWN)}, "recipe", "exception ended_its_process first"),
]

NO_FAILURE = [
    ({"a.log": steps(3), "b.log": AFTERMATH}, ""),
    ({"a.log": steps(3) + logged(HARMLESS), "b.log": prints(3), "dmesg.txt": DATED + XID}, "ends_in_errors"),
    ({"a.log": logged(HARMLESS), "dmesg.txt": XID}, ""),
    (steps(3), ""),
    (steps(3) + FINISHED, "completed"),
    (steps(3) + FINISHED + traceback(PEER_LOST), "completed"),
    (traceback(PEER_LOST), "died_or_ruined"),
    ({"a.log": steps(3) + FINISHED, "b.log": traceback(UNKNOWN)}, "completed died_or_ruined"),
    ({"a.log": steps(3) + FINISHED, "b.log": TIME_LIMIT}, "completed died_or_ruined"),
    (logged("the recipe is odd"), "ends_in_errors"),
    (logged("the recipe is odd") + chatter(12), "ends_in_errors"),
    (steps(3) + logged("the recipe is odd"), "ends_in_errors"),
    (steps(3) + logged("the recipe is odd") + chatter(3), "ends_in_errors"),
    (steps(3) + logged("the recipe is odd") + chatter(4), ""),
    (steps(3) + logged("the recipe is odd") + steps(1, 4), ""),
    (logged("the recipe is odd") + chatter(5, clock="08:30:00"), ""),
    (logged("the recipe is odd") + chatter(1, clock="08:30:00"), "ends_in_errors"),
    (logged(WRAPPER) + chatter(5, clock="08:30:00"), "ends_in_errors"),
    (chatter(1) + "Error: the recipe is odd\n" + chatter(5, clock="08:30:00"), "ends_in_errors"),
    (logged(WRAPPER) + chatter(13), ""),
    (logged(HARMLESS), ""),
    (AFTERMATH, "ends_in_errors"),
    (steps(3) + AFTERMATH, ""),
    (READY + AFTERMATH, ""),
    (logged("ncclInternalError: Internal check failed.", level="WARNING"), "ends_in_errors"),
    (logged(VAGUE_DATA, level="WARNING"), ""),
    (logged("NCCL WARN ncclRemoteError: remote process exited or there was a network error", level="WARNING"), ""),
    ("RopeOperation setup failed!\n", "ends_in_errors"),
    (steps(3) + "RopeOperation setup failed!\n" + chatter(1), ""),
    (steps(3) + logged("RopeOperation setup failed!") + chatter(1), "ends_in_errors"),
    (steps(3) + "main: exiting due to model loading error\n" + chatter(1), "ends_in_errors"),
    ({"rank1.log": steps(3) + "shard 7 has no samples\n"}, ""),
    (XID, "ends_in_errors"),
    ({"a.log": steps(3), "dmesg.txt": DATED + XID}, "ends_in_errors"),
    ({"a.log": steps(3), "dmesg.txt": XID}, ""),
    ({"a.log": prints(3), "dmesg.txt": DATED + XID}, ""),
    (DATED + "NVRM: Xid (PCI:0000:41:00): 45, pid=4120, name=python, Ch 00000010\n", ""),
]


@pytest.mark.parametrize(("logs", "line", "expected"), FEATURES, ids=[row[2] for row in FEATURES])
def test_the_features_of_a_candidate(diagnosed, logs, line, expected):
    assert features(diagnosed(logs, why=True), line) == expected


@pytest.mark.parametrize(("logs", "expected"), NO_FAILURE, ids=[row[1] or "none" for row in NO_FAILURE])
def test_the_features_of_no_failure(diagnosed, logs, expected):
    report = diagnosed(logs, why=True)
    assert features(report, "did not fail") == expected
    assert (report.outcome == "failed") == expected.startswith(("ends", "died", "completed died"))


@pytest.mark.parametrize("piece", ["ValueError", "ValueError: : odd", 'ValueError:   File "/job/a.py"'])
def test_a_torn_line_gives_way_to_a_whole_one(diagnosed, piece):
    assert (
        diagnosed(traceback(piece) + traceback("ValueError: the row is odd") + traceback(UNKNOWN))
        .cause.evidence[0]
        .line
        == 12
    )
    assert diagnosed(traceback(piece) + traceback(UNKNOWN)).cause.evidence[0].line == 6
    assert diagnosed(traceback(piece, 0) + traceback("ValueError: the row is odd", 1)).cause.ranks == (0, 1)


def test_an_error_that_the_good_run_printed_too_is_not_the_cause(diagnosed, tmp_path):
    (good := tmp_path / "good.log").write_text(caught(UNKNOWN) + steps(5) + logged(GPU_LOST) + steps(5))
    assert diagnosed(caught(UNKNOWN) + KILLED).cause.rule is None
    assert diagnosed(caught(UNKNOWN) + KILLED, good=good).cause.rule == "killed"
    assert diagnosed(logged(GPU_LOST) + KILLED, good=good).cause.rule == "killed"
    assert diagnosed(caught(UNKNOWN), good=good).outcome == "no-failure"
    assert diagnosed(traceback(UNKNOWN), good=good).outcome == "failed"  # this time it ended the process


@pytest.mark.parametrize(
    ("then", "outcome"),
    [(chatter(20), "no-failure"), (steps(5) + traceback("KeyError: 1"), "no-failure"), (verdict(1), "failed")],
)
def test_a_good_run_vouches_for_all_that_did_not_end_it(diagnosed, tmp_path, then, outcome):
    (good := tmp_path / "good.log").write_text(caught(UNKNOWN) + then)
    assert diagnosed(caught(UNKNOWN), good=good).outcome == outcome


def test_a_routine_error_is_known_whatever_id_it_holds(diagnosed):
    graded = "".join(caught(f"TimeoutError: sample {id_} took too long") + steps(2) for id_ in ("2265b1f5", "d8f16adf"))
    log = graded + caught("TimeoutError: sample cd613e30 took too long") + traceback("KeyError: 'x'")
    assert diagnosed(log).cause.evidence[0].text == "KeyError: 'x'"


STALL = "firstfault: no progress for 60 s; stopping the job\n"
QUOTED = "Evidence\n  runs/3/gpu-2_1/facts.log:6\n  | firstfault-run: {}: rank 1, local rank 0, pid 26074\n"


def test_our_own_verdict_in_a_job_s_output_outranks_the_signal_that_we_sent(diagnosed):
    assert diagnosed(steps(3) + STALL + SIGTERM).cause.category == "hang"
    cause = diagnosed(steps(3) + STALL + SIGTERM + QUOTED.format("not in a collective")).cause
    assert (cause.category, cause.ranks) == ("hang", (1,))


def test_what_run_recorded_goes_before_its_quotation(diagnosed):
    facts = (
        "firstfault-run: not in a collective: rank 1, local rank 0, pid 26074 (py) on gpu-2 is at /job/a.py:4 in f\n"
        "firstfault-run: the command returned 0, although one of its processes had died\n"
    )
    logs = {"a.out": QUOTED.format("not in a collective"), "runs/facts.log": facts}
    assert diagnosed(logs).cause.rule == "seen-node-outside-collective"


def test_a_warning_signal_that_nobody_handles_is_a_stop(diagnosed):
    assert diagnosed(steps(3) + "srun: error: gpu-1: task 0: User defined signal 1\n").cause.category == "stopped"
