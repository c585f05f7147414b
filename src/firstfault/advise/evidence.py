"""The lines, and the frame of the job's own code, that show a fault."""

from __future__ import annotations

from collections.abc import Iterable

from firstfault.advise.naming import quote
from firstfault.knowledge.codes import decode
from firstfault.model.digest import Event
from firstfault.model.evidence import Evidence
from firstfault.model.report import Code, Frame
from firstfault.privacy.secrets import redact
from firstfault.reason.analysis import Analysis
from firstfault.reason.faults import Fault
from firstfault.reason.incidents import Incident

MOST_EVIDENCE = 4
NEARBY = 40  # lines


def related_to(fault: Fault, analysis: Analysis) -> list[tuple[Incident, Event]]:
    """The cause's own record, then what the same process printed about it."""
    chosen = fault.incident
    near = [
        incident
        for incident in analysis.live
        if incident is not chosen
        and incident.scope == "process"
        and not incident.subjects
        and incident.role != "aftermath"
        if (chosen.actor is not None and incident.actor is chosen.actor)
        or (
            incident.part is chosen.part
            and incident.actor is None
            and abs(incident.event.line - chosen.event.line) < NEARBY
        )
    ]
    return [(incident, event) for incident in (chosen, *near[:NEARBY]) for event in incident.events]


def codes_of(chosen: Incident, related: list[tuple[Incident, Event]]) -> tuple[Code, ...]:
    """The most telling first, then those that a reader saw in a traceback. An exit status adds nothing."""
    events = [
        event
        for incident, event in related
        if incident is chosen or incident.role == "cause" or not (incident.rule and incident.rule.fatal == "certain")
    ]
    lines = sorted(events, key=lambda event: (event is not chosen.event, not event.exception))
    codes = decode(event.text for event in lines if not _lists_signals(event))
    raised = " ".join(event.message for event in chosen.part.events[-NEARBY:] if event.exception)
    return (*codes[:1], *sorted(codes[1:], key=lambda code: not (code.meaning and code.code in raised)))


def _lists_signals(event: Event) -> bool:
    """A process dies of one signal, so a line that names several is guessing."""
    return event.text.count("SIG") > 1 and sum(code.family == "signal" for code in decode([event.text])) > 1


def evidence_of(chosen: Incident, related: list[tuple[Incident, Event]]) -> tuple[Evidence, ...]:
    """After the cause's line, those of the same fault that add a fact or end the process."""
    quoted = {chosen.event.template: quote(chosen.part, chosen.event)}
    known = set(chosen.event.values)
    for incident, event in related if chosen.role == "cause" else ():
        adds = event.rule == chosen.event.rule and not known.issuperset(event.values)
        opens = event.record == event.line and incident.role == "cause"
        ends = opens and event.form == "fatal" and event.rule != chosen.event.rule
        if adds or ends or (incident is chosen and event.exception):
            known.update(event.values)
            quoted.setdefault(event.template, quote(incident.part, event))
    return tuple(quoted.values())[:MOST_EVIDENCE]


def frame_of(fault: Fault, related: Iterable[tuple[Incident, Event]]) -> Frame | None:
    """The innermost frame of the job's own code; after a device fault the frames show only who noticed."""
    incident = fault.incident
    if incident.role != "cause" or incident.category in ("kernel-fault", "hardware", "stopped"):
        return None
    dumps = (event for _, event in related if not event.exception)  # a crash's stack follows its signal's line
    frame = next((event.frame for event in (incident.event, *incident.events, *dumps) if event.frame), None)
    return frame and Frame(redact(frame.path), frame.line, frame.function, redact(frame.code))
