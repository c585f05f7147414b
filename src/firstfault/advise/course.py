"""Adds to a report how far the job got, and what went wrong with its course."""

from __future__ import annotations

from msgspec.structs import replace

from firstfault.advise.concerns import concern_of
from firstfault.advise.fingerprints import fingerprint_of_silence
from firstfault.advise.leaks import leaks_of
from firstfault.advise.naming import quote, who
from firstfault.advise.progress import cite, duration, place_of, progress_of
from firstfault.advise.values import inert
from firstfault.job.job import Job
from firstfault.job.phases import phase_by_steps
from firstfault.model.course import Concern
from firstfault.model.report import Cause, Report
from firstfault.model.text import Text
from firstfault.reason.analysis import Analysis
from firstfault.reason.concerns import worries_of
from firstfault.reason.numeric import divergence_of
from firstfault.reason.silence import Silence, silence_before_error
from firstfault.reason.stacks import is_dump

LONGEST_QUOTED = 100

NO_FAILURE_BUT = Text("No failure, but: {concern}", "没有故障，但需注意：{concern}")
HUNG_AFTER = Text(
    "The job hung after {place}, and was stopped {duration} later", "作业在{place}之后卡住，{duration}后被终止"
)
HUNG_STARTING = Text(
    "The job hung while starting, and was stopped {duration} later", "作业在启动阶段卡住，{duration}后被终止"
)
HUNG_WITHOUT = Text("The job hung at {place}, which {who} never reached", "作业卡在{place}，{who} 始终没有到达该步")
NOT_SLOW = Text(
    "It had stopped making progress before it was ended, so more time will not help.",
    "作业在被终止之前就已不再有进展，延长时间无济于事。",
)
SILENT_SINCE = Text("It printed nothing after {time}.", "{time} 之后再无任何输出。")
LAST_LINE = Text("Its last line was: {text}", "最后一行输出是：{text}")
SILENT_AFTER = Text("No output for {duration} after {place}", "{place}之后 {duration}没有输出")
SILENT_AT_START = Text("No output for {duration} during start-up", "启动阶段 {duration}没有输出")


def with_course(report: Report, analysis: Analysis) -> Report:
    job, cause = analysis.job, report.cause
    hung = analysis.faults[0].silence if cause else None
    stopped = cause is not None and cause.category == "stopped"
    silence = analysis.silence if cause else None
    worries = worries_of(job, cut_short=stopped or hung is not None)
    concerns = [*leaks_of(job), *(concern_of(worry, job) for worry in worries)]
    if cause and cause.category == "numeric" and (divergence := divergence_of(job)):
        from firstfault.advise.divergence import with_divergence

        cause = with_divergence(cause, divergence, job)
        concerns = [concern for concern in concerns if concern.kind not in ("loss-spike", "skipped-steps")]
    elif cause and hung:
        cause = _as_hang(cause, hung, job)
        concerns = [*_stall(hung, job), *concerns]
    elif cause and is_dump(analysis.faults[0].incident):
        stops = [quote(incident.part, incident.event) for incident in analysis.live if incident.category == "stopped"]
        cause = replace(cause, evidence=(*stops[:1], *cause.evidence))
    summary = headed_by(concerns[0]) if concerns else report.summary
    return replace(
        report,
        cause=cause,
        summary=cause.title if cause else summary,
        last_phase=phase_by_steps(report.last_phase, job.course, failed=cause is not None),
        progress=progress_of(job.course, silence.seconds if silence else silence_before_error(job) if cause else None),
        concerns=tuple(concerns),
    )


def title_of_silence(silence: Silence, job: Job) -> Text:
    lead, behind = job.course.lead, [job.roster.of_rank(rank) for rank in silence.behind]
    wording = HUNG_WITHOUT if behind else HUNG_AFTER if lead else HUNG_STARTING
    place = place_of(lead.last, lead) if lead else ""
    return wording.fill(place=place, duration=duration(silence.seconds or 0), who=who(behind, job.roster))


def _as_hang(cause: Cause, silence: Silence, job: Job) -> Cause:
    """The scheduler's line stays the first evidence: it is what the user saw."""
    lead, last = job.course.lead, silence.last
    evidence = cite(silence.part, last)
    notes = [SILENT_SINCE.fill(time=last.time.iso().lstrip("-").replace("T", " "))] if last.time else []
    if not lead:
        notes.append(LAST_LINE.fill(text=inert(evidence.text[-LONGEST_QUOTED:])))
    return replace(
        cause,
        title=title_of_silence(silence, job),
        evidence=(*cause.evidence[:1], evidence),
        explanation=NOT_SLOW,
        notes=tuple(notes),
        hypotheses=(),
        fingerprint=fingerprint_of_silence(job),
        step=job.course.last_step,
    )


def _stall(silence: Silence, job: Job) -> list[Concern]:
    if silence.seconds is None:
        return []
    lead, lasted = job.course.lead, duration(silence.seconds)
    title = SILENT_AFTER.fill(duration=lasted, place=place_of(lead.last, lead)) if lead else SILENT_AT_START
    evidence = (cite(silence.part, silence.last),)
    return [Concern(kind="stall", title=title.fill(duration=lasted), step=job.course.last_step, evidence=evidence)]


def headed_by(concern: Concern) -> Text:
    """The summary of a job that has not failed."""
    title = concern.title
    return NO_FAILURE_BUT.fill(concern=Text(title if title[:2].isupper() else title[0].lower() + title[1:], title.zh))
