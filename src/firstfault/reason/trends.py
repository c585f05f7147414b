"""Lasting changes in a sampled series. Each test is hard to pass, since a false alarm costs more than a miss."""

from __future__ import annotations

from itertools import groupby, pairwise
from math import isfinite

from msgspec import Struct

from firstfault.job.course import Pace, seconds_between, stride_of
from firstfault.job.runs import Run
from firstfault.model.series import Reading, median

SLICES = 24  # of a run, so that where it was sampled closely it weighs no more
LASTING = 3  # slices
SPIKE, GIVEN_BACK, NOISES = 1.35, 0.15, 8  # times the best loss; of all that it had gained; times its scatter
LEAP = 5  # times the best loss, which need only undo all but the first slice
SLOWER, LOST = 1.5, 60  # times as long, and seconds lost by it
MUCH_SLOWER, LOST_IF_MUCH = 3.0, 5
GROWTH, RISING = 1.25, 0.75  # times the memory, and the share of slices in which it rose
STALL, STALL_INTERVALS, MOST_STALLS = 600, 30, 2
HOUR = 3600

Sample = tuple[Reading, float]


class Change(Struct, frozen=True):
    before: Reading
    onset: Reading
    old: float
    new: float


def loss_spike(run: Run) -> Change | None:
    """The loss ends far above its best, by its own scale and its own scatter."""
    losses = [(r, r.loss) for r in run.steps if r.loss is not None and isfinite(r.loss) and not r.ruined]
    if any(reading.rewarded or reading.is_side_loss or loss < 0 for reading, loss in losses):
        return None
    levels = [_level(piece) for piece in _slices(run, losses)]
    if len(levels) < 3 * LASTING:
        return None
    smooth = [median(levels[index : index + LASTING]) for index in range(len(levels) - LASTING + 1)]
    best, start, end = min(smooth), max(losses[0][1], levels[0]), min(levels[-LASTING:])
    scatter = median(abs(a - 2 * b + c) for a, b, c in zip(levels, levels[1:], levels[2:], strict=False)) / 2
    far_back = end - best > GIVEN_BACK * (start - best) or end > max(levels[0], LEAP * best)
    if not (far_back and end > SPIKE * best > 0 and end - best > NOISES * scatter):
        return None
    if all(a <= b for (_, a), (_, b) in pairwise(losses)):
        return None  # a running sum
    epochs = [reading.seconds for reading, _ in losses if reading.step is None and reading.seconds]
    if epochs and median(epochs[-LASTING:]) > SPIKE * median(epochs[:LASTING]):
        return None  # an epoch's loss may be a sum over its batches, and the time shows that there are more of them
    return _crossing(losses, best + (end - best) / 4, best, _level(losses[-LASTING:]))


def slowdown(run: Run, paces: list[Pace]) -> Change | None:
    """Steps take much longer than they steadily did, up to the end."""
    if any(reading.rewarded for reading in run.steps) or len({reading.batch for reading in run.steps}) > 1:
        return None  # longer answers and larger batches take longer
    pieces = _slices(run, paces)
    levels = [_level(piece) for piece in pieces]
    for cut in range(LASTING, len(levels) - LASTING + 1):
        old, later = median(levels[:cut]), levels[cut:]
        steady = sum(old / SLOWER < level < old * (1 + SLOWER) / 2 for level in levels[:cut]) >= 0.75 * cut
        if not steady or min(later) < old * (1 + SLOWER) / 2 or _level(paces[-LASTING:]) < old * (1 + SLOWER) / 2:
            continue
        new = median(later)
        if all(new / SLOWER < level < new * SLOWER for level in levels[:LASTING]):
            return None  # it is back at the pace with which it began
        lost = (new - old) * (run.position(paces[-1][0]) - run.position(pieces[cut][0][0]))
        if (new >= SLOWER * old and lost >= LOST) or (new >= MUCH_SLOWER * old and lost >= LOST_IF_MUCH):
            return _crossing(paces, old * (1 + SLOWER) / 2, old, new)
    return None


def memory_growth(run: Run) -> Change | None:
    """Memory rises in nearly every slice, and as fast at the end as before. A peak that settles does not."""
    samples = [(reading, reading.memory) for reading in run.steps if reading.memory]
    pieces = _slices(run, samples, SLICES // 2)[1:]
    levels = [_level(piece) for piece in pieces]
    if len(levels) < 3 * LASTING or levels[-1] < GROWTH * levels[0]:
        return None
    rises = [later - earlier for earlier, later in pairwise(levels)]
    mean = (levels[-1] - levels[0]) / len(rises)
    if sum(rise > mean / 4 for rise in rises) < RISING * len(rises) or sum(rises[-LASTING:]) < mean * LASTING / 2:
        return None
    return Change(pieces[0][0][0], samples[-1][0], levels[0], levels[-1])


def stall(run: Run, pace: float) -> Change | None:
    """A long wait between two lines with nothing printed in it. Evaluation and saving recur, or say what they are."""
    stride = stride_of(run)
    waits = [
        (earlier, later, seconds)
        for earlier, later in pairwise(run.counted)
        if (seconds := seconds_between(earlier, later))
        if seconds - pace * (run.position(later) - run.position(earlier))
        > max(STALL, STALL_INTERVALS * pace * stride) / 2
    ]
    for earlier, later, seconds in waits if len(waits) <= MOST_STALLS else ():
        adjacent = 0 < run.position(later) - run.position(earlier) <= stride and later.line - earlier.line <= 1
        mid_epoch = int(earlier.epoch or 0) == int(later.epoch or 0) and earlier is not run.counted[0]
        summer_time = abs(seconds - HOUR) < 60 + 3 * pace * stride
        if adjacent and mid_epoch and not summer_time and seconds > max(STALL, STALL_INTERVALS * pace * stride):
            return Change(earlier, later, pace * stride, seconds)
    return None


def _slices(run: Run, samples: list[Sample], count: int = SLICES) -> list[list[Sample]]:
    def place(sample: Sample) -> float:
        return sample[0].line if sample[0].step is None else run.position(sample[0])

    if not samples or (span := place(samples[-1]) - place(samples[0])) <= 0:
        return []
    start = place(samples[0])
    sliced = groupby(samples, lambda sample: min(int((place(sample) - start) * count / span), count - 1))
    return [list(piece) for _, piece in sliced]


def _level(samples: list[Sample]) -> float:
    return median(value for _, value in samples)


def _crossing(samples: list[Sample], mark: float, old: float, new: float) -> Change | None:
    """The cut that best parts the samples below the mark from those above it."""
    balance, best, cut = 0, 0, None
    for index in range(len(samples) - 1, 0, -1):
        balance += 1 if samples[index][1] > mark else -3
        if balance > best:
            best, cut = balance, index
        elif balance < best - 9:
            break
    return None if cut is None else Change(samples[cut - 1][0], samples[cut][0], old, new)
