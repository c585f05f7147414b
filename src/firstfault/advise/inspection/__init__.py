"""Adds to a report what watching the job's live processes showed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from firstfault.advise.course import headed_by
from firstfault.advise.inspection.gaps import gaps_in
from firstfault.advise.inspection.hangs import hang_of, lanes_of, where_they_stand
from firstfault.advise.inspection.pace import concerns_of, late_ranks_in, notes_on_pace
from firstfault.advise.inspection.words import cite, name_shown, place_named, who
from firstfault.advise.naming import sentence
from firstfault.advise.progress import duration
from firstfault.job.parts import Part
from firstfault.model.course import Concern
from firstfault.model.digest import Digest
from firstfault.model.inspection import Inspection, Record
from firstfault.model.report import Cause, Report
from firstfault.model.text import Text
from firstfault.reason.inspection.launches import records_of, went_on
from firstfault.reason.inspection.stuck import Standstill, by_place, standstill_of
from firstfault.reason.inspection.views import View, views_of, world_of

_CONFIDENCES = ("low", "medium", "high")
_CAUSES_THAT_A_HANG_EXPLAINS = ("hang", "stopped", "unknown")

NOTHING_STANDS_OUT = Text(
    "No failure: the job is running, and no rank stands out", "没有故障：作业正在运行，各 rank 均无异常"
)
NO_SIGN = Text("No sign of a hang, as far as can be told without stacks", "在没有调用栈的情况下，未发现卡死的迹象")
IDLE_SERVER = Text("No failure: the server is waiting for requests", "没有故障：服务正在等待请求")
ALL_ENDED = Text("The job ended while it was watched", "作业在观察期间已结束")
AT_WORK = Text(
    "Not stuck: the others wait for {who}, which {who:is|are} at work in {place}",
    "并未卡死：其他 rank 在等待 {who}，而它正在执行 {place}",
)
MOTIONLESS = Text(
    "No rank moved in {duration}, which may be a hang or one long step",
    "{duration}内所有 rank 都没有动静，可能是卡死，也可能只是某一步耗时较长",
)
WATCH_LONGER = Text(
    "Inspect again with `--seconds` well above the time that a step takes.",
    "请再次执行 inspect，并把 `--seconds` 设为远大于单步耗时。",
)
AFTER_ERROR = Text(
    "The job's output shows an error, which may have led to this: {title}.",
    "作业的输出中有一个错误，卡死可能由它引起：{title}。",
)
EARLIER = Text(
    "The job got over what {file} shows, or it was another launch: {title}.",
    "{file} 记录的情况此后已恢复，或属于另一次启动：{title}。",
)
WATCHED = Text("Watched {count} {count:rank|ranks} for {duration}.", "共观察 {count} 个 rank，历时 {duration}。")
QUIET = Text(
    "The job's output ({file}) was last written {duration} before.",
    "作业的输出（{file}）最后一次写入是在 {duration}之前。",
)


def report_of_running(records: Sequence[Record], logs: Report | None = None) -> Report:
    """`logs` is the report on the job's output. The job lives, so no error in them has ended it."""
    views = views_of(records)
    report = logs or Report(outcome="no-failure", ended=None, cause=None, summary=NOTHING_STANDS_OUT)
    if not any(view.process.ended for view in views) and not (report.cause and report.cause.category == "numeric"):
        calm = {"cause": None, "other_causes": (), "consequences": (), "timeline": (), "launches": ()}
        report = replace(report, outcome="no-failure", ended=None, **calm)
    still = standstill_of(views)
    report = replace(report, summary=report.summary if report.cause else _calm_summary(views, still), next_steps=())
    gaps = list(gaps_in(views))
    unexplained, report = report.cause is None, _with_findings(report, views, still)
    if unexplained and report.cause and logs and logs.cause:
        report = replace(report, cause=_after_error(report.cause, logs.cause))
    return replace(
        report,
        notes=(*_how_watched(views), *report.notes),
        warnings=(*(warning for warning, _ in gaps), *report.warnings),
        next_steps=(*report.next_steps, *(step for _, step in gaps if step)),
    )


def with_inspections(
    report: Report, digests: Sequence[Digest], launches: Sequence[Sequence[Part]], chosen: int
) -> Report:
    """For records among the logs. The report is of the `chosen` launch, which may have outlived what they saw."""
    report = _with_concerns(report, [*late_ranks_in([part.digest for part in launches[chosen]])])
    if not (records := records_of(chosen, launches, [record for digest in digests for record in digest.records])):
        return report
    if not launches[chosen]:
        return report_of_running(records)
    views, cause = views_of(records), report.cause
    still = standstill_of(views)
    if any(record.inspection.stalled is not None for record in records):  # a supervisor's, which takes stalls back
        holds = cause is not None and cause.category == "hang"
    else:
        is_open = cause.category in _CAUSES_THAT_A_HANG_EXPLAINS if cause else not report.ended
        holds = is_open and not went_on(launches[chosen], records)
        if holds and not cause:
            return report_of_running(records, report)
    if still and not holds:
        is_news = still.is_hang and not views[0].record.inspection.stalled
        return replace(report, notes=(_earlier(still), *report.notes)) if is_news else report
    steps = (step for _, step in gaps_in(views) if step and still)
    return _with_findings(replace(report, next_steps=(*report.next_steps, *steps)), views, still)


