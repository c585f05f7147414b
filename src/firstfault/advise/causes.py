"""Words a fault as a cause: what the logs prove, what is merely likely, and what to do."""

from __future__ import annotations

from msgspec.structs import replace

from firstfault.advise.evidence import codes_of, evidence_of, frame_of, related_to
from firstfault.advise.fingerprints import fingerprint_of
from firstfault.advise.naming import gist, quote, sentence, who
from firstfault.advise.notes import notes_on
from firstfault.advise.testimony import Testimony, short_path
from firstfault.advise.values import inert
from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.guidance import unpack
from firstfault.knowledge.prose import expand
from firstfault.knowledge.remedy import Remedy, remedy_for
from firstfault.knowledge.schema import Rule
from firstfault.knowledge.situation import Situation
from firstfault.knowledge.steps import counsel, prepare
from firstfault.model.digest import Event
from firstfault.model.report import Cause, Code, Frame
from firstfault.model.text import Text, secondary
from firstfault.privacy.secrets import redact
from firstfault.reason.analysis import Analysis
from firstfault.reason.faults import Fault
from firstfault.reason.incidents import Incident, Insight

SHOWN_STEPS = 3
SAME_WORDS = 0.8
SHORTEST_CODE = 5  # a shorter one may be in a pattern by chance

RAISED = Text("{who} raised {message}", "{who} 抛出 {message}")
REPORTED = Text("{who} reported: {message}", "{who} 报错：{message}")
NO_RULE_FOR_EXCEPTION = Text(
    "This is the first error that the job did not recover from.", "这是作业中第一个未能恢复的错误。"
)
NO_RULE_FOR_ERROR = Text(
    "This is the first error in the run-up to the job's end. It is not a known message, and may itself be an effect.",
    "这是作业结束前的第一条错误。它不是已知的消息，它本身也可能只是后果。",
)
START_AT_FRAME = Text("Start at {path}, line {line}, in {function}.", "从 {path} 第 {line} 行的 {function} 查起。")
READ_AROUND = Text("Read the lines around {file}:{line}.", "查看 {file}:{line} 前后的日志。")
NEVER_ARRIVED = Text("The job hung waiting for {who}", "作业因等待 {who} 而卡住")
DISAGREED = Text("{who} issued a different collective from the others", "{who} 发起的集合通信与其他 rank 不一致")
UNNAMED_HANG = Text("The job hung: {symptom}", "作业卡住：{symptom}")
NOT_HERE = Text("The cause is not in these logs", "原因不在这些日志中")
NOT_HERE_FOR = Text("{who} failed, but the reason is not in these logs", "{who} 已失败，但原因不在这些日志中")
ONLY_EFFECTS = Text(
    "The logs hold only the failure's effects. The earliest: {symptom}.",
    "日志中只有故障的后果，最早的一条是：{symptom}。",
)


def cause_of(fault: Fault, analysis: Analysis, knowledge: Knowledge) -> Cause:
    incident, rule, actors = fault.incident, fault.incident.rule, fault.culprits.actors
    category, related = fault.category, related_to(fault, analysis)
    situation = situation_of(incident, related, fault, analysis, knowledge)
    title, symptom = _titles(fault, analysis, situation)
    frame = frame_of(fault, related)
    explanation = expand(rule.explanation, situation) if rule and rule.explanation else None
    if _is_only_an_effect(fault):
        explanation = ONLY_EFFECTS.fill(symptom=symptom)
        remedy = _suspicions(fault, analysis, knowledge)
    else:
        remedy = remedy_for(situation.guidance.shared("silent-hang") if fault.silence else rule, situation)
    if rule is None and incident.insight == Insight.EXCEPTION:
        explanation = NO_RULE_FOR_EXCEPTION
    steps = remedy.steps
    if not steps or (rule is None and not incident.event.stack and len(steps) < SHOWN_STEPS):
        steps = (*steps, _where_to_start(incident, frame))
    time, proof = incident.event.time if incident.event.stamped else incident.event.arrived, fault.proof
    return Cause(
        category=category,
        rule=rule.id if rule else None,
        title=title,
        confidence=fault.confidence,
        action=fault.action,
        ranks=analysis.roster.ranks_of(actors),
        processes=tuple(
            sorted({actor.process for actor in actors}, key=lambda p: (p.rank is None, p.rank or 0, repr(p)))
        ),
        evidence=(*([quote(proof.part, proof.event)] if proof else []), *evidence_of(incident, related)),
        explanation=explanation or NO_RULE_FOR_ERROR,
        notes=(*remedy.notes, *notes_on(fault, analysis, related)),
        hypotheses=remedy.hypotheses,
        next_steps=steps,
        codes=tuple(_beside(rule, code) for code in codes_of(incident, related) if not _repeats(code, title, rule)),
        frame=frame,
        time=time.iso() if time else None,
        fingerprint=fingerprint_of(fault, frame, _captures(incident, related, fault, analysis), analysis.job),
        known_issues=remedy.issues,
    )


def headline_of(fault: Fault, analysis: Analysis, knowledge: Knowledge) -> Text:
    situation = situation_of(fault.incident, related_to(fault, analysis), fault, analysis, knowledge)
    return _titles(fault, analysis, situation)[0]


