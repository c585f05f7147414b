"""What speaks for and against each candidate, and for and against "the job did not fail"."""

from __future__ import annotations

from collections.abc import Iterator

from firstfault.job.parts import Part
from firstfault.knowledge.weights import PLAIN_BUGS
from firstfault.reason.edges import SYMPTOMS
from firstfault.reason.findings import Finding
from firstfault.reason.incidents import Incident, Insight

EXCUSES = frozenset(("failed_request", "orderly_shutdown", "ignored", "in_good_run"))
SERIOUS = ("network", "hardware", "kernel-fault")  # even as a warning, if it is the last word
LIKE_START = 40  # characters, after which an error may quote the data


class Features:
    """Holds what is true of the whole launch, by which one incident is judged."""

    def __init__(
        self, incidents: list[Incident], parts: list[Part], hang: Finding | None, good: list[Incident], *, silent: bool
    ) -> None:
        served = any(part.marked("ready") for part in parts)
        gave_up = any(i.wrapped and not (i.outlived or i.is_report or i.follows) for i in incidents)
        self._completed = any(part.completed for part in parts)
        self._worked = served or any(part.progress for part in parts)
        self._shut_down = served and any(part.marked("shutdown") for part in parts)
        self._kept_serving = served and not gave_up
        self._survived = {incident.kind[:LIKE_START] for incident in incidents if incident.outlived}
        self._harmless = {(incident.event.template, incident.lethal) for incident in good}
        self._absence = hang.confidence if hang and hang.culprits else None
        self._silent = silent
        self._crashed = any(i.lethal and not (i.outlived or i.follows or i.category == "stopped") for i in incidents)
        self._job_logs = set(parts) - {incident.part for incident in incidents if incident.scope == "host"}

    def of(self, incident: Incident) -> tuple[str, ...]:
        """What it says, then what happened after it, then anything else."""
        event, is_cause = incident.event, incident.role == "cause"
        survivable = is_cause and not (incident.lethal or incident.outlived)
        # An effect is no likelier to be the cause for being close to the end.
        effect = not (is_cause or incident.outlived)
        holds = {
            incident.sequel: not effect,
            "went_down": effect and not incident.is_wait and (incident.lethal or incident.raised),
            "rank_proven_absent": effect and incident.is_wait and self._absence == "high",
            "rank_likely_absent": effect and incident.is_wait and self._absence == "medium",
            "after_other_trouble": incident.follows,
            "secondhand": is_cause and incident.is_report and not incident.part.marked("fact"),
            "long_silence": self._silent and incident.category == "stopped",
            "beside_a_crash": self._crashed and incident.sequel == "never_recovered",
            "torn": incident.torn,
            "ignored": event.form == "ignored",
            "in_good_run": (event.template, incident.lethal) in self._harmless,
            "orderly_shutdown": self._shut_down and _is_part_of_shutdown(incident),
            "routine": survivable and incident.kind[:LIKE_START] in self._survived,
            "failed_request": survivable and self._kept_serving and incident.insight <= Insight.VAGUE,
        }
        return (_says(incident), *(name for name, true in holds.items() if true))

    def of_no_failure(self, judged: dict[Incident, tuple[str, ...]]) -> Iterator[str]:
        # An error that repeats is routine only for a job that got to work in spite of it.
        excuses = EXCUSES | {"routine"} if self._worked else EXCUSES
        counted = [i for i, features in judged.items() if not i.outlived and excuses.isdisjoint(features)]
        if self._completed:
            yield "completed"
            counted = [incident for incident in counted if incident.role not in ("victim", "aftermath")]
        if any(incident.lethal or incident.sequel == "never_recovered" for incident in counted):
            yield "died_or_ruined"
        elif any(map(self._is_bad_ending, counted)):
            yield "ends_in_errors"

    def _is_bad_ending(self, incident: Incident) -> bool:
        form, insight = incident.event.form, incident.insight
        if incident.is_hint or incident.sequel == "long_before_end":
            return False
        if incident.scope == "host":
            dated = incident.event.stamped and any(part.ended for part in self._job_logs)
            return incident.role == "cause" and (dated or not self._job_logs)
        if insight == Insight.AFTERMATH:
            return not self._worked
        if form == "mild":
            return insight == Insight.VAGUE and incident.category in SERIOUS
        if insight == Insight.ERROR or (form == "plain" and insight == Insight.VAGUE):
            # A job that was at work may log any error and go on; one that never got there has little else to show.
            gave_up = incident.is_critical and incident.event.life.progress == incident.part.life.progress
            last = incident.sequel == "last_words" or gave_up or not self._worked
            return last and (form == "error" or incident.rule is not None)
        return True


def _says(incident: Incident) -> str:
    form, insight = incident.event.form, incident.insight
    if incident.role == "aftermath" or (incident.role != "cause" and incident.is_hint):
        return "aftermath"
    if incident.role == "victim":
        return "timeout" if incident.is_timeout else "lost_peer"
    if incident.role == "wrapper":
        return "relayed_fault" if incident.is_relayed else "wrapper"
    if insight == Insight.ERROR:
        return "unknown_error"
    slight = form in ("plain", "mild") and insight < Insight.SPECIFIC
    if slight or (incident.is_hint and (form, incident.sequel) != ("caught", "just_before_failure")):
        return "often_harmless"
    if insight == Insight.EXCEPTION:
        # A None is as often what a loader returns for a missing file, or a setting that was left out.
        plain = incident.event.exception in PLAIN_BUGS and "'NoneType'" not in incident.event.message
        return "plain_bug" if plain and incident.lethal else "exception"
    # A vague exception leaves its reason open, but not whose it is or of what kind, unless it can be a symptom.
    fatal = incident.raised and incident.sequel in ("ended_its_process", "just_before_failure")
    if insight == Insight.VAGUE and (incident.category in SYMPTOMS or not fatal):
        return "vague_cause"
    return "root_cause" if insight == Insight.ROOT else "known_cause"


def _is_part_of_shutdown(incident: Incident) -> bool:
    if incident.category == "stopped" or (incident.role == "victim" and not incident.is_wait):
        return True
    return incident.is_after_shutdown if incident.part.marked("shutdown") else incident.role != "cause"
