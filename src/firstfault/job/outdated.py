"""Leaves out what a scheduler's listing says of other jobs, or of a state that has passed."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Sequence

from msgspec.structs import replace

from firstfault.job.parts import Part
from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import Event, Sign

_NUMBER = re.compile(r"\d+(?:_\d+)?")
_OBJECT = re.compile(r"\bpod/([\w.-]+)")


def without_other_jobs(parts: list[Part]) -> list[Part]:
    """An accounting table may list a whole day. Its rows capture `job` and `state`."""
    tables = {part for part in parts for event in part.events if "state" in event.values and "job" in event.values}
    if not tables:
        return parts
    listed = {line.values["job"] for part in tables for line in _lines_of(part) if _is_row(line)}
    ours = _our_jobs(listed, [part for part in parts if part not in tables], parts)
    return [_with_rows_of(part, ours) if part in tables else part for part in parts]


def _lines_of(part: Part) -> list[Event | Sign]:
    return [*part.events, *part.marked("roster")]


def _is_row(line: Event | Sign) -> bool:
    return "state" in line.values and "job" in line.values


def _our_jobs(listed: set[str], logs: list[Part], parts: list[Part]) -> set[str]:
    """By the number in a log's name or in the scheduler's own lines; a table that stands alone, by its newest job."""
    told = {e.values["job"] for part in parts for e in part.events if "job" in e.values and not _is_row(e)}
    told |= {number for log in logs for number in _NUMBER.findall(log.digest.name.rpartition("/")[2])}
    arrays = {job: job.partition("_")[0] for job in listed}
    if named := {job for job in listed if job in told} or {job for job in listed if arrays[job] in told}:
        return named
    newest = max(arrays.values(), key=int)
    ambiguous = logs and len(set(arrays.values())) > 1
    return set() if ambiguous else {job for job in listed if arrays[job] == newest}


def _with_rows_of(part: Part, jobs: set[str]) -> Part:
    """Without its column of exit codes, only the heading tells a row from a line of some other table."""
    headed = any("table" in sign.values for sign in part.marked("roster"))

    def counts(row: Event) -> bool:
        return row.values["job"] in jobs and (headed or "status" in row.values)

    return replace(part, events=[event for event in part.events if not _is_row(event) or counts(event)])


def passing_rules(knowledge: Knowledge) -> frozenset[str]:
    """The rules that tell of a state, which a later line may end."""
    return frozenset(rule for marker in knowledge.markers.values() for rule in marker.clears)


def without_past_states(part: Part, passing: frozenset[str], knowledge: Knowledge) -> Part:
    """Of each such trouble only the latest report on each pod holds, and only until that pod gets over it."""
    pods = [sign for sign in part.marked("roster") if "pod" in sign.values]
    starts = [sign.line for sign in pods]

    def pod_of(line: Event | Sign) -> str | None:
        return found[1] if (found := _OBJECT.search(line.text)) else _described(pods, bisect(starts, line.line))

    latest = {(event.rule, pod_of(event)): event.line for event in part.events if event.rule in passing}
    for sign in part.marked("recovery"):
        for rule in knowledge.markers[sign.marker].clears:
            if latest.get((rule, pod_of(sign)), sign.line) < sign.line:
                del latest[rule, pod_of(sign)]
    holding = set(latest.values())
    events = [event for event in part.events if event.rule not in passing or event.line in holding]
    return replace(part.with_marked({"recovery": []}), events=events)


def _described(pods: Sequence[Sign], count_above: int) -> str | None:
    return pods[count_above - 1].values["pod"] if count_above else None