def concerns_in(inspections: Sequence[Inspection]) -> tuple[Concern, ...]:
    """What slows a job that has not stalled."""
    return tuple(concerns_of(views_of(Record(each.host, 1, each) for each in inspections)))


def listing_of(inspection: Inspection) -> str:
    """Every stack in full, for people."""
    ranks = views_of([Record(inspection.host, 1, inspection)])
    lines = []
    for views in (ranks, [helper for rank in ranks for helper in rank.helpers]):
        for group in by_place([view for view in views if view.spots]):
            numbered = all(view.process.rank is not None for view in group)
            label = "rank" if numbered else "pid" if views is ranks else "child pid"
            numbers = ", ".join(str(view.process.rank if numbered else view.process.pid) for view in group)
            frames = (f"    {frame.path}:{frame.line} in {frame.function}" for frame in group[0].spots[0].frames[::-1])
            lines += [f"{label} {numbers}, innermost first", *frames, ""]
    return "".join(f"{line}\n" for line in lines)


def _with_findings(report: Report, views: list[View], still: Standstill | None) -> Report:
    hosts = tuple(sorted({*report.hosts, *(name_shown(view.record.inspection.host) for view in views)} - {""}))
    report = replace(report, hosts=hosts)
    if still and still.is_hang:
        return _with_hang(report, still, hang_of(still, whole=len(views) == world_of(views)))
    if still:
        concerns, notes = _doubts(still), [*map(sentence, where_they_stand(still.others))]
    else:
        concerns, notes = [*concerns_of(views)], [] if report.cause else [*notes_on_pace(views)]
    return _with_concerns(replace(report, notes=(*notes, *report.notes)), concerns)


def _with_concerns(report: Report, first: list[Concern]) -> Report:
    concerns = (*first, *report.concerns)
    summary = headed_by(concerns[0]) if concerns and not report.cause else report.summary
    return replace(report, summary=summary, concerns=concerns)


def _after_error(hang: Cause, error: Cause) -> Cause:
    guess = AFTER_ERROR.fill(title=error.title)
    evidence = (*hang.evidence[:1], *error.evidence[:1], *hang.evidence[1:])
    return replace(hang, hypotheses=(guess, *hang.hypotheses), evidence=evidence)


def _earlier(still: Standstill) -> Text:
    hang = hang_of(still, whole=True)
    return EARLIER.fill(file=name_shown(hang.evidence[0].file), title=hang.title)


def _with_hang(report: Report, still: Standstill, hang: Cause) -> Report:
    others, timeline = report.other_causes, report.timeline
    if (told := report.cause) and told.category == "hang":
        agrees = told.ranks == hang.ranks
        is_surer = _CONFIDENCES.index(hang.confidence) > _CONFIDENCES.index(told.confidence)
        if told.ranks and not agrees and not (hang.ranks and is_surer):
            return report
        if (still.others or still.culprits)[0].is_only_listed and not (hang.ranks and (agrees or hang.action == "fix")):
            return report
        action = "fix" if hang.action == "fix" else told.action
        hang = replace(hang, rule=told.rule, time=told.time, step=told.step, action=action)
        if agrees and told.ranks:
            # The log's line stays the first evidence, and its processes are named more fully than in a listing.
            surest = hang.confidence if is_surer else told.confidence
            evidence = (*told.evidence[:1], *hang.evidence)
            hang = replace(hang, confidence=surest, evidence=evidence, processes=told.processes)
        else:
            hang, timeline = replace(hang, evidence=(*hang.evidence, *told.evidence[:1])), ()
    else:
        others, timeline = (*([told] if told and told.category == "numeric" else []), *others), ()
    timeline = timeline or lanes_of(still, hang)
    return replace(report, outcome="failed", cause=hang, summary=hang.title, other_causes=others, timeline=timeline)


def _doubts(still: Standstill) -> list[Concern]:
    if still.ground != "motionless":
        return []
    title = MOTIONLESS.fill(duration=duration(still.others[0].record.inspection.seconds))
    return [Concern(kind="stall", title=title, evidence=(cite(still.others[0]),), next_steps=(WATCH_LONGER,))]


def _calm_summary(views: list[View], still: Standstill | None) -> Text:
    if still and still.ground == "at-work":
        return AT_WORK.fill(who=who(still.culprits), place=place_named(still.culprits[0].place))
    if all(view.process.ended for view in views):
        return ALL_ENDED
    if not any(view.spots for view in views):
        return NO_SIGN
    return IDLE_SERVER if all("serving" in view.kinds for view in views) else NOTHING_STANDS_OUT


def _how_watched(views: list[View]) -> Iterator[Text]:
    inspections = [view.record.inspection for view in views]
    yield WATCHED.fill(count=len(views), duration=duration(inspections[0].seconds))
    quiet, outputs = min(
        ((each.quiet, each.outputs) for each in inspections if each.quiet is not None), default=(0, ())
    )
    if outputs and quiet > inspections[0].seconds:
        yield QUIET.fill(file=name_shown(outputs[0]), duration=duration(quiet))
