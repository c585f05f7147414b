"""From digests to the report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from firstfault.advise.causes import cause_of, headline_of
from firstfault.advise.course import title_of_silence, with_course
from firstfault.advise.effects import consequences_of, effects_of
from firstfault.advise.facts import with_facts
from firstfault.advise.timeline import timeline_of
from firstfault.advise.values import inert
from firstfault.job.endings import seconds_of
from firstfault.job.facts import Papers
from firstfault.job.job import job_of
from firstfault.job.launches import split_launches
from firstfault.job.phases import last_phase, milestones_of
from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.prose import expand
from firstfault.model.digest import Digest
from firstfault.model.errors import InputError
from firstfault.model.report import ABRIDGED, Cause, Launch, Report
from firstfault.model.text import Text, verbatim
from firstfault.privacy.secrets import redact
from firstfault.reason.analysis import Analysis, analyse
from firstfault.reason.stages import first_failing_stage, possible_supplier

if TYPE_CHECKING:
    from firstfault.model.findings import Finding, Setting

MOST_LISTED = 30  # launches
MOST_FACTS = 12
MOST_SETTINGS = 4

NO_SUCH_LAUNCH = Text(
    "there is no launch {number}: these logs hold {count}", "没有第 {number} 次启动：这些日志中共有 {count} 次"
)
ENDED_WELL = Text("No failure: the job ran to its end", "没有故障：作业已正常结束")
NO_FAILURE = Text("No failure in these logs", "这些日志中没有故障")
JUST_STOPS = Text(
    "No failure in these logs, but no sign that the job ended", "这些日志中没有故障，但也没有作业结束的迹象"
)
AT_LAST_STEP = Text("No failure: the job reached its last step", "没有故障：作业已运行到最后一步")
SURVIVED = Text(
    "Errors with no sign that they ended the job: {count}, the last at {file}:{line}.",
    "日志中有 {count} 条错误，但没有迹象表明作业因此结束；最后一条位于 {file}:{line}。",
)
EARLIER_STAGE = Text(
    "{count} later {count:stage|stages} failed too, probably for want of what this one should have written.",
    "之后的 {count} 个阶段也失败了，很可能是因为缺少本阶段应当生成的文件。",
)
EARLIER_FAILURE = Text(
    "Launch {number} failed earlier, and may have been meant to write what is missing: see `--launch {number}`.",
    "此前的第 {number} 次启动已经失败，缺少的内容可能本应由它生成：可用 `--launch {number}` 查看。",
)
IF_DEAD = Text(
    "If the job is dead, it was killed without a word: add the launcher's or scheduler's output and `dmesg -T`.",
    "若作业其实已经退出，说明它被杀死时没有留下输出：请补充启动器或调度器的输出以及 `dmesg -T`。",
)
IF_STUCK = Text(
    "If it is stuck, run `firstfault inspect` on its node while it still hangs,"
    " or rerun under `firstfault run --hang-timeout 600 --`.",
    "若作业卡住了，请趁它仍在运行时到其节点上执行 `firstfault inspect`，"
    "或用 `firstfault run --hang-timeout 600 --` 重新运行。",
)
SETTING = Text("This job sets {key} to {value} ({file}:{line}).", "本作业的 {key} 设置为 {value}（{file}:{line}）。")
FINDING = Text("The settings have an error of their own: {message}", "配置本身也有错误：{message}")


def conclude(
    digests: Sequence[Digest],
    knowledge: Knowledge,
    *,
    launch: int | None = None,
    settings: Sequence[tuple[str, Setting]] = (),
    findings: Sequence[Finding] = (),
    good: Sequence[Digest] = (),
    papers: Papers | None = None,
    good_papers: Papers | None = None,
    why: bool = False,
) -> Report:
    launches = split_launches([digest for digest in digests if not digest.records], knowledge)
    if launch is not None and not 1 <= launch <= len(launches):
        raise InputError(NO_SUCH_LAUNCH.fill(number=launch, count=len(launches)))
    wanted = {*range(len(launches))[-MOST_LISTED:], (launch or len(launches)) - 1}
    baseline = _baseline(good, good_papers, knowledge) if good else None
    analyses = {
        index: analyse(job_of(launches[index], knowledge, papers), knowledge, baseline) for index in sorted(wanted)
    }
    analyses = _without_copies(analyses, launch)
    chosen = launch - 1 if launch else first_failing_stage(analyses)
    report = _report(analyses[chosen], knowledge)
    report = with_facts(with_course(report, analyses[chosen]), analyses[chosen], baseline, knowledge)
    if any(digest.records or digest.issued for digest in digests):
        from firstfault.advise.inspection import with_inspections

        report = with_inspections(report, digests, launches, chosen)
    if report.cause and (supplier := possible_supplier(analyses, chosen)) is not None:
        report = replace(report, cause=_doubted(report.cause, EARLIER_FAILURE.fill(number=supplier + 1)))
    if why:
        from firstfault.advise.why import candidates_of

        report = replace(report, candidates=candidates_of(analyses[chosen], knowledge))
    later = sum(index > chosen for index in analyses) if launch is None else 0
    return replace(
        report,
        cause=report.cause and _with_settings(report.cause, knowledge, settings, findings),
        notes=(*([EARLIER_STAGE.fill(count=later)] if later else []), *report.notes),
        launches=tuple(
            _launch(index, analyses[index], index == chosen, knowledge) for index in analyses if len(analyses) > 1
        ),
        warnings=(*report.warnings, *([ABRIDGED] if any(digest.abridged for digest in digests) else [])),
    )


def _doubted(cause: Cause, why: Text) -> Cause:
    confidence = "medium" if cause.confidence == "high" else cause.confidence
    return replace(cause, confidence=confidence, notes=(*cause.notes, why))


def _baseline(good: Sequence[Digest], papers: Papers | None, knowledge: Knowledge) -> Analysis:
    """The good run's last launch that did work: its log may end in a banner flushed at exit, or a failed retry."""
    launches = split_launches([digest for digest in good if not digest.records], knowledge)
    worked = next((parts for parts in reversed(launches) if any(part.progress for part in parts)), launches[-1])
    return analyse(job_of(worked, knowledge, papers), knowledge)


