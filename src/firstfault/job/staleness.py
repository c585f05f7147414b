"""Tells the logs of the newest launch from those that an earlier one left in the folder."""

from __future__ import annotations

from firstfault.job.parts import Part
from firstfault.model.lazy import lazy_pattern
from firstfault.model.time import YEAR, Stamp

HOUR = 3600
# How long before the newest log's start another must have ended, to count as left over.
STALE_APPENDED = 5
STALE = 600
STALE_BESIDE_ERRORS = 3 * HOUR  # a log of errors alone may start with the timeout that ends a long wait
STALE_ACROSS_ZONES = 15 * HOUR
ZONE_SLACK = 300
INDIA = 5.5 * HOUR
SAME_LAUNCH = 0.5  # seconds between its notices in two files
# The names that Slurm, PBS and Grid Engine give a job's output.
_SCHEDULERS_NAME = lazy_pattern(r"(?:slurm-(\d{1,12})(?:_\d+)?\.(?:out|err)|\.[oe](\d{2,12}))$")
_NODE = lazy_pattern(r"(?:node|host|worker|server)[-_]?\d+|\d+\.\d+\.\d+\.\d+")


def current_of(parts: list[Part]) -> list[Part]:
    for narrowed in (_of_last_attempt, _not_relaunched, _of_last_job, _not_outdated):
        parts = narrowed(parts)
    return parts


def _of_last_attempt(parts: list[Part]) -> list[Part]:
    last = max(part.digest.attempt or 0 for part in parts)
    return [part for part in parts if part.digest.attempt in (None, last)]


def _not_relaunched(parts: list[Part]) -> list[Part]:
    """A supervisor names its node at each launch, and only a node's latest launch is current."""
    launched = {
        part: (sign.speaker.host, sign.time)
        for part in parts
        if "launch" in part.kinds
        for sign in part.marked("launch")
        if "host" in sign.values and sign.time
    }
    latest: dict[str | None, Stamp] = {}
    for host, time in launched.values():
        if time.after(latest.setdefault(host, time)) > 0:
            latest[host] = time
    earlier = {part for part, (host, time) in launched.items() if latest[host].after(time) > SAME_LAUNCH}
    return [part for part in parts if part not in earlier]


def _of_last_job(parts: list[Part]) -> list[Part]:
    """A scheduler counts its jobs upwards. Two that ran at once may be the nodes of one launch."""
    names = ((part, _SCHEDULERS_NAME.search(part.digest.name[-40:])) for part in parts if not part.one_process)
    jobs = {part: int(found[1] or found[2]) for part, found in names if found}
    if not jobs:
        return parts
    last = max(jobs, key=jobs.__getitem__)
    return [part for part in parts if jobs.get(part, jobs[last]) == jobs[last] or _still_ran(part, last.started)]


def _still_ran(part: Part, time: Stamp | None) -> bool:
    return bool(part.ended and time and part.ended.after(time) > 0)


def _not_outdated(parts: list[Part]) -> list[Part]:
    if _all_overlap(parts):
        return parts
    families = {part: _family(part) for part in parts}
    newest: dict[bytes | None, Part] = {}
    for part in parts:
        # A log that shows no launch, such as facts gathered afterwards, can outdate only its own kind.
        for family in (families[part], None) if _shows_a_launch(part) else (families[part],):
            if part.started and _starts_later(part, newest.setdefault(family, part)):
                newest[family] = part
    rivals = {part: (newest.get(families[part]), newest.get(None)) for part in parts}
    return [part for part in parts if not any(new and _outdates(new, part) for new in rivals[part])] or parts


def _all_overlap(parts: list[Part]) -> bool:
    """Spares a large job the comparison of each log with the newest."""
    starts, ends = [part.started for part in parts if part.started], [part.ended for part in parts if part.ended]
    if len({stamp.year for stamp in (*starts, *ends)} - {None}) > 1:
        return False
    began, ended = [stamp.seconds for stamp in starts] or [0], [stamp.seconds for stamp in ends] or [0]
    return max(began) <= min(ended) and max(ended) - min(began) < YEAR / 2


def _starts_later(part: Part, other: Part) -> bool:
    return bool(part.started and other.started and part.started.after(other.started) > 0)


def _shows_a_launch(part: Part) -> bool:
    return bool(part.progress or part.marked("launch") or part.marked("start") or any(e.exception for e in part.events))


def _outdates(new: Part, old: Part) -> bool:
    if new is old or not new.started or not old.ended or _are_two_streams(new, old):
        return False
    gap = new.started.after(old.ended)
    if new.started.utc != old.ended.utc:
        return gap > STALE_ACROSS_ZONES
    if new.index > old.index and _family(new) == _family(old):
        return gap > STALE_APPENDED  # its fellow has been appended to since
    if _starts_with_an_error(new):  # its start is too poor a witness to tell a zone by
        return gap > (STALE_BESIDE_ERRORS if _node_of(new) == _node_of(old) else STALE_ACROSS_ZONES)
    return gap > STALE and not _in_another_zone(new, old)


def _node_of(part: Part) -> list[str]:
    return _NODE.findall(part.digest.name)


def _are_two_streams(one: Part, other: Part) -> bool:
    names = one.digest.name, other.digest.name
    return names[0].rpartition(".")[0] == names[1].rpartition(".")[0] and names[0][-1].isalpha()


def _starts_with_an_error(part: Part) -> bool:
    return bool(part.events) and part.events[0].life.logged == part.life_at_start.logged


def _in_another_zone(new: Part, old: Part) -> bool:
    """Whether the two logs began together, by clocks that are whole hours apart, or by India's and UTC."""
    apart = new.started.after(old.started) if new.started and old.started else STALE_ACROSS_ZONES
    zones = round(apart / HOUR) * HOUR, INDIA
    return apart < STALE_ACROSS_ZONES and any(abs(apart - zone) < ZONE_SLACK for zone in zones)


def _family(part: Part) -> bytes:
    """Logs whose names differ only in their numbers are of one kind."""
    whole = part.digest.name.encode(errors="replace")
    return whole.translate(None, b"0123456789")
