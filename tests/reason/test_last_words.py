"""Jobs that end without a traceback that tells why."""

import pytest
from logs import BANNER, OUT_OF_MEMORY, prefixed, steps, traceback, verdict
from weighing import chatter, logged, prints

ON_NONE = "AttributeError: 'NoneType' object has no attribute 'shape'"
MPIRUN = (
    "-" * 74 + "\nmpirun detected that one or more processes exited with non-zero status, thus causing\n"
    "the job to be terminated. The first process to do so was:\n\n  Process name: [[4,1],1]\n  Exit code:    1\n"
)


def bar(first, last):
    return "".join(f"Epoch 2:  10%|#   | {n}/900 [01:{n:02}<10:00,  1.00it/s]\n" for n in range(first, last + 1))


@pytest.mark.parametrize(
    "ending",
    [
        "[rank: 0] Received SIGTERM: 15\n[rank: 1] Received SIGTERM: 15\n" + bar(21, 21) * 3,
        "pdsh@gpu-1: interrupt, aborting.\n",
        "srun: sending Ctrl-C to job\n",
    ],
)
def test_a_stop_is_a_failure_even_if_the_step_is_still_finished(diagnosed, ending):
    assert diagnosed(prints(20) + bar(1, 20) + ending).cause.category == "stopped"


def test_a_survivor_s_sigterm_does_not_hide_the_worker_that_was_killed(diagnosed):
    cause = diagnosed(prints(20) + bar(1, 20) + "[rank: 0] Received SIGTERM: 15\n" + verdict(1, code=-9)).cause
    assert (cause.ranks, cause.category == "stopped") == ((1,), False)


def test_a_missing_dataset_goes_before_the_none_that_it_leaves(diagnosed):
    cause = diagnosed("Dataset does not exist: /data/books\n" + traceback(ON_NONE)).cause
    assert cause.rule == "megatron-dataset-files-missing"


@pytest.mark.parametrize(("error", "confidence"), [(ON_NONE, "medium"), ("KeyError: 'mask'", "high")])
def test_an_error_on_a_none_may_be_no_bug(diagnosed, error, confidence):
    assert diagnosed(traceback(error)).cause.confidence == confidence


@pytest.mark.parametrize(("per_node", "ranks"), [(1, (2,)), (4, ())])
def test_a_host_with_one_worker_tells_the_rank(diagnosed, per_node, ranks):
    start = (
        "gpu-{0}: [2026-03-01 08:00:00,000] [INFO] [launch.py:148:main] nnodes=3, num_local_procs={1}, node_rank={0}\n"
    )
    log = "".join(start.format(node, per_node) for node in range(3)) + prefixed("gpu-2: ", traceback(OUT_OF_MEMORY))
    assert diagnosed(log).cause.ranks == ranks


@pytest.mark.parametrize(
    "words",
    ["[pool] cudaMalloc(&p, 64) failed: out of memory", "[MESH] FATAL: odd cell", "[READER] open failed: bad magic"],
)
def test_a_native_program_s_last_words_beat_the_launcher_s_verdict(diagnosed, words):
    assert diagnosed(f"{steps(4)}{words}\n{MPIRUN}").cause.evidence[0].text == words


@pytest.mark.parametrize(
    ("script", "launch", "confidence"), [("/job/tune.py", 1, "high"), ("/job/train.py", 2, "medium")]
)
def test_a_missing_input_is_in_doubt_after_a_failed_launch(diagnosed, script, launch, confidence):
    missing = "datasets.exceptions.DatasetNotFoundError: Dataset 'a/b' doesn't exist on the Hub or cannot be accessed."
    first = BANNER + traceback(OUT_OF_MEMORY, 0) + verdict(0)
    report = diagnosed(first + BANNER + traceback(missing, 0, script=script) + verdict(0))
    assert [each.number for each in report.launches if each.diagnosed] == [launch]
    assert report.cause.confidence == confidence
    assert any("--launch 1" in note for note in report.cause.notes) == (launch == 2)


@pytest.mark.parametrize(
    ("level", "lines", "confidence"),
    [("CRITICAL", 8, "low"), ("CRITICAL", 400, "low"), ("FATAL", 8, "medium"), ("FATAL", 400, "low")],
)
def test_a_grave_line_stands_however_long_the_teardown(diagnosed, level, lines, confidence):
    cause = diagnosed(steps(9) + logged("the ledger is odd", level=level) + chatter(lines, clock="08:01:05")).cause
    assert "the ledger is odd" in cause.evidence[0].text
    assert cause.confidence == confidence


@pytest.mark.parametrize(
    ("level", "after"),
    [
        ("ERROR", chatter(400, clock="08:01:05")),
        ("CRITICAL", steps(9, 10, "2026-03-01 08:01")),
        ("CRITICAL", chatter(400)),
    ],
)
def test_a_plain_error_or_one_that_the_job_outlived_is_no_failure(diagnosed, level, after):
    assert diagnosed(steps(9) + logged("the ledger is odd", level=level) + after).cause is None


@pytest.mark.parametrize(("total", "finished"), [(20, True), (30, False)])
def test_a_job_at_its_last_step_is_not_taken_for_dead(diagnosed, total, finished):
    report = diagnosed("".join(f" iteration {n}/ {total} | lm loss: 2.5 |\n" for n in range(1, 21)))
    assert ("reached its last step" in report.summary, not report.next_steps) == (finished, finished)
