"""Words the candidates, and how the choice among them fell."""

from __future__ import annotations

from msgspec.structs import replace

from firstfault.advise.causes import DISAGREED, NEVER_ARRIVED
from firstfault.advise.course import title_of_silence
from firstfault.advise.effects import rule_title
from firstfault.advise.naming import gist, quote, sentence, who
from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.weights import WEIGHTS
from firstfault.model.candidates import Candidate, Edge, Feature
from firstfault.model.evidence import Evidence
from firstfault.model.text import Text, verbatim
from firstfault.reason import ranking
from firstfault.reason.analysis import Analysis
from firstfault.reason.incidents import Incident

MOST_ROOTS = 6

NO_FAILURE = Text("The job did not fail", "作业没有失败")
FEATURES = {
    "root_cause": Text("a known fault that lies behind others", "已知的故障，且常是其他故障的根源"),
    "known_cause": Text("a known cause of failures", "已知的故障原因"),
    "plain_bug": Text("an exception that always means a mistake in code or data", "这类异常必定是代码或数据有误"),
    "vague_cause": Text("a known error that leaves its reason open", "已知的错误，但没有说明起因"),
    "exception": Text("an exception whose message is not known", "异常，其消息不在已知之列"),
    "unknown_error": Text("an error line that is not known, with no exception", "未知的错误行，且没有抛出异常"),
    "often_harmless": Text("healthy jobs print this too", "正常的作业也会打印这条消息"),
    "timeout": Text("it gave up waiting for others", "等待其他进程直至超时"),
    "relayed_fault": Text("it passes on a fault, and tells only its kind", "转述某个故障，只说明了故障的类别"),
    "lost_peer": Text("it lost another process, or was told to stop", "与其他进程失去联系，或被要求停止"),
    "wrapper": Text("it says only that something else failed", "只说明别处出了错"),
    "aftermath": Text("processes print this as they go down", "进程退出时打印的消息"),
    "never_recovered": Text("training never recovered from it", "此后训练再未恢复正常"),
    "ended_its_process": Text("it ended its process", "它使所在进程退出"),
    "just_before_failure": Text("it came directly before the job went down", "紧接着作业就失败了"),
    "last_words": Text("it is the last thing in its log", "它是所在日志的最后内容"),
    "shortly_before_end": Text("little output lies between it and the end", "此后直到结束只有少量输出"),
    "others_went_on": Text(
        "its process died, though others went on for a time", "所在进程已退出，其他进程又运行了一阵"
    ),
    "long_before_end": Text("much ordinary output followed it", "此后还有大量正常输出"),
    "host_log": Text("it is in the host's log, which other jobs share", "出自主机日志，也可能与其他作业有关"),
    "little_work_after": Text("some work was logged after it", "此后仍有少量进度输出"),
    "work_went_on": Text("the job went on afterwards", "此后作业仍在继续运行"),
    "other_host_or_time": Text("it is from another host or time than the job", "其主机或时间与本作业不符"),
    "first": Text("no other serious error came before it", "在它之前没有其他严重错误"),
    "rank_proven_absent": Text("the logs show who was waited for", "日志表明了被等待的是谁"),
    "rank_likely_absent": Text("the logs suggest who was waited for", "从日志可以推测被等待的是谁"),
    "went_down": Text("its process raised it, or died of it", "所在进程抛出了它，或因它退出"),
    "secondhand": Text("a launcher or scheduler tells it, not the process", "由启动器或调度器转述，而非进程自述"),
    "long_silence": Text(
        "it was stopped after a long silence, whose reason is not shown", "长时间没有输出后被停止，日志未显示停顿的原因"
    ),
    "beside_a_crash": Text("a process also died, perhaps of something else", "另有进程异常退出，原因未必与此相同"),
    "torn": Text("other output cut into the line", "该行被其他输出打断"),
    "after_other_trouble": Text("it came when the job was already going down", "出现时作业已在退出过程中"),
    "routine": Text("the job had survived the same error before", "作业此前遇到过同样的错误并继续运行"),
    "failed_request": Text("a server logged it, and did not give up", "服务记录了该错误，但并未因此退出"),
    "orderly_shutdown": Text("it belongs to a shutdown that was asked for", "属于按请求进行的正常关闭"),
    "ignored": Text("Python says that it ignored it", "Python 表示已忽略该异常"),
    "in_good_run": Text("the good run printed it too", "正常的那次运行也打印了它"),
    "completed": Text("the job says that it finished", "作业表示已经完成"),
    "died_or_ruined": Text(
        "a process died, the job was ended, or training went bad for good",
        "有进程异常退出、作业被终止，或训练已不可恢复地出错",
    ),
    "ends_in_errors": Text("a log ends in errors", "有日志以错误结尾"),
}
# Each reads on into the title of the candidate that is accounted for.
EDGES = {
    "wraps": Text("is passed on, or followed up, by", "引出了以下消息"),
    "waited-for": Text("left others waiting or cut off", "使其他进程等待或失联"),
    "signalled": Text("brought on the stop", "引发了停止"),
    "explains": Text("is the reason for", "解释了"),
}


def candidates_of(analysis: Analysis, knowledge: Knowledge) -> tuple[Candidate, ...]:
    """The roots and "the job did not fail", best first, and then what they account for."""
    found = analysis.ranking
    sources = {edge.source.kind for edge in found.edges}
    roots = [root for place, root in enumerate(found.roots) if place < MOST_ROOTS or root.incident.kind in sources]
    calm = Candidate(title=NO_FAILURE, score=ranking.score_of(found.no_failure), features=_features(found.no_failure))
    ahead = sum(root.score > calm.score for root in roots)
    listed = [*roots[:ahead], None, *roots[ahead:], *found.consequences]
    places = {candidate.incident: place for place, candidate in enumerate(listed) if candidate}
    return tuple(_worded(candidate, places, analysis) if candidate else calm for candidate in listed)


def _worded(candidate: ranking.Candidate, places: dict[Incident, int], analysis: Analysis) -> Candidate:
    incident, roster = candidate.incident, analysis.roster
    actors = list(dict.fromkeys(actor for copy in candidate.same for actor in copy.actors))
    fault = analysis.faults[0] if analysis.faults and candidate is analysis.ranking.roots[0] else None
    actors = fault.culprits.actors if fault and incident.role == "cause" else actors
    title = rule_title(incident, who(actors, roster)) or verbatim(gist(incident.event))
    if fault and fault.hang and fault.culprits.actors:
        actors = fault.culprits.actors
        title = sentence((DISAGREED if fault.hang.disagreed else NEVER_ARRIVED).fill(who=who(actors, roster)))
    edges = tuple(
        Edge(kind=kind, to=places[effect], title=EDGES[kind], evidence=(_line(source), _line(effect)))
        for kind, source, effect in analysis.ranking.edges
        if source.kind == incident.kind != effect.kind
    )
    return Candidate(
        title=title_of_silence(fault.silence, analysis.job) if fault and fault.silence else title,
        score=candidate.score,
        consequence=candidate in analysis.ranking.consequences,
        ranks=roster.ranks_of(actors),
        features=_features(candidate.features),
        edges=edges,
        evidence=(_line(incident),),
    )


def _features(names: tuple[str, ...]) -> tuple[Feature, ...]:
    return tuple(Feature(name=name, title=FEATURES[name], weight=WEIGHTS[name]) for name in names)


def _line(incident: Incident) -> Evidence:
    return replace(quote(incident.part, incident.event), before=(), after=(), rest=())
