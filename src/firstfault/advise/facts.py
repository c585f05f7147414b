"""Words what the job ran with, and what changed since a good run."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from firstfault.advise.causes import cause_of
from firstfault.advise.values import contrasted, inert, listed, shown
from firstfault.job.dissent import dissents
from firstfault.knowledge.base import Knowledge
from firstfault.model.report import Report
from firstfault.model.text import Text
from firstfault.reason.analysis import Analysis

MOST_DISSENTS = 2

DISSENT = Text(
    "`{key}` is `{odd}` {where} ({file}:{line}), but `{usual}` {elsewhere}.",
    "`{key}` {where}为 `{odd}`（{file}:{line}），而{elsewhere}为 `{usual}`。",
)
WHERE = {
    "host": Text("on {names}", "在 {names} 上"),
    "rank": Text("on rank {names}", "在 rank {names} 上"),
    "file": Text("in {names}", "在 {names} 中"),
}
ELSEWHERE = {
    "host": Text("on {count} other {count:host|hosts}", "在其他 {count} 台主机上"),
    "rank": Text("on {count} other {count:rank|ranks}", "在其他 {count} 个 rank 上"),
    "file": Text("in {count} other {count:log|logs}", "在其他 {count} 份日志中"),
}
GOOD_FAILED = Text(
    "The run given as good did not succeed either: {title}.", "作为对照的那次运行同样没有成功：{title}。"
)
GOOD_FAILED_ALIKE = Text(
    "The run given as good failed in the same way, so no difference between the two explains this failure.",
    "作为对照的那次运行以同样的方式失败，因此两者之间的差异都不能解释本次故障。",
)
NOTHING_SHARED = Text(
    "The two runs state no version or setting in common, so they could not be compared."
    " Give the start of each log, or record both with `firstfault run`.",
    "两次运行没有输出任何共同的版本或配置项，因此无法比较。"
    "请提供两份日志的开头部分，或用 `firstfault run` 记录两次运行。",
)


def with_facts(report: Report, analysis: Analysis, good: Analysis | None, knowledge: Knowledge) -> Report:
    report = replace(report, facts=tuple(analysis.job.facts))
    if uneven := tuple(_uneven(analysis, knowledge))[:MOST_DISSENTS]:
        if cause := report.cause:
            report = replace(report, cause=replace(cause, notes=(*cause.notes, *uneven)))
        else:
            report = replace(report, notes=(*report.notes, *uneven))
    if good is None:
        return report
    from firstfault.advise.changes import changes_since

    changes = changes_since(good, analysis, knowledge)
    return replace(report, changes=changes, notes=(*_about_good(good, analysis, knowledge), *report.notes))


def _uneven(analysis: Analysis, knowledge: Knowledge) -> Iterator[Text]:
    found = sorted(dissents(analysis.job.facts, knowledge), key=lambda dissent: dissent.odd.kind == "setting")
    for odd, usual, unit, who, others in found:
        usual_value, odd_value = contrasted(usual.value, odd.value)
        elsewhere = (
            ELSEWHERE[unit].fill(count=len(others)) if len(others) > 1 else WHERE[unit].fill(names=listed(others))
        )
        yield DISSENT.fill(
            key=shown(odd.key),
            odd=odd_value,
            usual=usual_value,
            where=WHERE[unit].fill(names=listed({"/".join(name.split("/")[-2:]) for name in who})),
            elsewhere=elsewhere,
            file=inert(odd.evidence.file),
            line=odd.evidence.line,
        )


def _about_good(good: Analysis, analysis: Analysis, knowledge: Knowledge) -> Iterator[Text]:
    if good.faults:
        alike = analysis.faults and good.faults[0].incident.event.template == analysis.faults[0].incident.event.template
        yield GOOD_FAILED_ALIKE if alike else GOOD_FAILED.fill(title=cause_of(good.faults[0], good, knowledge).title)
    if {fact.key for fact in good.job.facts}.isdisjoint(fact.key for fact in analysis.job.facts):
        yield NOTHING_SHARED
