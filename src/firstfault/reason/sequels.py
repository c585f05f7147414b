"""What happened after each incident: did its process end, did the job go down, or did work go on?"""

from __future__ import annotations

from msgspec.structs import replace

from firstfault.job.parts import REAL_PROGRESS, Part
from firstfault.model.digest import Life
from firstfault.model.time import seconds_from
from firstfault.reason.incidents import CLOCK_SLACK, Incident, Insight, seconds_between

# Ordinary output between an error and the next sign of failure, or the log's end.
AT_ONCE = 3  # lines
SOON = Life(lines=40, logged=12)
CARRIED_ON = Life(lines=250, logged=40)
FLUSHED = 12  # lines of progress that a caught error's process may have had in its buffer
BUFFERED = 60  # lines of progress that may still be flushed after a crash
BACKLOG = 500  # lines of progress that the others may still print once a process is dead
TEARDOWN = 30  # seconds
SURVIVED = 600  # seconds
LONGEST_WAIT = 3700  # seconds
SAME_ZONE = 1800  # seconds between the starts of two logs
OUTLIVED = ("others_went_on", "little_work_after", "work_went_on")
ERROR_STREAMS = ("stderr", "stderr.log", ".err")


class Sequels:
    """Reads each log backwards, measuring the ordinary output from an incident to the next sign of failure."""

    def __init__(self, parts: list[Part]) -> None:
        self._completed = any(part.completed for part in parts)
        self._worked = any(part.progress for part in parts)
        timed = {part: part.last_progress.seconds for part in parts if part.last_progress}
        self._busiest = max(timed, key=timed.__getitem__, default=None)

    def of(self, found: list[Incident]) -> list[Incident]:
        failure, judged = None, []
        for incident in reversed(found):
            after = (failure.events[0].life if failure else incident.part.life).since(incident.events[-1].life)
            sequel = self._after_death(incident, after) if incident.lethal else self._after(incident, after, failure)
            judged.append(replace(incident, sequel=sequel, outlived=sequel in OUTLIVED))
            effect = incident.role in ("wrapper", "victim") and incident.event.form in ("caught", "error")
            failure = incident if sequel not in OUTLIVED and (incident.lethal or effect) else failure
        return judged[::-1]

    def _after_death(self, incident: Incident, after: Life) -> str:
        """Progress after a death may be flushed late, or be others'; or what died was only a helper."""
        last = incident.events[-1]
        at_work = last.life.progress > incident.part.life_at_start.progress
        # A script's own prints may all still be in its buffer when it dies; a logger's are not.
        buffered = at_work or (last.script is not None and not after.logged)
        if after.progress >= (BUFFERED if buffered else REAL_PROGRESS):
            dead = incident.role == "cause" and not (incident.actor and last.own_life.progress)
            missed = incident.is_rank or (at_work and after.progress < BACKLOG)
            return "others_went_on" if dead and missed else "work_went_on"
        if incident.is_rank or incident.is_report:
            return "ended_its_process"
        elsewhere = self._completed and not incident.part.completed and after.lines > AT_ONCE
        if elsewhere or _is_marked_after(incident, "ready"):
            return "work_went_on"
        return "ended_its_process" if _within(after, SOON) else "shortly_before_end"

    def _after(self, incident: Incident, after: Life, failure: Incident | None) -> str:
        part, event = incident.part, incident.event
        if incident.scope == "host":
            return "host_log"
        if _is_marked_after(incident, "ready", "completed"):
            return "work_went_on"
        if after.progress >= (BUFFERED if incident.is_timeout else REAL_PROGRESS if failure else 2):
            flushed = incident.raised and after.progress <= FLUSHED and not after.logged
            return "little_work_after" if flushed else "work_went_on"
        known = incident.insight >= Insight.SPECIFIC and not incident.is_hint and event.form != "mild"
        # However much a process prints on its way out, it takes only seconds. But lines with no time may take any.
        serious = known or incident.is_critical or (incident.raised and 2 * after.logged > after.lines)
        last_word, seconds = serious and not (failure or after.progress), seconds_from(event.time, part.ended)
        torn_down = last_word and seconds is not None and seconds <= TEARDOWN
        if not (torn_down or incident.is_timeout or _within(after, CARRIED_ON)):
            return "work_went_on"
        if failure and failure.is_wait and (seconds_between(incident, failure) or 0) > LONGEST_WAIT:
            return "work_went_on"  # a wait begun then would have timed out sooner
        if self._worked and part.one_process and part.digest.name.endswith(ERROR_STREAMS) and not failure:
            return "work_went_on"  # progress goes to another file
        # Another's work does not clear a log that ends in a serious error, unless a library keeps it on the side.
        if self._clock_ran_on(incident) and not (last_word and part.digest.owner.pid is None):
            return "work_went_on"
        # A logger's line after a vague error shows life, but an unknown one may be followed by a word of farewell.
        farewell = incident.insight == Insight.ERROR and not (failure or after.progress)
        at_once = after.lines <= AT_ONCE and (incident.insight >= Insight.SPECIFIC or not after.logged or farewell)
        if at_once and event.form != "mild":
            return "just_before_failure" if failure else "last_words"
        if not failure and incident.role == "cause" and event.stamped and (seconds or 0) > SURVIVED:
            return "long_before_end"  # a quiet program may work for long on few lines
        # A rank may fall silent while the others print on, until they miss it.
        fell_silent = failure and incident.actor and not incident.events[-1].own_life.logged
        return "shortly_before_end" if torn_down or fell_silent or _within(after, SOON) else "long_before_end"

    def _clock_ran_on(self, incident: Incident) -> bool:
        """Another log shows later work. It must have started with this one, to be in the same zone."""
        busiest = self._busiest
        if not busiest or (seconds_from(incident.event.time, busiest.last_progress) or 0) <= CLOCK_SLACK:
            return False
        return incident.event.stamped and (seconds_from(incident.part.started, busiest.started) or 0) <= SAME_ZONE


def _is_marked_after(incident: Incident, *kinds: str) -> bool:
    held = incident.part.kinds.keys() & kinds
    return bool(held) and any(s.line > incident.events[-1].line for kind in held for s in incident.part.marked(kind))


def _within(life: Life, limit: Life) -> bool:
    return life.lines <= limit.lines and life.logged <= limit.logged
