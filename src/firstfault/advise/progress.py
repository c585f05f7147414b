"""Words how far the job got."""

from __future__ import annotations

from collections.abc import Iterator
from math import isfinite

from firstfault.advise.values import inert
from firstfault.job.checkpoints import Save
from firstfault.job.course import Course
from firstfault.job.parts import Part
from firstfault.job.runs import Run
from firstfault.model.course import Checkpoint, Point, Progress
from firstfault.model.evidence import Evidence
from firstfault.model.series import Reading, Said
from firstfault.model.text import Text, verbatim
from firstfault.privacy.secrets import redact

MOST_POINTS = 400
WORTH_SAYING = 60  # seconds of silence

STEP = Text("step {step}", "第 {step} 步")
STEP_OF = Text("step {step} of {total}", "第 {step} 步（共 {total} 步）")
STEP_IN_EPOCH = Text("step {step} of epoch {epoch:g}", "第 {epoch:g} 轮的第 {step} 步")
EPOCH = Text("epoch {epoch:.4g}", "第 {epoch:.4g} 轮")
LINE = Text("line {line}", "日志第 {line} 行")
REACHED = Text("Reached {place}", "已运行到{place}")
PACE = Text("{duration} a step", "每步 {duration}")
SAVED = Text("last checkpoint {checkpoint}", "最近的 checkpoint：{checkpoint}")
SILENT = Text("then silent for {duration}", "此后 {duration}没有输出")
AT_STEP = Text("at step {step}", "第 {step} 步")
AT_STEP_IN = Text("at step {step} ({path})", "第 {step} 步（{path}）")
MILLISECONDS = Text("{count} ms", "{count} 毫秒")
SECONDS = Text("{count} s", "{count} 秒")
MINUTES = Text("{count} min", "{count} 分钟")
MINUTES_AND_SECONDS = Text("{count} min {rest} s", "{count} 分 {rest} 秒")
HOURS = Text("{count:g} h", "{count:g} 小时")


def progress_of(course: Course, silent_seconds: float | None) -> Progress | None:
    if not (lead := course.lead):
        return None
    saved = course.last_checkpoint
    saved = saved and Checkpoint(saved.step, saved.path and redact(saved.path))
    last, total, pace = course.last_step, course.total_steps, course.seconds_per_step
    clauses = [REACHED.fill(place=place)] if (place := reached_by(course)) else []
    if clauses and pace:
        clauses.append(PACE.fill(duration=duration(pace)))
    if clauses and saved and (name := name_of(saved)):
        clauses.append(SAVED.fill(checkpoint=name))
    if clauses and silent_seconds and silent_seconds >= WORTH_SAYING:
        clauses.append(SILENT.fill(duration=duration(silent_seconds)))
    return Progress(
        last_step=last,
        total_steps=total,
        seconds_per_step=pace,
        last_checkpoint=saved,
        silent_seconds=silent_seconds,
        series=_thinned(list(_points(lead, dict(_paces_by_position(course, lead))))),
        epoch=_finite(lead.steps[-1].epoch),
        checkpoints=tuple(dict.fromkeys(checkpoint_of(save) for save in course.saves if save.whole)),
        summary=Text("; ", "；").join_texts(clauses) if clauses else None,
    )


def reached_by(course: Course) -> Text | None:
    lead, last, total = course.lead, course.last_step, course.total_steps
    if last is not None:
        return (STEP_OF if total else STEP).fill(step=last, total=total)
    return place_of(lead.last, lead) if lead and lead.last.epoch is not None else None


def place_of(reading: Reading, run: Run) -> Text:
    """As exactly as the log allows."""
    if reading.step is not None:
        return (STEP_IN_EPOCH if run.per_epoch else STEP).fill(step=reading.step, epoch=reading.epoch or 0)
    if reading.epoch is not None:
        return EPOCH.fill(epoch=reading.epoch)
    return LINE.fill(line=run.part.digest.place(reading.line)[1])


def checkpoint_of(save: Save) -> Checkpoint:
    return Checkpoint(save.step, save.path and redact(save.path))


def name_of(checkpoint: Checkpoint) -> Text | None:
    path = checkpoint.path and inert(checkpoint.path)
    if checkpoint.step is None:
        return verbatim(path) if path else None
    return (AT_STEP_IN if path else AT_STEP).fill(step=checkpoint.step, path=path)


def duration(seconds: float) -> Text:
    if seconds < 1:
        return MILLISECONDS.fill(count=figure(seconds * 1000))
    if seconds < 120:
        return SECONDS.fill(count=figure(seconds))
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 10 and rest:
        return MINUTES_AND_SECONDS.fill(count=minutes, rest=rest)
    return MINUTES.fill(count=round(seconds / 60)) if minutes < 120 else HOURS.fill(count=round(seconds / 3600, 1))


def figure(number: float) -> str:
    return f"{number:,.0f}" if 100 <= abs(number) < 1e7 else f"{number:.3g}"


def cite(part: Part, said: Said) -> Evidence:
    return Evidence(*part.digest.place(said.line), redact(said.text))


def _paces_by_position(course: Course, lead: Run) -> Iterator[tuple[float, float]]:
    return ((lead.position(reading), pace) for reading, pace in course.paces)


def _points(run: Run, paces: dict[float, float]) -> Iterator[Point]:
    for index, readings in enumerate((*run.earlier, run.steps)):
        seen = None
        for reading in readings:
            if reading.step is not None and (reading.epoch, reading.step, reading.ruined) == seen:
                continue  # another rank's, or the bar drawn again
            epoch = reading.epoch
            if run.per_epoch:
                epoch = round(run.position(reading) / run.per_epoch, 4)
            pace = paces.get(run.position(reading)) if readings is run.steps else None
            yield Point(
                step=run.step_of(reading),
                epoch=_finite(epoch),
                time=reading.time.iso() if reading.time else None,
                loss=None if reading.ruined else reading.loss,
                grad_norm=_finite(reading.grad_norm),
                seconds_per_step=_finite(pace or reading.seconds),
                memory_mb=_finite(reading.memory),
                finite=not reading.ruined,
                restart=bool(index) and seen is None,
            )
            seen = reading.epoch, reading.step, reading.ruined


def _thinned(points: list[Point]) -> tuple[Point, ...]:
    every = -(-len(points) // MOST_POINTS)
    return tuple(
        point
        for index, point in enumerate(points)
        if not index % every or index == len(points) - 1 or point.restart or point.finite != points[index - 1].finite
    )


def _finite(number: float | None) -> float | None:
    return number if number is not None and isfinite(number) else None
