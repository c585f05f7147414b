"""Sorts the parts of all logs into launches."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from firstfault.job.endings import with_ending
from firstfault.job.outdated import passing_rules, without_other_jobs, without_past_states
from firstfault.job.parts import Part, split_after
from firstfault.job.restarts import is_launchers_verdict, restarted
from firstfault.job.seams import uncut
from firstfault.job.staleness import current_of
from firstfault.knowledge.base import Knowledge
from firstfault.model.digest import Digest
from firstfault.model.time import seconds_from

MOST_LAUNCHES = 2000
RESTART = 2  # seconds after a verdict within which a survivor's last step may still be logged


def split_launches(digests: Sequence[Digest], knowledge: Knowledge) -> list[list[Part]]:
    """Oldest first. A host's own log outlives launches, and goes with each."""
    passing = passing_rules(knowledge)
    logs: list[list[Part]] = []
    shared: list[Part] = []
    is_of_hosts = cache(lambda rule: rule and knowledge.rules[rule].scope == "host")
    for digest in digests:
        parts = uncut(digest, knowledge)
        events = parts[0].events if len(parts) == 1 else [event for part in parts for event in part.events]
        rules = {event.rule for event in events}
        if not rules.isdisjoint(passing):
            parts = [without_past_states(part, passing, knowledge) for part in parts]
        if any(map(is_of_hosts, rules)) and _is_host_log(parts, knowledge):
            shared += parts
        elif len(parts) == 1 and len(events) < 2 and parts[0].kinds.keys().isdisjoint(("completed", "shutdown")):
            logs.append(parts)  # most of a large job's files
        else:
            logs.append(_finished([attempt for part in parts for attempt in restarted(part, knowledge)], knowledge))
    twins = _twins(logs)
    logs = [_split_by_twin(parts, twins[parts[0]], knowledge) if parts[0] in twins else parts for parts in logs]
    launches = _peeled(logs) or [[]]
    return [without_other_jobs(_with_quiet_twins(parts, twins) + shared) for parts in launches]


def _finished(parts: list[Part], knowledge: Knowledge) -> list[Part]:
    parts = [with_ending(part, knowledge) if part.marked("completed") else part for part in parts]
    ends = [*(part.line for part in parts[1:]), parts[-1].end]
    return [replace(part, index=index, end=end) for index, (part, end) in enumerate(zip(parts, ends, strict=True))]


def _is_host_log(parts: list[Part], knowledge: Knowledge) -> bool:
    events = [event for part in parts for event in part.events]
    return not any(event.exception or (event.rule and knowledge.rules[event.rule].scope == "job") for event in events)


def _peeled(logs: list[list[Part]]) -> list[list[Part]]:
    """Takes the newest launch off the ends of the logs, again and again."""
    launches: list[list[Part]] = []
    while logs and len(launches) < MOST_LAUNCHES:
        launches.append(current_of([parts[-1] for parts in logs]))
        taken = set(launches[-1])
        logs = [rest for parts in logs if (rest := parts[:-1] if parts[-1] in taken else parts)]
    return launches[::-1]


def _twins(logs: list[list[Part]]) -> dict[Part, Part]:
    """For the parts of a job's .out or .err, the other stream, where that shows no seam of its own."""
    pairs: dict[str, list[list[Part]]] = {}
    for parts in logs:
        if parts[0].digest.name.endswith((".out", ".err")):
            pairs.setdefault(parts[0].digest.name[:-4], []).append(parts)
    return {
        part: other[0]
        for pair in pairs.values()
        if len(pair) == 2
        for parts, other in (pair, pair[::-1])
        if len(other) == 1
        for part in parts
    }


def _split_by_twin(parts: list[Part], twin: Part, knowledge: Knowledge) -> list[Part]:
    """A launcher that gives up says so. If it does not, and the other stream shows work later on, it restarted."""
    for last in parts[-1].events[-1:]:
        if is_launchers_verdict(last) and (seconds_from(last.time, twin.last_progress) or 0) > RESTART:
            return _finished([*parts[:-1], *split_after(parts[-1], last)], knowledge)
    return parts


def _with_quiet_twins(parts: list[Part], twins: dict[Part, Part]) -> list[Part]:
    """A stream that holds only start-up lines may be any of the launches' that the other stream shows."""
    quiet = {twin: None for part in parts if (twin := twins.get(part)) and not (twin.events or twin.progress)}
    present = {part.digest.name for part in parts} if quiet else set()
    return parts + [twin for twin in quiet if twin.digest.name not in present and not twin.completed]
