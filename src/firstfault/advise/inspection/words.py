"""How watched processes and their places are named and cited."""

from __future__ import annotations

from collections.abc import Sequence

from firstfault.advise.naming import LOCAL_RANK, ONE_PROCESS, PROCESSES, ranks_named
from firstfault.advise.testimony import short_path
from firstfault.advise.values import inert
from firstfault.model.evidence import Evidence
from firstfault.model.report import Frame
from firstfault.model.text import Text, verbatim
from firstfault.privacy.secrets import redact
from firstfault.reason.inspection.views import View

MOST_FRAMES = 40
LONGEST_NAME = 200

PLACE = Text("{file}:{line} in {function}", "{file}:{line}（{function}）")
CALL = Text("{call} at {place}", "{place}处的 {call}")
UNKNOWN_PLACE = Text("an unknown line", "未知位置")


def ranks_of(views: Sequence[View]) -> tuple[int, ...]:
    return tuple(sorted(view.process.rank for view in views if view.process.rank is not None))


def who(views: Sequence[View]) -> Text:
    if len(ranks := ranks_of(views)) == len(views):
        return ranks_named(ranks)
    if len(views) > 1:
        return PROCESSES.fill(count=len(views))
    process = views[0].process
    return (
        ONE_PROCESS.fill(pid=process.pid) if process.local_rank is None else LOCAL_RANK.fill(listed=process.local_rank)
    )


def name_shown(text: str) -> str:
    return inert(redact(text)[:LONGEST_NAME])


def place_named(frame: Frame | None) -> Text:
    if not frame:
        return UNKNOWN_PLACE
    return PLACE.fill(file=name_shown(short_path(frame.path)), line=frame.line, function=name_shown(frame.function))


def call_of(view: View) -> Text:
    """The call in which it waits, and the line of the job's code that made it."""
    if not view.spots or view.spots[0].frames[-1] == view.place:
        return place_named(view.place)
    inner = view.spots[0].frames[-1].function
    name = "backward" if "backward" in view.kinds else name_shown(inner.rpartition(".")[2])
    return CALL.fill(call=verbatim(name), place=place_named(view.place))


def cite(view: View) -> Evidence:
    """The record spelt out as a line: who, the kernel's word, and the stack from the inside out."""
    process, frames = view.process, view.spots[0].frames[::-1] if view.spots else ()
    names = (("rank", process.rank), ("pid", process.pid or None))
    subject = ", ".join(f"{label} {value}" for label, value in names if value is not None)
    host = view.record.inspection.host
    kernel = " ".join(filter(None, (process.state, process.kernel_wait, process.file)))
    head = f"{subject}{f' on {host}' if host else ''}{f' [{kernel}]' if kernel else ''}"
    ends = dict.fromkeys((frames[0], view.spots[0].place)) if frames else ()
    calls = " < ".join(f"{short_path(frame.path)}:{frame.line} {frame.function}" for frame in ends)
    stack = tuple(
        redact(f"    {frame.function} ({_without_site(frame.path)}:{frame.line})") for frame in frames[:MOST_FRAMES]
    )
    return Evidence(view.record.file, view.record.line, redact(f"{head}: {calls}" if calls else head), after=stack)


def _without_site(path: str) -> str:
    return path.rpartition("-packages/")[2]


def cite_source(frame: Frame) -> Evidence:
    return Evidence(redact(frame.path), frame.line, redact(frame.code or frame.function))
