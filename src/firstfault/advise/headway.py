"""How far a job had got, under the names that conditions and wording use."""

from __future__ import annotations

from firstfault.advise.progress import WORTH_SAYING, checkpoint_of, duration, name_of, reached_by
from firstfault.job.course import Course
from firstfault.job.endings import seconds_of
from firstfault.job.parts import Part
from firstfault.model.course import Checkpoint
from firstfault.model.text import Text
from firstfault.privacy.secrets import redact
from firstfault.reason.silence import Silence


class Headway:
    def __init__(self, course: Course, part: Part, silence: Silence | None) -> None:
        self._course, self._part, self._silence = course, part, silence

    @property
    def last_step(self) -> int | None:
        return self._course.last_step

    @property
    def total_steps(self) -> int | None:
        return self._course.total_steps

    @property
    def steps_done(self) -> int | None:
        return self._course.steps_done

    @property
    def checkpoint(self) -> Text | None:
        return _named(saved) if (saved := self._course.last_checkpoint) else None

    @property
    def checkpoint_path(self) -> str | None:
        return saved.path if (saved := self._course.last_checkpoint) else None

    @property
    def saving(self) -> bool | None:
        return self._course.saving or None

    @property
    def half_saved(self) -> Text | None:
        return _named(checkpoint_of(self._course.saves[-1])) if self._course.saving else None

    @property
    def time_left(self) -> Text | None:
        return _duration(self._course.seconds_left)

    @property
    def time_lost(self) -> Text | None:
        lost = self._course.seconds_since_checkpoint
        return _duration(lost) if lost and lost >= WORTH_SAYING else None

    @property
    def ran_for(self) -> Text | None:
        return _duration(seconds_of([self._part]))

    @property
    def hours(self) -> float | None:
        """By the clock, or else by the steps."""
        course = self._course
        seconds = seconds_of([self._part]) or (course.steps_done or 0) * (course.seconds_per_step or 0)
        return round(seconds / 3600, 1) if seconds else None

    @property
    def stepped(self) -> bool:
        return self._course.stepped

    @property
    def reached(self) -> Text | None:
        return reached_by(self._course)

    @property
    def silent_for(self) -> Text | None:
        silence = self._silence
        seconds = (silence and silence.seconds) or 0
        return duration(seconds) if seconds >= WORTH_SAYING else None


def _named(checkpoint: Checkpoint) -> Text | None:
    return Text(redact(name), redact(name.zh)) if (name := name_of(checkpoint)) else None


def _duration(seconds: float | None) -> Text | None:
    return duration(seconds) if seconds else None
