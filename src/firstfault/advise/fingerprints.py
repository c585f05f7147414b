"""What is the same for the same failure in another job: no rank, host, path, time or size goes in."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from itertools import chain

from firstfault.job.job import Job
from firstfault.model.report import Frame
from firstfault.reason.faults import Fault


def fingerprint_of(fault: Fault, frame: Frame | None, captures: Mapping[str, str], job: Job) -> str:
    place = ""
    if frame and fault.category == "program":
        place = f"{frame.path.rpartition('/')[2]}:{frame.function}"
    elif fault.category == "hang":  # every hang ends in the same few words
        place = f"{_script_of(job)}:{captures.get('function', '')}"
    return _hashed(fault.category, fault.incident.kind, place, captures.get("kernel", ""))


def fingerprint_of_silence(job: Job) -> str:
    """For a hang that only the scheduler ended."""
    return _hashed("hang", "silence", _script_of(job))


def fingerprint_of_place(ground: str, frame: Frame | None) -> str:
    """For a hang that was seen in live processes."""
    return _hashed("hang", ground, f"{frame.path.rpartition('/')[2]}:{frame.function}" if frame else "")


def _script_of(job: Job) -> str:
    """The name of the Python script that was launched, if the command or a traceback gives it."""
    traced = (event.script or "" for part in job.parts for event in part.events)
    paths = chain((job.facts.value("command") or "").split(), traced)
    return next((path.rpartition("/")[2] for path in paths if path.endswith(".py") and "-packages/" not in path), "")


def _hashed(*parts: str) -> str:
    text = "\n".join(parts).encode(errors="replace")
    return f"{zlib.crc32(text):08x}{zlib.adler32(text) & 0xFFFF:04x}"