def situation_of(
    incident: Incident, related: list[tuple[Incident, Event]], fault: Fault, analysis: Analysis, knowledge: Knowledge
) -> Situation:
    testimony = Testimony(incident, related, fault, analysis, knowledge)
    situation = Situation(
        unpack(knowledge.catalogue.guidance), testimony, _captures(incident, related, fault, analysis)
    )
    if incident.rule:
        prepare(incident.rule, situation)
    return situation


def _titles(fault: Fault, analysis: Analysis, situation: Situation) -> tuple[Text, Text]:
    """The cause's title, and its line's own as part of a sentence."""
    incident, actors = fault.incident, fault.culprits.actors
    subject = who(actors, analysis.roster)
    if incident.rule:
        title = expand(incident.rule.title, situation)
    else:
        wording = RAISED if incident.event.exception else REPORTED
        title = wording.fill(who=situation.get("who"), message=gist(incident.event))
    symptom = _clause(title)
    if _is_only_an_effect(fault):
        title = NOT_HERE_FOR.fill(who=subject) if actors else NOT_HERE
    elif fault.hang and actors and fault.category != "unknown":
        title = (DISAGREED if fault.hang.disagreed else NEVER_ARRIVED).fill(who=subject)
    elif incident.category == "hang" and incident.role != "cause":
        title = UNNAMED_HANG.fill(symptom=symptom)
    return sentence(title), symptom


def _is_only_an_effect(fault: Fault) -> bool:
    return fault.category == "unknown" and fault.incident.role != "cause" and fault.incident.category != "hang"


def _where_to_start(incident: Incident, frame: Frame | None) -> Text:
    if frame:
        path, function = inert(short_path(frame.path)), inert(frame.function)
        return START_AT_FRAME.fill(path=path, line=frame.line, function=function)
    file, line = incident.part.digest.place(incident.event.line)
    return READ_AROUND.fill(file=inert(file), line=line)


def _captures(
    incident: Incident, related: list[tuple[Incident, Event]], fault: Fault, analysis: Analysis
) -> dict[str, str]:
    """Those of the process's lines, and the facts of whoever is at fault."""
    culprits = incident is fault.incident and fault.hang is None and incident.role == "cause"
    values: dict[str, str] = {}
    for event in (incident.event, *(event for _, event in related if event.rule == incident.event.rule)):
        values = {name: redact(value) for name, value in event.values.items()} | values
    at_fault = fault.culprits.actors
    own = [actor for actor in incident.actors if actor in at_fault]
    for actor in (own or at_fault)[:1]:
        facts = {name: getattr(actor.facts, name) for name in ("rank", "local_rank", "host", "pid", "device")}
        values = {name: str(fact) for name, fact in facts.items() if fact is not None} | values
    if values.get("host") in ("localhost", "127.0.0.1"):
        del values["host"]
    if len({actor.facts.device for actor in at_fault} - {None}) > 1:
        values.pop("device", None)  # one of several would mislead
    return values | {"who": who(at_fault if culprits else incident.actors, analysis.roster)}


def _suspicions(fault: Fault, analysis: Analysis, knowledge: Knowledge) -> Remedy:
    """With no cause to ask, the advice of the first effect, or of one that has much more to give."""
    effects = {i.rule.id: i for i in reversed([fault.incident, *analysis.live]) if i.rule and i.role != "cause"}
    best: tuple[Rule | None, Situation] = None, situation_of(fault.incident, [], fault, analysis, knowledge)
    most = 0
    for incident in sorted(effects.values(), key=lambda effect: (effect is not fault.incident, effect.event.line)):
        if (rule := incident.rule) and (rule.step or rule.steps.en):
            related = [(incident, event) for event in incident.events]
            situation = situation_of(incident, related, fault, analysis, knowledge)
            if (count := len(counsel(rule, situation).steps)) > (most + 1 if most else 0):
                best, most = (rule, situation), count
    if not best[0]:
        return remedy_for(best[1].guidance.shared("nothing-to-go-on"), best[1])
    remedy = remedy_for(*best)
    likely = [expand(best[0].explanation, best[1])] if best[0].explanation else []
    return remedy._replace(hypotheses=(*likely, *remedy.hypotheses))


def _repeats(code: Code, title: Text, rule: Rule | None) -> bool:
    """A rule for a signal has already explained the exit status."""
    if code.family == "exit" and rule is not None and rule.role == "cause":
        return True
    words = set((code.meaning or "").rstrip(".").split())
    return len(words & set(title.split())) > SAME_WORDS * len(words)


def _beside(rule: Rule | None, code: Code) -> Code:
    """A rule that looks for a code explains it."""
    known = rule and len(code.code) >= SHORTEST_CODE and code.code in " ".join(rule.patterns)
    return replace(code, meaning=secondary(code.meaning)) if known and code.meaning else code


def _clause(title: Text) -> Text:
    """A title as part of a sentence; a name such as NCCL keeps its capitals."""
    plain_word = title.split(" ", 1)[0] in ("A", "The", "Rank", "Ranks", "Process", "Local", "Not")
    return Text(title[0].lower() + title[1:] if plain_word else title, title.zh)