def _without_copies(analyses: dict[int, Analysis], launch: int | None) -> dict[int, Analysis]:
    """A post may hold the same log twice, down to its times: that is one launch."""
    seen: dict[object, int] = {}
    for index, analysis in analyses.items():
        event = analysis.faults[0].incident.event if analysis.faults else None
        key = (event.text, event.time) if event and event.time and event.stamped and index + 1 != launch else index
        seen.setdefault(key, index)
    return {index: analyses[index] for index in seen.values()}


def _report(analysis: Analysis, knowledge: Knowledge) -> Report:
    parts = analysis.parts
    causes = [cause_of(fault, analysis, knowledge) for fault in analysis.faults]
    effects, milestones = effects_of(analysis), milestones_of(parts, knowledge)
    ended_well, titles = analysis.ended_well, {cause.title for cause in causes}
    return Report(
        outcome="failed" if causes else "no-failure",
        ended=True
        if ended_well or (causes and any(i.lethal or i.role == "aftermath" for i in analysis.live))
        else None,
        cause=causes[0] if causes else None,
        summary=causes[0].title if causes else _calm_summary(analysis),
        other_causes=tuple(causes[1:]),
        consequences=tuple(each for each in consequences_of(effects, analysis) if each.title not in titles),
        notes=tuple(dict.fromkeys(_notes(analysis, knowledge))),
        next_steps=() if causes or ended_well or analysis.job.course.at_last_step else (IF_DEAD, IF_STUCK),
        last_phase=last_phase(milestones, parts),
        seconds=_seconds(analysis),
        timeline=timeline_of(causes, effects, milestones, analysis),
        versions={name: redact(value) for name, value in _versions(analysis)},
        hosts=analysis.roster.hosts,
    )


def _calm_summary(analysis: Analysis) -> Text:
    if analysis.ended_well:
        return ENDED_WELL
    if analysis.job.course.at_last_step:
        return AT_LAST_STEP
    return NO_FAILURE if any(part.marked("ready") for part in analysis.parts) else JUST_STOPS


def _versions(analysis: Analysis) -> Iterator[tuple[str, str]]:
    for found in (sign.values for part in analysis.parts for sign in part.marked("version")):
        if found.keys() >= {"package", "release"}:
            yield found["package"], found["release"]
        else:
            yield from ((name, value) for name, value in found.items() if name != "thread")


def _notes(analysis: Analysis, knowledge: Knowledge) -> Iterator[Text]:
    latest = {
        (part, sign.marker, sign.values.get("fact") or sign.line): sign
        for part in analysis.parts
        for sign in part.marked("fact")
    }
    for sign in list(latest.values())[-MOST_FACTS:]:
        values = {name: redact(value) for name, value in sign.values.items()}
        title = knowledge.markers[sign.marker].title
        yield expand(title, values) if title else verbatim(inert(values.get("fact", "")))
    errors = [
        incident for incident in analysis.incidents if incident.event.form in ("uncaught", "fatal", "caught", "error")
    ]
    if errors and not analysis.faults:
        count, last = sum(error.event.count for error in errors), errors[-1]
        file, line = last.part.digest.place(last.event.line)
        yield SURVIVED.fill(count=count, file=inert(file), line=line)


def _seconds(analysis: Analysis) -> float | None:
    host_logs = {incident.part for incident in analysis.incidents if incident.scope == "host"}
    return seconds_of(part for part in analysis.parts if part not in host_logs)


def _launch(index: int, analysis: Analysis, diagnosed: bool, knowledge: Knowledge) -> Launch:
    part = max(analysis.parts, key=lambda part: part.index)
    file, line = part.digest.place(part.line)
    return Launch(
        number=index + 1,
        diagnosed=diagnosed,
        outcome="failed" if analysis.faults else "no-failure",
        summary=_headline(analysis, knowledge),
        file=file,
        line=line,
        started=part.started.iso() if part.started else None,
    )


def _headline(analysis: Analysis, knowledge: Knowledge) -> Text:
    if not analysis.faults:
        return _calm_summary(analysis)
    fault = analysis.faults[0]
    return title_of_silence(fault.silence, analysis.job) if fault.silence else headline_of(fault, analysis, knowledge)


def _with_settings(
    cause: Cause, knowledge: Knowledge, settings: Sequence[tuple[str, Setting]], findings: Sequence[Finding]
) -> Cause:
    keys = knowledge.rules[cause.rule].settings if cause.rule else ()
    bearing = {setting.key: (file, setting) for file, setting in reversed(settings) if setting.key in keys}
    notes = [
        SETTING.fill(key=key, value=inert(redact(setting.value)[:80]), file=file, line=setting.line)
        for key in keys
        for file, setting in ([bearing[key]] if key in bearing else [])
    ]
    errors = [FINDING.fill(message=finding.title) for finding in findings if finding.severity == "error"]
    return replace(cause, notes=(*cause.notes, *notes[:MOST_SETTINGS], *errors[:MOST_SETTINGS]))
