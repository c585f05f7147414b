import json

import pytest
from course.trainers import bar, clock, loop, megatron, nan_from, transformers
from logs import prefixed, traceback

from firstfault.render.json import to_json

# A line for step {s}, then the total and the seconds a step that it tells.
FORMATS = {
    "home-made": ("step {s} | loss 3.{s}", None, None),
    "megatron": (" iteration {s}/ 90 | elapsed time per iteration (ms): 1500.0 | lm loss: 3.{s}E+00 |", 90, 1.5),
    "deepspeed": ("steps: {s} loss: 3.{s} iter time (s): 2.500 samples/sec: 0.7", None, 2.5),
    "torchtitan": ("[rank0]:\x1b[31mstep: {s}  \x1b[32mloss:  3.{s}  \x1b[33mmemory: 8.04GiB(9.4%)", None, None),
    "mmengine": ("Iter(train) [ {s}/90]  lr: 1.0e-04  time: 0.5000  data_time: 0.01  loss: 3.{s}", 90, 0.5),
    "mmengine-json": ('{{"lr": 0.01, "data_time": 0.01, "loss": 3.{s}, "time": 0.25, "step": {s}}}', None, 0.25),
    "fairseq": ("epoch 002:  1{s} / 487 loss=3.{s}, ppl=9.1, num_updates={s}, gnorm=0.8", None, None),
    "verl": ("(TaskRunner pid=7) step:{s} - actor/pg_loss:0.0{s} - timing_s/step:40.5", None, 40.5),
    "mindformers": ("{{ Epoch:[  1/  2], step:[ {s}/ 90], loss: 3.{s}, per_step_time: 1752ms, lr: 1e-05", None, 1.752),
    "paddle": ("epoch: [1/5], global_step: {s}, lr: 0.002, loss: 3.{s}, avg_batch_cost: 1.03 s", None, 1.03),
    "lightning": ("\rEpoch 0:  20%|##| {s}/90 [00:10<00:40,  2.00it/s, loss=3.{s}]", None, 0.5),
    "lightning-2": ("\rEpoch 0:  20%|##| {s}/90 [00:10<00:40,  2.00it/s, train_loss_step=3.{s}]", None, 0.5),
    "rounded-step": ("\rEpoch 0:  20%|##| {s}/90 [00:10<00:40,  2.00it/s, loss=3.{s}, global_step=1e+3]", None, 0.5),
    "fairseq-json": ('[train_inner] - {{"epoch": 2, "loss": "3.{s}", "num_updates": "{s}"}}', None, None),
    "verl-async": ("step:{s} - processing_time/avg:31.1 - actor/pg_loss:0.0{s}", None, None),
    "tagged-time": ("[rank0]:[titan] 2026-03-01 08:00:{s},338 - root - INFO - step: {s}  loss:  3.{s}", None, 1.0),
    "quoted-time": ("step: {s}  loss:  3.{s}  ends 2026-03-01 08:00:{s}", None, None),
    "bare-counter": ("  {s} | loss 3.{s} | lr 0.1", None, None),
    "minibatch": ("Minibatch {s} / 90, [Loss] 3.{s}", 90, None),
    "docker": ('{{"log":"step {s}/90 loss 3.{s}\\n","stream":"stdout","time":"2026-03-01T08:00:{s}.0Z"}}', 90, 1.0),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_trainers_lines_give_its_progress(diagnosed, name):
    line, total, pace = FORMATS[name]
    report = diagnosed("".join(line.format(s=step) + "\n" for step in range(11, 20)))
    progress = report.progress
    assert (progress.last_step, progress.total_steps, progress.seconds_per_step) == (19, total, pace)
    assert progress.series[-1].loss == (0.019 if name.startswith("verl") else 3.19)
    assert (report.outcome, report.concerns, report.last_phase) == ("no-failure", (), "training")


@pytest.mark.parametrize(
    "log",
    [
        "Step 1/3: install\nStep 2/3: build\nStep 3/3: copy\n",
        "save_steps: 500\nloss: 1.0\nTotal training steps: 900\n",
        "".join(bar(step, 9, label="Loading checkpoint shards: ") for step in range(1, 9)),
        "".join(bar(step, 9) for step in range(1, 9)),
        "".join(f"Test: [{step}/50] loss 0.{step}\n" for step in range(1, 9)),
    ],
)
def test_other_counters_are_no_training(diagnosed, log):
    assert diagnosed(log + "\n").progress is None


def test_an_epoch_in_brackets_is_no_step(diagnosed):
    progress = diagnosed("".join(f"Epoch [{epoch}/30], Loss: 0.{epoch}\n" for epoch in range(1, 9))).progress
    assert (progress.last_step, progress.summary) == (None, "Reached epoch 8")


def test_a_bar_that_was_over_before_the_first_step_does_not_count_the_steps(diagnosed):
    steps = "".join(f"step={step}, skipped=0, lr=[0.001]\n" for step in range(1, 9))
    assert diagnosed("***** Running training *****\n" + bar(2, 2) + "\n" + steps).progress.last_step == 8


def test_the_middle_of_a_torn_dump_is_no_step(diagnosed):
    dump = "".join(f"ase=None, fp16=True, iteration={n}, loss_scale=4, lr=0.1\n" for n in range(30))
    assert diagnosed(dump + loop(3)).progress.last_step == 3


def test_transformers_loss_takes_the_step_of_its_bar_and_not_of_evaluation(diagnosed):
    log = transformers(43, 100, lambda step: {"loss": 100 / step, "epoch": step / 100})
    progress = diagnosed(log + "\n" + "".join(bar(step, 7) for step in range(8)) + "\n").progress
    assert (progress.last_step, progress.total_steps) == (43, 100)
    assert [(point.step, point.loss) for point in progress.series[:2]] == [(10, 10.0), (20, 5.0)]


def test_a_fast_loops_loss_takes_the_step_of_the_bar_below_it(diagnosed):
    log = "".join(f"{bar(step - 2, 90, 1)}\r  \r{ {'loss': 1.5} }\n{bar(step, 90, 1)}" for step in (10, 20, 30))
    assert [point.step for point in diagnosed(log + "\n").progress.series] == [10, 20, 30]


def test_an_epochs_loss_does_not_take_the_step_of_the_bar_that_ended_it(diagnosed):
    log = "".join(f"{bar(1, 30)}{bar(30, 30)}\nEpoch {epoch} | loss 1.{epoch}\n" for epoch in range(1, 6))
    assert [(point.step, point.epoch) for point in diagnosed(log).progress.series][-2:] == [(None, 4), (None, 5)]


def test_the_bar_may_be_in_another_file_than_the_loss(diagnosed):
    out = "".join(f"{{'loss': 1.{n}, 'epoch': 0.{n}}}\n" for n in range(1, 5))
    progress = diagnosed({"job.out": out, "job.err": "".join(bar(step, 100) for step in range(44)) + "\n"}).progress
    assert (progress.last_step, progress.total_steps, progress.series[-1].loss) == (43, 100, 1.4)


def test_a_counter_that_restarts_each_epoch_is_not_the_global_step(diagnosed):
    log = "".join(f"Epoch [{e}][{s}/30] loss: 1.{s}\n" for e in (1, 2, 3) for s in (10, 20, 30) if (e, s) < (3, 30))
    progress = diagnosed(log).progress
    assert (progress.last_step, progress.epoch, progress.summary) == (None, 3, "Reached step 20 of epoch 3")


def test_a_counter_that_runs_through_the_epochs_is(diagnosed):
    log = "".join(f"epoch: {step // 30}, iter: {step}/900, loss: 1.5\n" for step in range(10, 100, 10))
    assert diagnosed(log).progress.summary == "Reached step 90 of 900"


def test_only_the_last_of_appended_runs_counts(diagnosed):
    progress = diagnosed(loop(300) + loop(20, at=90000)).progress
    assert progress.last_step == 20
    assert [point.step for point in progress.series if point.restart] == [1]


def test_a_closing_remark_on_an_earlier_step_is_no_restart(diagnosed):
    assert diagnosed(loop(50) + "kept the weights of step 12, loss 2.1\ntraining finished\n").progress.last_step == 50


def test_a_rank_whose_line_comes_late_is_no_restart(diagnosed):
    log = "".join(f"[rank{rank}]: step {step + 1 - rank} loss 2.5\n" for step in range(10, 20) for rank in (0, 1))
    progress = diagnosed(log + "[rank1]: step 19 loss 2.5\n").progress
    assert (progress.last_step, any(point.restart for point in progress.series)) == (20, False)


def saved(step, whole=True):
    end = f"  successfully saved checkpoint at iteration {step} to /ckpt\n" if whole else ""
    return f"saving checkpoint at iteration {step} to /ckpt\n{end}"


@pytest.mark.parametrize(
    ("path", "step"),
    [("/exp/iter2/model/steps/8", 8), ("/exp/iter2/model/last.pt", None), ("/exp/iter_8_best/last.pt", 8)],
)
def test_a_checkpoints_step_is_not_read_from_the_experiments_name(diagnosed, path, step):
    assert diagnosed(loop(9) + f"done\nSaved checkpoint to {path}\n").progress.last_checkpoint.step == step


def test_a_checkpoint_that_was_cut_short_is_not_the_last_whole_one(diagnosed):
    log = megatron(10) + saved(10) + megatron(20) + saved(20, whole=False)
    report = diagnosed(log + traceback("OSError: [Errno 28] No space left on device"))
    assert (report.progress.last_checkpoint.step, report.progress.last_checkpoint.path) == (10, "/ckpt")
    assert report.last_phase == "saving"


def test_a_save_in_the_background_is_not_whole_because_steps_went_on(diagnosed):
    log = megatron(10) + saved(10) + megatron(20) + saved(20, whole=False) + megatron(21)
    assert diagnosed(log).progress.last_checkpoint.step == 10


def test_where_no_save_is_ever_confirmed_a_later_step_confirms_it(diagnosed):
    def saving(step):
        return f"\nSaving model checkpoint to out/checkpoint-{step}" if not step % 10 else ""

    assert diagnosed(loop(30, more=saving)).progress.last_checkpoint.path == "out/checkpoint-20"


def test_steps_end_the_phase_of_compiling(diagnosed):
    log = "Building extension module cpu_adam...\n" + transformers(2, 100, str)
    assert diagnosed("***** Running training *****\n" + log + "\n").last_phase == "training"


def test_a_phase_is_not_claimed_hours_and_many_lines_later(diagnosed):
    lines = "".join(f"{clock(n * 60)} INFO worked on item {n}\n" for n in range(1, 600))
    log = f"{clock(0)} INFO Building extension module cpu_adam...\n{lines}"
    assert diagnosed(log + traceback("KeyError: 'x'")).last_phase is None


def test_json_stays_valid_with_nan_and_holds_no_secret(diagnosed):
    log = loop(9, nan_from(5), more=lambda step: " grad_norm inf token=hf_" + "aB3" * 12)
    text = to_json(diagnosed(prefixed("[rank0]: ", log)))
    series = json.loads(text, parse_constant=pytest.fail)["progress"]["series"]
    assert [(point["loss"] is None, point["finite"]) for point in series[3:5]] == [(False, True), (True, False)]
    assert "aB3aB3" not in text


def test_a_site_can_add_a_format(diagnosed, tmp_path):
    rules = tmp_path / "site.toml"
    rules.write_text(
        "version = 1\n[[format]]\nid = 'site-steps'\nkind = 'measure'\ncues = ['损失']\n"
        "patterns = ['第(?P<step>\\d+)步 损失=(?P<loss>\\S+)']\nmatches = ['第3步 损失=1.5']\n",
        encoding="utf-8",
    )
    log = "".join(f"第{step}步 损失=1.5\n" for step in range(8))
    assert diagnosed(log, rules=[rules]).progress.last_step == 7


def test_compiling_ends_where_the_job_says_so(diagnosed):
    log = "> compiling and loading fused kernels ...\n>>> done with compiling and loading fused kernels. Time: 1 s\n"
    assert diagnosed(log + traceback("KeyError: 'x'")).last_phase == "loading"
