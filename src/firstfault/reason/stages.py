"""A script that runs stages in a row may go on after one has failed; the later ones then miss its output."""

from __future__ import annotations

from firstfault.job.parts import Part
from firstfault.knowledge.weights import MISSING_FILES, MISSING_INPUTS
from firstfault.model.time import seconds_from
from firstfault.reason.analysis import Analysis
from firstfault.reason.incidents import Incident

NEXT_STAGE_WITHIN = 900  # seconds


def first_failing_stage(analyses: dict[int, Analysis]) -> int:
    """The launch to diagnose: the last, unless that only failed because an earlier stage did."""
    *earlier, chosen = analyses
    while earlier and _wanted_output_of(analyses[chosen], analyses[earlier[-1]]):
        chosen = earlier.pop()
    return chosen


def possible_supplier(analyses: dict[int, Analysis], chosen: int) -> int | None:
    """Where the chosen launch only lacks an input: the last before it in its log that failed in another way."""
    miss = analyses[chosen].faults[0].incident if analyses[chosen].faults else None
    if not miss or not _misses_a_file(miss):
        return None
    for index in (index for index in reversed(analyses) if index < chosen):
        failure = analyses[index].faults[0].incident if analyses[index].faults else None
        if not failure or failure.part.digest is not miss.part.digest:
            break
        if not _misses_a_file(failure):
            return index
    return None


def _wanted_output_of(later: Analysis, earlier: Analysis) -> bool:
    if not later.faults or not earlier.faults:
        return False
    miss, failure = later.faults[0].incident, earlier.faults[0].incident
    if failure.category == "stopped" or not _is_next_stage(miss, failure):
        return False
    # Within one batch job nobody has mended anything, and empty input can raise nearly any error.
    return _misses_a_file(miss) or (miss.category == "program" and bool(_jobs_of(miss.part) & _jobs_of(failure.part)))


def _is_next_stage(miss: Incident, failure: Incident) -> bool:
    """The same script, run again, is a person's next try."""
    soon = (seconds_from(failure.part.ended, miss.part.started) or 0) <= NEXT_STAGE_WITHIN
    scripts = [{event.script for event in incident.events} - {None} for incident in (miss, failure)]
    return miss.part.digest is failure.part.digest and soon and all(scripts) and scripts[0].isdisjoint(scripts[1])


def _misses_a_file(incident: Incident) -> bool:
    endings = MISSING_INPUTS if incident.category == "storage" else MISSING_FILES
    return any(event.exception.endswith(endings) for event in incident.events if event.exception)


def _jobs_of(part: Part) -> set[str]:
    return {event.values["job"] for event in part.events if "job" in event.values}
