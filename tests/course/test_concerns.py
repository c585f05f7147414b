import random

import pytest
from course.trainers import bar, falling, kinds, loop, megatron, time_limit

NCCL = "{host}:8:8 [0] NCCL INFO {text}\n"


def nccl(*texts, host="gpu-1"):
    return "".join(NCCL.format(host=host, text=text) for text in texts)


def ranks(compute):
    return "".join(f"[rank{r}]: step {s} loss 2.5 compute {compute(r, s)}ms\n" for s in range(1, 20) for r in range(4))


def stragglers(rank):
    return "".join(f"| MnRtt/Rnk: 900.00ms/0 | MxRtt/Rnk: 2000.00ms/{rank(n)} |\n" for n in range(9))


TROUBLED = {
    "spike": ("loss-spike", 600, loop(1000, lambda step: falling(step) + 4 * (step >= 600))),
    "own-timer": ("slowdown", 600, "".join(megatron(s, millis=900.0 * (1 + (s >= 600))) for s in range(1, 1000))),
    "stall": ("stall", 599, loop(1000, pace=lambda step: 2000 if step == 600 else 1)),
    "skipped": ("skipped-steps", 600, "".join(megatron(s, scale=64.0, skipped=s >= 600) for s in range(1, 900))),
    "no-update": (
        "skipped-steps",
        1,
        "".join(megatron(s, scale=2.0**30, skipped=1) for s in (1, 2, 3)) + time_limit(9),
    ),
    "sockets": ("slow-transport", None, nccl("Using network Socket", "comm 0x1 rank 0 nRanks 8 nNodes 2 localRanks 4")),
    "two-hosts": ("slow-transport", None, nccl("Using network Socket") + nccl("Using network Socket", host="gpu-2")),
    "adapters": ("slow-transport", None, nccl("NCCL_IB_HCA set to mlx5_0", "Using network Socket")),
}
HEALTHY = {
    "steady": loop(1000),
    "recovered-spike": loop(1000, lambda step: falling(step) + 4 * (600 <= step < 700)),
    "small-loss-wanders": loop(1000, lambda step: 9 if step < 9 else 0.1 if step < 800 else 0.25),
    "noisy": loop(1000, lambda step: random.Random(step).uniform(0.1, 3)),
    "running-sum": loop(1000, float),
    "rewarded": loop(400, lambda s: 1 + 5 * (s > 200), lambda s: 1 + 5 * (s > 200), lambda s: " reward 0.5"),
    "appended": loop(800) + loop(30, at=90000),
    "resumed": loop(500) + "loading the data\nresuming\n" + loop(500, first=501, at=90000),
    "evaluations": loop(1000, pace=lambda step: 1 if step % 100 else 900),
    "summer-time": loop(1000, pace=lambda step: 3601 if step == 600 else 1),
    "slow-start": loop(1000, pace=lambda step: 90 if step < 3 else 1),
    "slow-spell": loop(1000, pace=lambda step: 3 if 400 < step < 600 else 1),
    "batch-ramp": "".join(megatron(s, millis=900.0 * (1 + s // 300), batch=16 * (1 + s // 300)) for s in range(1, 900)),
    "drifting-bar": "".join(
        bar(s, 999, label="Training: ").replace("1.00it", f"{900 / s:.2f}it") for s in range(1, 900)
    ),
    "float16-start": "".join(megatron(step, scale=2.0 ** (32 - step), skipped=1) for step in range(1, 15)),
    "memory-settles": loop(1000, more=lambda step: f" memory: {min(9000 + 40 * step, 20000)}"),
    "ranks-take-turns": ranks(lambda rank, step: 900 if rank == step % 4 else 300),
    "stragglers-vary": stragglers(lambda n: n),
    "one-node": nccl("NCCL_IB_HCA set to a", "Using network Socket", "comm 0x1 rank 0 nRanks 4 nNodes 1 localRanks 4"),
    "rdma": nccl("Using network IB", "comm 0x1 rank 0 nRanks 8 nNodes 2 localRanks 4"),
}


@pytest.mark.parametrize("name", TROUBLED)
def test_trouble_is_a_concern_at_its_exact_step(diagnosed, name):
    kind, step, log = TROUBLED[name]
    report = diagnosed(log)
    assert [(concern.kind, concern.step) for concern in report.concerns] == [(kind, step)]
    assert report.concerns[0].evidence[0].text in log and report.concerns[0].next_steps


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_job_raises_none(diagnosed, name):
    report = diagnosed(HEALTHY[name] + "\n")
    assert (report.outcome, kinds(report)) == ("no-failure", [])


def test_a_slowdown_that_only_the_clock_shows_is_the_headline(diagnosed):
    report = diagnosed(loop(1000, pace=lambda step: 10 if step < 600 else 25))
    assert report.summary.startswith("No failure, but: steps slowed from 10 s to 25 s from step")
    assert 600 <= report.concerns[0].step <= 603
    assert report.outcome == "no-failure" and "每步耗时" in report.summary.zh


def test_a_return_to_the_first_pace_is_no_slowdown(diagnosed):
    assert kinds(diagnosed(loop(1000, pace=lambda step: 2 if 130 < step < 850 else 30))) == []


def test_memory_that_keeps_growing(diagnosed):
    assert kinds(diagnosed(loop(1000, more=lambda step: f" memory: {9000 + 10 * step}"))) == ["memory-growth"]


@pytest.mark.parametrize("log", [ranks(lambda rank, _: 900 if rank == 2 else 300), stragglers(lambda _: 2)])
def test_a_rank_that_is_slow_by_its_own_timer(diagnosed, log):
    assert [(concern.kind, concern.ranks) for concern in diagnosed(log).concerns] == [("slow-rank", (2,))]


def test_a_stall_that_only_a_bars_clock_shows(diagnosed):
    drawn = "".join(bar(step, 3000, step + 1500 * (step > 613), "Training: ") for step in range(1, 1200))
    assert [(concern.kind, concern.step) for concern in diagnosed(drawn + "\n").concerns] == [("stall", 613)]


@pytest.mark.parametrize(
    ("top", "scale", "advice"),
    [
        ("", "", "detect_anomaly"),
        ("", " loss scale 1.0", "detect_anomaly"),
        ("", " loss scale 64", "Use bfloat16"),
        ("fp16: True\n", "", "Use bfloat16"),
    ],
)
def test_only_float16_is_told_to_use_bfloat16_for_its_nan_gradients(diagnosed, top, scale, advice):
    (concern,) = diagnosed(top + loop(60, more=lambda step: f" grad_norm {'nan' if step > 30 else 1}{scale}")).concerns
    assert advice in concern.next_steps[0]
