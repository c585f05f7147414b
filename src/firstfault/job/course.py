"""How the work was going."""

from __future__ import annotations

from itertools import pairwise

from msgspec import Struct

from firstfault.job.checkpoints import Save, last_whole, saves_of
from firstfault.job.parts import Part
from firstfault.job.roster import Actor, Roster
from firstfault.job.runs import Run, run_of, within
from firstfault.knowledge.base import Knowledge
from firstfault.model.course import Checkpoint
from firstfault.model.digest import Speaker
from firstfault.model.series import Notice, Reading, Said, median

TICKS = 5  # a clock of whole seconds times nothing shorter than so many
SHORT_BAR = 120  # seconds; a longer bar's rate is not trusted, since it drifts after a resume
PARTIAL = 3  # times
SOON = 10  # lines
RECENT = 9  # paces

Pace = tuple[Reading, float]  # seconds a step, up to this reading


class Course(Struct, frozen=True, kw_only=True):
    runs: list[Run] = []  # one for each log that shows steps
    lead: Run | None = None  # the one that tells most
    saves: list[Save] = []  # of the log that shows the latest
    notices: list[tuple[Part, Notice]] = []
    paces: list[Pace] = []

    @property
    def stepped(self) -> bool:
        return self.lead is not None

    @property
    def last_step(self) -> int | None:
        steps = [step for run in self.runs if self._counts_as_lead(run) and (step := run.step_of(run.last)) is not None]
        return max(steps, default=None)

    @property
    def total_steps(self) -> int | None:
        if not self.lead or self.last_step is None:
            return None
        if len({reading.epoch for reading in self.lead.steps}) == 1 and self.lead.steps[0].epoch in (0, 1):
            return self.lead.last.total if self.lead.last.is_global else None  # it may be the first epoch's only
        totals = (run.last.total or (run.bar and run.bar[-1].total) for run in (self.lead, *self.runs))
        return next((total for total in totals if total and total >= self.last_step), None)

    @property
    def at_last_step(self) -> bool:
        """Of the whole job, not of an epoch, and with no checkpoint half written."""
        if not self.lead or self.lead.per_epoch or self.saving:
            return False
        return self.total_steps is not None and self.last_step == self.total_steps

    @property
    def steps_done(self) -> int | None:
        """In this launch, from its first logged step."""
        if not self.lead or not (counted := self.lead.counted):
            return None
        first = self.lead.position(counted[0]) if self.lead.per_epoch else counted[0].step or 0
        return round(self.lead.position(self.lead.last) - first) + 1

    @property
    def seconds_per_step(self) -> float | None:
        return float(f"{median(pace for _, pace in self.paces[-RECENT:]):.4g}") if self.paces else None

    @property
    def seconds_left(self) -> float | None:
        last, total, pace = self.last_step, self.total_steps, self.seconds_per_step
        return (total - last) * pace if last is not None and total and pace else None

    @property
    def last_checkpoint(self) -> Checkpoint | None:
        save = last_whole(self.saves)
        return Checkpoint(save.step, save.path) if save else None

    @property
    def seconds_since_checkpoint(self) -> float | None:
        """The work that a restart would repeat."""
        saved, last, pace = self.last_checkpoint, self.last_step, self.seconds_per_step
        return max(last - saved.step, 0) * pace if saved and saved.step is not None and last and pace else None

    @property
    def saving(self) -> bool:
        """A save began, and the log ends or fails soon after, with no word of its end and no further step."""
        if not self.saves or (save := self.saves[-1]).whole:
            return False
        part, line = save.part, save.notice.line
        last = part.digest.series and part.digest.series.last
        ends = [part.end, *([last.line] if last else []), *(event.record for event in part.events if event.line > line)]
        later = (reading for run in self.runs if run.part is part for reading in run.steps if reading.line > line)
        return min(ends) <= line + SOON and all(r.elapsed is not None and r.step == save.step for r in later)

    def _counts_as_lead(self, run: Run) -> bool:
        """A job's bar and its loss may go to different files, and another file may count something else."""
        lead = self.lead
        if lead is None or lead.per_epoch:
            return False
        return run.last.counter == lead.last.counter or lead.last.step is None


def course_of(parts: list[Part], roster: Roster, knowledge: Knowledge) -> Course:
    sampled = [(part, part.digest.series) for part in parts if part.digest.series]
    runs = {part: run for part, series in sampled if series.readings and (run := run_of(part))}
    if any(run.last.step is None for run in runs.values()):
        # Transformers prints its loss to standard output, and its bar to standard error.
        runs |= {part: run for part, _ in sampled if part not in runs and (run := run_of(part, trains=True))}
    lead = max(runs.values(), key=_standing, default=None)
    saves = [saves_of(part, runs.get(part) or lead) for part, series in sampled if series.notices]
    return Course(
        runs=list(runs.values()),
        lead=lead,
        saves=max(saves, key=_latest, default=[]),
        notices=[(part, notice) for part, series in sampled for notice in within(part, series.notices)],
        paces=max((paces_of(run) for run in (lead, *runs.values()) if run), key=bool, default=[]),
    )


def actor_of(said: Said, part: Part, roster: Roster) -> Actor | None:
    return roster.find(part, Speaker(*said.who))


def paces_of(run: Run) -> list[Pace]:
    """By the job's own timer, unless the clock shows that it times only a small part of the step."""
    counted, clocked = run.counted, _clocked_paces(run)
    own = [(reading, reading.seconds) for reading in counted if reading.seconds]
    if not own or 2 * len(own) < len(counted) or (counted[-1].elapsed or 0) >= SHORT_BAR:
        return clocked
    partial = len(clocked) > RECENT and median(pace for _, pace in own) * PARTIAL < min(pace for _, pace in clocked)
    return clocked if partial else own


def _clocked_paces(run: Run) -> list[Pace]:
    if len(timed := [reading for reading in run.counted if reading.time or reading.elapsed is not None]) < 2:
        return []
    coarse = all(not reading.time or reading.time.seconds.is_integer() for reading in timed)
    paces: list[Pace] = []
    since = timed[0]
    for reading in timed[1:]:
        seconds, steps = seconds_between(since, reading), run.position(reading) - run.position(since)
        if seconds is None or seconds < 0:
            since = reading
        elif steps > 0 and seconds > (TICKS if coarse and (paces or reading is not timed[-1]) else 0):
            paces.append((reading, seconds / steps))
            since = reading
    return paces


def seconds_between(earlier: Reading, later: Reading) -> float | None:
    if earlier.elapsed is not None and later.elapsed is not None:
        return later.elapsed - earlier.elapsed
    if earlier.time and later.time and earlier.time.utc == later.time.utc:
        return later.time.after(earlier.time)
    return None


def stride_of(run: Run) -> float:
    """The steps from one line to the next."""
    strides = [run.position(later) - run.position(earlier) for earlier, later in pairwise(run.counted)]
    recent = [stride for stride in strides if stride > 0][-RECENT // 2 :]
    return median(recent) if recent else 1


def _standing(run: Run) -> tuple[bool, float, int]:
    return any(reading.loss is not None for reading in run.steps), run.position(run.last), len(run.steps)


def _latest(saves: list[Save]) -> tuple[int, int]:
    return max((save.step or 0 for save in saves), default=-1), len(saves)
