"""Logs as reasoning sees them, built by hand so that a test can change one thing."""

from msgspec.structs import replace

from firstfault.job.job import job_of
from firstfault.job.parts import Part
from firstfault.knowledge.base import load_knowledge
from firstfault.model.digest import NOBODY, Digest, Event, Life, Sign, Speaker
from firstfault.model.series import Notice, Reading, Said, Series
from firstfault.model.time import Stamp

KNOWLEDGE = load_knowledge()


def at(seconds, *, utc=False):
    return None if seconds is None else Stamp(float(seconds), 2026, utc)


def step(number, line=None, time=None, **fields):
    """A loss line. It stands on line 10 times its step."""
    line = 10 * number if line is None else line
    time = time if isinstance(time, Stamp) else at(time)
    return Reading(
        **{"text": f"step {number}", "counter": "step", "loss": 2.0} | fields, line=line, step=number, time=time
    )


def steps(*numbers, pace=None, **fields):
    return [step(number, time=pace and number * pace, **fields) for number in numbers]


def drawn(number, line=None, total=100, **fields):
    """A progress bar's line."""
    return step(number, line, total=total, **{"counter": "|", "loss": None, "elapsed": float(number)} | fields)


def said(line, time=None, text="said", **fields):
    return Said(line=line, text=text, time=time if isinstance(time, Stamp) else at(time), **fields)


def notice(line, previous=None, who=(), **values):
    return Notice(line=line, text="", values=values, previous=previous, who=who)


def event(line, form="uncaught", time=None, **fields):
    time = time if isinstance(time, Stamp) else at(time)
    return replace(Event(line, "", "", "", NOBODY, form, line, Life(), Life(), time=time, stamped=bool(time)), **fields)


def sign(marker, line, time=None, *, text="", life=Life(), speaker=NOBODY, **values):  # noqa: B008
    return Sign(marker, line, text, speaker, life, values, time if isinstance(time, Stamp) else at(time))


def log(readings=(), notices=(), events=(), signs=(), *, last=None, gaps=(), name="job.log", rank=None, **fields):
    owner = NOBODY if rank is None else Speaker(rank=rank)
    readings = sorted(readings, key=lambda reading: reading.line)
    series = Series(readings, list(notices), list(gaps), last or (readings[-1] if readings else None))
    kinds = {}
    for found in signs:
        kinds.setdefault(KNOWLEDGE.markers[found.marker].kind, []).append(found)
    speakers = [Speaker(*reading.who) for reading in readings]
    digest = Digest(name, name, owner, [], series=series, facts=fields.pop("facts", []))
    part = Part(digest, 1, list(events), [], {}, speakers, Life(), Life(), None, None, None, None, rank is not None)
    return replace(part.with_marked(kinds), **fields)


def unsampled(**fields):
    part = log(**fields)
    return replace(part, digest=replace(part.digest, series=None))


def job(*parts):
    return job_of(list(parts), KNOWLEDGE)
