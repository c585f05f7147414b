"""No step asks for what the input holds, and a message's own words reach the first steps."""

from pathlib import Path

import pytest
from logs import steps, traceback
from msgspec.structs import replace

from firstfault.model.report import ABRIDGED
from firstfault.render.text import render_text


@pytest.fixture
def advised(diagnosed):
    return lambda logs: diagnosed(logs).cause.next_steps


def test_a_variable_that_is_already_set_is_not_asked_for(advised):
    mismatch = traceback("RuntimeError: [enforce fail at pair.cc:456] op.preamble.length <= op.nbytes. 64 vs 44.")
    for value, asked in (("INFO", True), ("DETAIL", False)):
        said = advised(f"+ export TORCH_DISTRIBUTED_DEBUG={value}\n{mismatch}")
        assert ("TORCH_DISTRIBUTED_DEBUG" in " ".join(said)) == asked


def test_only_the_sentence_that_asks_for_what_is_there_goes(advised):
    remote = traceback("ncclRemoteError: A call failed possibly due to a network error or a remote process exiting")
    assert "NCCL_DEBUG" in advised(remote)[0]
    step = advised("+ export NCCL_DEBUG=INFO\n" + remote)[0]
    assert step == "Read the other nodes' logs for the first error."
    assert step.zh.endswith("。") and "NCCL_DEBUG" not in step.zh


def test_a_supervised_job_is_not_told_to_launch_under_run(advised):
    exited = "E0301 08:01:00.000 7 api.py:9] failed (exitcode: 1) local_rank: 0 (pid: 812) of binary: python\n"
    assert "firstfault run" in " ".join(advised(exited))
    assert "firstfault run" not in " ".join(advised("firstfault-run: command: python train.py\n" + exited))


@pytest.mark.parametrize(
    ("message", "hint"),
    [
        ("No tiles. Please set `grid.tiles` to 1.5 or more. Thanks.", "Please set grid.tiles to 1.5 or more"),
        ("No tiles, please pass --tiles to the solver", "please pass --tiles to the solver"),
        ("没有分块，请设置 tiles 参数。", "请设置 tiles 参数"),
    ],
)
def test_the_advice_in_an_unknown_message_comes_first(advised, message, hint):
    assert advised(traceback(f"WeirdError: {message}"))[0] == f'The message itself advises: "{hint}".'


def test_a_request_for_a_bug_report_is_no_advice(advised):
    assert "advises" not in advised(traceback("WeirdError: No tiles. Please report this to the authors."))[0]


def test_the_settings_that_a_failed_check_tests_are_given_with_their_values(diagnosed):
    command = "+ python train.py --tile_rows 48 --tile_cols 32 --tile_depth 7\n"
    failed = traceback("WeirdError: tile_depth of 7 is odd", code="assert args.tile_rows <= args.tile_cols")
    assert diagnosed(command + failed).cause.notes == ("In this job, tile_rows is 48, tile_cols is 32.",)


def test_a_warning_from_start_up_explains_a_later_death(diagnosed):
    warning = "a.py:9: UserWarning: CUDA initialization: Error 34: CUDA driver is a stub library\n"
    killed = "slurmstepd: error: Detected 1 oom_kill event in StepId=41.0.\n"
    cause = diagnosed(warning + steps(3) + killed).cause
    assert "ran on the CPU" in cause.notes[0]
    assert "`stubs`" in " ".join(cause.next_steps[:3])


def test_each_scheduler_is_asked_for_time_in_its_own_words(advised):
    step = advised(steps(3) + "=>> PBS: job killed: walltime 3631 exceeded limit 3600\n")[0]
    assert "`-l walltime`" in step and "Slurm" not in step


def test_a_model_that_no_batch_fits_is_told_so(advised):
    full = traceback(
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.00 GiB (GPU 0; 40.00 GiB total capacity;"
        " 38.50 GiB already allocated; 0.50 GiB free; 39.00 GiB reserved in total by PyTorch)"
    )
    assert "about 104 GiB" in advised("Number of trainable parameters = 7,000,000,000\n" + full)[0]
    assert "Adam" not in advised("Number of trainable parameters = 7,000,000\n" + full)[0]


def test_the_peer_that_was_lost_is_named(advised):
    lost = "RuntimeError: [pair.cc:553] Connection closed by peer [{}]:4000"
    assert "10.0.0.2" in advised(traceback(lost.format("10.0.0.2")))[0]
    assert "127.0.0.1" not in advised(traceback(lost.format("127.0.0.1")))[0]


def test_a_checkpoint_that_was_being_written_is_named(diagnosed):
    saving = "saving checkpoint at iteration      60 to /out/ckpt in torch format\n"
    said = diagnosed(saving + traceback("OSError: [Errno 28] No space left on device")).cause.next_steps
    assert "at step 60 (/out/ckpt), which is not whole" in " ".join(said)


def test_an_error_inside_a_library_is_placed_there_with_its_release(advised):
    frames = '  File "/job/a.py", line 9, in <module>\n    go()\n'
    frames += '  File "/e/site-packages/peft/b.py", line 3, in f\n    x[k]\n'
    first, second, *_ = advised(f"peft==0.9.0\nTraceback (most recent call last):\n{frames}KeyError: 'kind'\n")
    assert "mapping at b.py:3" in first
    assert "inside peft 0.9.0" in second


def test_the_example_gets_its_own_setting_and_nothing_that_it_has_on(diagnosed):
    said = diagnosed((Path(__file__).parents[2] / "examples/out-of-memory/job.log").read_text()).cause.next_steps
    assert "from 8 to 4" in said[0] and "logits" in said[1]
    assert not any("expandable" in step or "checkpointing" in step for step in said)


def test_the_short_report_leaves_out_a_warning_about_counts_that_it_does_not_show(diagnosed):
    report = replace(diagnosed(traceback("WeirdError: no tiles")), warnings=(ABRIDGED,))
    assert "lower bounds" not in render_text(report, "en", colour=False)
    assert "lower bounds" in " ".join(render_text(report, "en", colour=False, verbose=True).split())


def test_what_to_try_after_a_known_issues_fix_needs_v(diagnosed):
    report = diagnosed("GPU 0: Tesla T4\n" + traceback("RuntimeError: cutlassF: no kernel found to launch!"))
    fix, fallback = report.cause.next_steps
    assert fix.startswith("Load the model in float16.") and fallback.startswith("If that does not help")
    short, whole = (render_text(report, "en", colour=False, verbose=verbose) for verbose in (False, True))
    assert "What to do (1 of 2)" in short and "does not help" not in short and "does not help" in whole


def test_a_rule_may_mark_a_step_or_a_note_as_secondary(diagnosed):
    limit = diagnosed("slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-01T09:00:00 DUE TO TIME LIMIT ***\n")
    cache = diagnosed(
        traceback(
            "ValueError: To serve at least one request with the model's max seq len (4096), (8.00 GiB KV cache is"
            " needed, which is larger than the available KV cache memory (2.00 GiB)."
        )
    )
    for report, words in (limit, "--signal=USR1"), (cache, "One such request"):
        assert words in render_text(report, "en", colour=False, verbose=True)
        assert words not in render_text(report, "en", colour=False)
