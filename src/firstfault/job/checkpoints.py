"""Which checkpoints were written whole."""

from __future__ import annotations

from typing import NamedTuple

from firstfault.job.parts import Part
from firstfault.job.runs import Run, within
from firstfault.model.lazy import lazy_pattern
from firstfault.model.series import Notice, Reading

_FOLDER = lazy_pattern(r".*?/(?:checkpoint-|global_step_?)\d+(?![\d._-])")  # of which a line may name one file
# In the last two parts of a path; a folder further up is named after the experiment.
_STEP_IN_PATH = lazy_pattern(r"(?:checkpoint-|step[_=-]?|steps/|iter(?:ation)?[_=-]?)(\d{1,12})(?!.*\d/|.*/.+/.)")


class Save(NamedTuple):
    part: Part
    notice: Notice
    step: int | None
    path: str | None
    whole: bool


def saves_of(part: Part, run: Run | None) -> list[Save]:
    """A save is whole if the log says so. In a log that never says so, it is whole if the work went on."""
    notices = within(part, part.digest.series.notices) if part.digest.series else []
    notices = [notice for notice in notices if notice.values.keys() & {"saving", "saved"}]
    confirms = any("saved" in notice.values for notice in notices)
    saves: list[Save] = []
    for notice in notices:
        path = notice.values.get("path", "").rstrip(".") or None
        path = folder[0] if (folder := _FOLDER.match(path or "")) else path
        step = _step_of(notice, path, run)
        if "saving" in notice.values:
            whole = not confirms and _went_on(part, run, notice, step)
            saves.append(Save(part, notice, step, path, whole))
            continue
        begun = saves[-1] if saves and step in (None, saves[-1].step) else None
        if begun and (not begun.whole or step is not None):
            saves.pop()
            step, path = begun.step, begun.path or path
        saves.append(Save(part, notice, step, path, True))
    return saves


def last_whole(saves: list[Save], before: int | None = None) -> Save | None:
    """None also if a later one may stand in lines that were not searched."""
    whole = [save for save in saves if save.whole and (before is None or save.notice.line < before)]
    if not whole or not (series := whole[-1].part.digest.series):
        return None
    end = before or whole[-1].part.end
    unsearched = any(whole[-1].notice.line < gap < end for gap in series.gaps)
    return None if unsearched else whole[-1]


def _step_of(notice: Notice, path: str | None, run: Run | None) -> int | None:
    named = None if run and run.per_epoch else _STEP_IN_PATH.search(path or "")  # the number may be an epoch
    digits = notice.values.get("step") or (named[1] if named else "")
    if digits.isdecimal() and len(digits) < 15:
        return int(digits)
    # With no step of its own, it has that of a step's line right above it.
    above: list[Reading] = [r for r in run.steps if 0 <= notice.line - r.line <= 1] if run else []
    return run.step_of(above[-1]) if run and above else None


def _went_on(part: Part, run: Run | None, notice: Notice, step: int | None) -> bool:
    if any(sign.line > notice.line for sign in part.marked("completed")):
        return True
    if not run:
        return False
    if step is not None and (reached := run.step_of(run.last)) is not None:
        return reached > step or bool(run.earlier and notice.line < run.steps[0].line)
    return run.last.line > notice.line
