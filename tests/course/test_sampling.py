"""The sampler on logs of many groups of blocks, with the groups made small."""

import random

import msgspec
import pytest
from course.trainers import loop, nan_from

from firstfault.knowledge.base import load_knowledge
from firstfault.model.series import Series
from firstfault.parse import series as sampling
from firstfault.parse.grammar import Grammar


@pytest.fixture(scope="module")
def tools():
    knowledge = load_knowledge()
    return knowledge, Grammar(knowledge.catalogue.formats), "utf-8"


@pytest.fixture
def sampled(tools, monkeypatch):
    monkeypatch.setattr(sampling, "GROUP", 8000)

    def sample(log, dice, peek=False):
        sampler, lines, at = sampling.SeriesSampler(*tools), log.splitlines(keepends=True), 0
        while at < len(lines):
            size = dice.randint(1, 90)
            sampler.feed(b"".join(lines[at : at + size]), at + 1)
            at += size
            if peek and at % 40 == 0:
                sampler.series()
        return sampler.series()

    return sample


@pytest.mark.parametrize("seed", range(8))
def test_the_first_nan_and_the_last_step_are_exact_wherever_blocks_are_cut(sampled, seed):
    dice = random.Random(seed)
    first = dice.randrange(2, 6000)
    readings = sampled(loop(6000, nan_from(first)).encode(), dice).readings
    assert next(reading.step for reading in readings if reading.ruined) == first
    assert readings[-1].step == 6000 and len(readings) < 400
    assert all(reading.line == reading.step for reading in readings)
    assert [reading.line for reading in readings] == sorted({reading.line for reading in readings})


def test_the_last_step_is_found_above_a_flood_of_other_lines(sampled):
    log = loop(3000) + "retrying the connection\n" * 9000
    assert sampled(log.encode(), random.Random(1)).readings[-1].step == 3000


def test_a_noisy_loss_does_not_use_up_the_close_readings_that_a_spike_needs(sampled):
    dice = random.Random(5)
    log = loop(12_000, lambda step: dice.choice([1, 2, 2, 2, 2.1]) if step < 9000 else 50)
    readings = sampled(log.encode(), dice).readings
    assert next(reading.step for reading in readings if reading.loss == 50) == 9000


def test_asking_early_changes_nothing(sampled):
    log = loop(2000).encode()
    assert sampled(log, random.Random(1), peek=True) == sampled(log, random.Random(1))


def test_a_checkpoint_is_not_called_the_last_across_lines_that_were_not_searched(diagnosed, monkeypatch):
    log = loop(9) + "Saved checkpoint to /ckpt/step_9\n" + loop(9, first=10, at=9) + ("x" * 999 + "\n") * 7000
    assert diagnosed(log).progress.last_checkpoint.step == 9
    monkeypatch.setattr(sampling, "GROUP", 1000)
    assert diagnosed(log).progress.last_checkpoint is None


@pytest.mark.parametrize("seed", range(20))
def test_a_jumble_of_numbers_gives_a_series_that_travels_and_a_report(sampled, diagnosed, seed):
    dice = random.Random(seed)
    keys = ["step ", "loss ", "epoch ", "grad_norm=", "time: ", "memory: ", "loss scale: ", "global_step: ", "lr "]
    values = [
        "0",
        "1",
        "7/0",
        "0.0",
        "nan",
        "-inf",
        "1e999",
        "1.2.3",
        "9" * 400,
        "2.5",
        "-1",
        "3/9 [00:01<?, 0.00it/s]",
    ]
    words = [dice.choice(keys) + dice.choice(values) + dice.choice(" ,\r\n ") for _ in range(600)]
    log = "".join(words).encode() + b"\xff\n"
    series = sampled(log, dice)
    assert len(msgspec.msgpack.decode(msgspec.msgpack.encode(series), type=Series).readings) == len(series.readings)
    assert diagnosed(log).summary
