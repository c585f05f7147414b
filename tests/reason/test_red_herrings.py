"""Lines that look like the cause, and stand before or around it."""

import pytest
from logs import OUT_OF_MEMORY, caught, steps, traceback, verdict
from weighing import FINISHED, TIME_LIMIT, UNKNOWN, chatter, prints

HANDLING = "\nDuring handling of the above exception, another exception occurred:\n\n"
LOGGING_ERROR = (
    "--- Logging error ---\n"
    + caught("TypeError: not all arguments converted during string formatting")
    + 'Call stack:\n  File "/job/train.py", line 40, in <module>\n    main()\n'
    + "Message: 'the cache is off'\nArguments: (1,)\n"
)
LSF = "Sender: LSF System <lsfadmin@batch1>\nSubject: Job 41: <train> in cluster <alpha> {}\n\n"


def shown(report):
    return report.cause.evidence[0].text


def test_one_error_of_the_logging_module_after_another_is_no_failure(diagnosed):
    assert diagnosed(LOGGING_ERROR * 3 + prints(5) + FINISHED).cause is None
    assert shown(diagnosed(LOGGING_ERROR + traceback("KeyError: 'x'"))) == "KeyError: 'x'"


def test_a_vague_complaint_yields_to_the_exception_below_it(diagnosed):
    complaint = "Error: No such file or directory\n"
    assert shown(diagnosed(complaint + traceback(UNKNOWN))) == UNKNOWN
    assert shown(diagnosed(complaint + verdict(1))) == complaint.strip()


def test_a_refused_step_does_not_swallow_the_next_program_s_error(diagnosed):
    refusal = "srun: error: Unable to create step for job 41: More processors requested than permitted\n"
    error = "At least one pair of MPI processes are unable to reach each other for\n"
    assert diagnosed(refusal + error + "*** An error occurred in MPI_Bcast\n").cause.category == "network"


@pytest.mark.parametrize(
    ("handled", "category"),
    [("ConnectionRefusedError: [Errno 111] Connection refused", "stopped"), (OUT_OF_MEMORY, "device-memory")],
)
def test_an_interrupt_is_the_cause_where_it_only_ended_some_polling(diagnosed, handled, category):
    assert diagnosed(caught(handled) + HANDLING + traceback("KeyboardInterrupt")).cause.category == category


@pytest.mark.parametrize(
    "envelope",
    [
        "RuntimeError: The following operation failed in the TorchScript interpreter.",
        "tensorflow.python.framework.errors_impl.UnknownError: Graph execution error:",
    ],
)
def test_an_envelope_yields_to_the_error_far_inside_it(diagnosed, envelope):
    stack = '  File "/job/model.py", line 5, in forward\n    return b * a\n' * 20
    assert diagnosed(traceback(envelope) + stack + OUT_OF_MEMORY + "\n").cause.category == "device-memory"


@pytest.mark.parametrize(
    "piece",
    [
        "from kite import SailModuleNotFoundError",
        "ModuleNotFoundError: loss = step(batch)",
        "x = f()ModuleNotFoundError: No module named 'kite'",
        "ModuleNotFoundErrorModuleNotFoundError: No",
    ],
)
def test_a_type_glued_to_another_rank_s_source_is_a_torn_copy(diagnosed, piece):
    whole = "ModuleNotFoundError: No module named 'kite'"
    assert shown(diagnosed(traceback(piece) + traceback(whole))) == whole


def test_a_request_that_was_cancelled_in_the_queue_was_not_refused(diagnosed):
    log = "srun: Job has been cancelled\nsrun: error: Unable to allocate resources: Job/step already completing\n"
    assert diagnosed(log).cause.category == "stopped"


def test_a_server_whose_scheduler_died_has_failed_however_long_it_answers(diagnosed):
    death = "[2026-03-01 08:00:30 TP1] Scheduler hit an exception: " + caught(UNKNOWN)
    assert shown(diagnosed(steps(3) + death + chatter(300))) == UNKNOWN


def test_a_network_card_s_errno_is_no_full_disk(diagnosed):
    probe = "UCX  ERROR ibv_exp_query_device(mlx5_0) returned 38: No space left on device\n"
    assert diagnosed({"a.out": probe, "a.err": TIME_LIMIT}).cause.category == "stopped"


def test_a_hint_in_a_block_of_shell_errors_does_not_hide_the_one_that_counts(diagnosed):
    log = (
        "ERROR: Could not open requirements file: [Errno 2] No such file or directory: 'r.txt'\n"
        "/job/run.sh: line 2: cd: tools: No such file or directory\n"
        "python3: can't open file 'pack.py': [Errno 2] No such file or directory\n"
    )
    assert diagnosed(log).cause.rule == "script-not-found"


def test_lsf_s_report_proves_a_failure_and_yields_to_its_reason(diagnosed):
    assert diagnosed(steps(3) + LSF.format("Done")).cause is None
    assert diagnosed(steps(3) + LSF.format("Exited")).cause.category == "unknown"
    limit = "TERM_RUNLIMIT: job killed after reaching LSF run time limit.\n"
    assert diagnosed(steps(3) + LSF.format("Exited") + limit).cause.category == "stopped"


@pytest.mark.parametrize(
    ("ending", "task", "ranks"), [("", 0, (0, 1)), ("", 1, (1,)), ("srun: Terminating StepId=41.0\n", 0, (0,))]
)
def test_tasks_that_fail_one_after_another_are_one_launch(diagnosed, ending, task, ranks):
    def fails(task):
        return prints(5) + traceback(UNKNOWN) + f"srun: error: gpu-{task}: task {task}: Exited with exit code 1\n"

    assert diagnosed(fails(1) + ending + fails(task)).cause.ranks == ranks


def test_the_start_of_a_later_stage_s_chain_is_not_this_stage_s_aftermath(diagnosed):
    chain = caught(UNKNOWN) + HANDLING + traceback("KeyError: 'x'", script="/job/score.py")
    report = diagnosed(traceback(OUT_OF_MEMORY) + verdict(0) + prints(5) + chain + verdict(1), launch=1)
    assert not [effect for effect in report.consequences if UNKNOWN in effect.evidence.text]


def test_the_libraries_that_open_mpi_tried_are_no_failure(diagnosed):
    log = (
        "but each of them failed.  CUDA-aware support is disabled.\n"
        "libcuda.so.1: cannot open shared object file: No such file or directory\n"
    )
    assert diagnosed(log + prints(5)).cause is None
