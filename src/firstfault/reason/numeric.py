"""Finds a loss that went bad for good, or a loss scale that collapsed."""

from __future__ import annotations

from itertools import groupby, takewhile

from msgspec import Struct

from firstfault.job.course import actor_of, stride_of
from firstfault.job.job import Job
from firstfault.job.parts import Part
from firstfault.job.roster import Actor
from firstfault.job.runs import Run
from firstfault.model.digest import Event, Life, Speaker
from firstfault.model.series import Reading

NAN_RULE, SCALE_RULE = "loss-stays-nan", "loss-scale-collapsed"
FOR_GOOD = 2  # steps, at least
OUTLASTS = 3  # times as long as any spell that it recovered from
FLICKER = 3  # lines
LOWEST_SCALE = 1.0
SKIPPED_AT_LOWEST = 3


class Divergence(Struct, frozen=True):
    run: Run
    first: Reading  # the first bad line
    before: list[Reading]  # the good steps that led up to it
    event: Event
    actors: list[Actor]  # who had it first, where the logs tell
    ranks: tuple[int, ...]

    @property
    def part(self) -> Part:
        return self.run.part

    @property
    def step(self) -> int | None:
        return self.run.step_of(self.first)

    @property
    def last_line(self) -> int:
        return max(self.run.steps[-1].line, self.first.line)


def divergence_of(job: Job) -> Divergence | None:
    course = job.course
    onsets = [(run, onset) for run in course.runs if (onset := _nan_onset(run))]
    rule = NAN_RULE if onsets else SCALE_RULE
    onsets = onsets or [(run, onset) for run in course.runs if (onset := _collapse_onset(run))]
    if not onsets:
        return None
    run, first = min(onsets, key=lambda onset: onset[0].position(onset[1]))
    actors = _first_to_fail(job, run, first) if rule == NAN_RULE else []
    step = run.step_of(first)
    event = Event(
        line=first.line,
        text=first.text,
        wording=first.text,
        template=rule,
        speaker=Speaker(*first.who),
        form="error",
        record=first.line,
        life=run.part.life,
        own_life=Life(),
        rule=rule,
        values={} if step is None else {"step": str(step)},
        time=first.time,
        stamped=first.time is not None,
    )
    before = [r for r in _history(run) if r.line < first.line and r.loss is not None and not r.ruined]
    return Divergence(run, first, before, event, actors, job.roster.ranks_of(actors))


def _history(run: Run) -> list[Reading]:
    """A bar may start again at each epoch without saying so, and a NaN may be older than the last."""
    steps = run.steps
    for earlier in reversed(run.earlier):
        whole_epoch = earlier[-1].total is not None and 2 * (earlier[-1].step or 0) > earlier[-1].total
        if not (whole_epoch and steps[0].ruined and earlier[-1].ruined):
            break
        steps = earlier + steps
    return steps


def _nan_onset(run: Run) -> Reading | None:
    losses = [reading for reading in _history(run) if reading.loss is not None]
    # Ranks print a step in any order, so a step is bad if it is so on any of them.
    steps = [list(same) for _, same in groupby(losses, lambda r: r.line if r.step is None else (r.epoch, r.step))]
    spells = [(bad, list(spell)) for bad, spell in groupby(steps, lambda same: any(r.ruined for r in same))]
    if not spells or not spells[-1][0]:
        return None
    *earlier, (_, final) = spells
    while len(earlier) > 1 and len(final) > FLICKER > _length(run, earlier[-1][1]) / stride_of(run):
        final = earlier[-2][1] + earlier[-1][1] + final  # a finite line or two on the way was no recovery
        del earlier[-2:]
    recovered = max((_length(run, spell) for bad, spell in earlier if bad), default=0)
    if len(final) < FOR_GOOD or _length(run, final) < OUTLASTS * recovered:
        return None
    first = next(reading for reading in final[0] if reading.ruined)
    if first.is_side_loss and not earlier:
        return None  # a term that was never a number is not in use
    # The gradient goes first. But if it was bad for longer, those steps were skipped and did no harm.
    last_good = earlier[-1][1][-2:] if earlier else []
    leading = list(takewhile(lambda same: same[0].bad_gradient, reversed(last_good)))
    return leading[0][0] if len(leading) == 1 else first


def _length(run: Run, spell: list[list[Reading]]) -> float:
    return max(run.position(spell[-1][0]) - run.position(spell[0][0]) + 1, len(spell))


def _collapse_onset(run: Run) -> Reading | None:
    """The scale is at its floor and steps are still skipped: the first of the last unbroken row of such steps."""
    scaled = [reading for reading in run.others if reading.scale is not None]
    row = list(takewhile(lambda reading: reading.skipped or reading.bad_gradient, reversed(scaled)))[::-1]
    lowest = {r.line if r.step is None else r.step for r in row if (r.scale or 0) <= LOWEST_SCALE}
    if len(lowest) < SKIPPED_AT_LOWEST or len({reading.scale for reading in scaled}) == 1:
        return None
    # DeepSpeed prints a scale only when it skips, so the row must be the fall itself, and reach the end.
    later = [reading for reading in run.steps if reading.line > row[-1].line]
    falls = [index for index in range(1, len(row)) if (row[index].scale or 0) > (row[index - 1].scale or 0)]
    return row[max(falls, default=0)] if len({reading.step for reading in later}) <= 1 and len(later) <= 8 else None


def _first_to_fail(job: Job, run: Run, first: Reading) -> list[Actor]:
    """Those whose loss was bad at a step at which another's was still good."""
    bad: dict[Actor, None] = {}
    good: set[Actor] = set()
    for other in job.course.runs if first.step is not None else ():
        for reading in other.others:
            same_step = (reading.counter, reading.epoch, reading.step) == (first.counter, first.epoch, first.step)
            if same_step and reading.loss is not None and (actor := actor_of(reading, other.part, job.roster)):
                bad.setdefault(actor) if reading.ruined else good.add(actor)
    return list(bad) if good - bad.keys() else []
