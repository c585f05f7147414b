"""Facts about a fault that come from comparing processes."""

from __future__ import annotations

from collections.abc import Iterator

from firstfault.advise.hangs import reason_for
from firstfault.advise.naming import sentence, who
from firstfault.advise.nodes import spread_over_nodes
from firstfault.model.digest import Event
from firstfault.model.text import Text, secondary
from firstfault.reason.analysis import Analysis
from firstfault.reason.culprits import failed_by_verdict
from firstfault.reason.faults import Fault
from firstfault.reason.incidents import Incident

# One fault of these kinds shows on every rank, or no device could be suspected of it.
SHARED = ("stopped", "network", "hardware", "hang", "unknown", "configuration", "environment", "storage")

EVERY_RANK = Text(
    "Every rank failed alike, so suspect the code, the settings or the data.",
    "所有 rank 都以相同方式失败，应怀疑代码、配置或数据。",
)
SAME_TASK = Text(
    "The same kernel faulted at the same task ({task}) on {count} devices,"
    " so suspect the software or the weights, not a card.",
    "同一个算子在 {count} 个设备的同一个任务（{task}）上出错，应怀疑软件或权重，而不是某张卡。",
)
SEVERAL_DEVICES = Text(
    "{count} processes hit this fault, which points to software or data rather than to one device.",
    "有 {count} 个进程遇到同样的故障，更可能是软件或数据问题，而不是某一个设备。",
)
ONE_DEVICE = Text(
    "Only one process reported this fault.",
    "只有一个进程报告了该故障。",
)
ONLY_NOTICED = Text(
    "Kernels run asynchronously: the Python traceback shows where the fault was noticed, not where it happened.",
    "算子是异步执行的：Python traceback 只是发现故障的位置，并非发生故障的位置。",
)
WRONG_BLAME = Text(
    "The launcher blames {blamed}, which only failed as a result.", "启动器指认的是 {blamed}，但它只是受牵连而失败。"
)
INFERRED = Text(
    "The error names no rank; the rest of the logs point to {who}.",
    "该错误本身没有标明 rank；{who} 是根据其余日志推断的。",
)
STOPPED_LATER = Text(
    "{who} got SIGTERM {seconds} s later; stacks printed then show only what was running at the time.",
    "{who} 在 {seconds} 秒后收到 SIGTERM；当时打印的堆栈只说明那一刻正在执行什么。",
)
UNDATED = Text(
    "The kernel's line has no date that can be matched with the job, so check that it is from this launch.",
    "该内核日志没有可与作业对应的时间，请确认它确实属于本次启动。",
)


def notes_on(fault: Fault, analysis: Analysis, related: list[tuple[Incident, Event]]) -> tuple[Text, ...]:
    notes = (
        *_spread(fault, analysis),
        *spread_over_nodes(fault, analysis),
        *_blame(fault, analysis),
        *map(secondary, _stopped_later(fault, analysis, related)),
    )
    return tuple(map(sentence, notes))


def _spread(fault: Fault, analysis: Analysis) -> Iterator[Text]:
    incident, actors = fault.incident, fault.culprits.actors
    if fault.hang:
        yield reason_for(fault.hang, who(actors, analysis.roster))
    elif incident.category == "kernel-fault":
        reports = [event.values for same in fault.same for event in same.events]
        tasks = {(values["kernel"], values["task"]) for values in reports if "kernel" in values and "task" in values}
        devices = {values["device"] for values in reports if "device" in values}
        if len(tasks) == 1 and len(devices) > 1:
            yield SAME_TASK.fill(task=tasks.pop()[1], count=len(devices))
        elif len(actors) > 1:
            yield SEVERAL_DEVICES.fill(count=len(actors))
        elif len(actors) == 1 and not fault.culprits.inferred:
            yield ONE_DEVICE
        explained = incident.rule and incident.rule.explanation and "asynchronous" in incident.rule.explanation.en
        if not explained and any(other.raised for other in analysis.live):
            yield ONLY_NOTICED
    elif (
        incident.role == "cause" and incident.category not in SHARED and len(actors) == (analysis.roster.world or 0) > 1
    ):
        yield EVERY_RANK
    if incident.scope == "host" and not incident.event.stamped:
        yield UNDATED


def _blame(fault: Fault, analysis: Analysis) -> Iterator[Text]:
    roster, actors = analysis.roster, fault.culprits.actors
    ranks = set(roster.ranks_of(actors))
    if not ranks or fault is not analysis.faults[0]:
        return
    own_error = fault.incident.role == "cause" and fault.incident.scope == "process" and not fault.incident.is_rank
    if fault.culprits.inferred and own_error and len(roster.ranks_of(roster.actors)) > len(ranks):
        inferred = INFERRED.fill(who=who(actors, roster))
        yield secondary(inferred) if len(ranks) > 1 else inferred  # a lone culprit's node may be drained for it
    victims = {incident.actor for incident in analysis.live if incident.role == "victim"}
    verdicts = failed_by_verdict(analysis.live)
    # Each node's launcher has its own verdict; the one that misleads is on the culprit's node.
    verdicts = [verdict for verdict in verdicts if verdict.part is fault.incident.part] or verdicts
    for verdict in verdicts[:1]:
        blamed = set(roster.ranks_of(verdict.subjects))
        if blamed and not blamed & ranks and victims.issuperset(verdict.subjects):
            yield WRONG_BLAME.fill(blamed=who(verdict.subjects, roster))


def _stopped_later(fault: Fault, analysis: Analysis, related: list[tuple[Incident, Event]]) -> Iterator[Text]:
    if fault.incident.role != "cause" or fault.incident.category == "stopped":
        return
    stopped = [i for i in analysis.live if i.role == "victim" and i.category == "stopped" and i.actor]
    stopped = [incident for incident in stopped if incident.actor not in fault.culprits.actors]
    own = [event for event in fault.incident.part.events[-50:] if fault.incident.part.one_process]
    theirs = [event for incident in stopped[:1] for event in incident.part.events[-50:] if incident.part.one_process]
    gaps = [
        later.time.after(earlier.time)
        for earlier in (*own, *(event for _, event in related))
        for later in theirs
        if earlier.stamped and later.stamped and earlier.time and later.time and earlier.time.utc == later.time.utc
    ]
    if gaps and 0 <= max(gaps) < 3600:
        actors = list(dict.fromkeys(incident.actor for incident in stopped if incident.actor))
        yield STOPPED_LATER.fill(who=who(actors, analysis.roster), seconds=round(max(gaps)))
