"""Chooses the steps, notes and known issues that fit a situation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from firstfault.knowledge.conditions import clauses, holds
from firstfault.knowledge.patterns import recognises
from firstfault.knowledge.prose import expand
from firstfault.knowledge.pruning import is_foreign, still_to_do
from firstfault.knowledge.schema import Advice, Issue, Prose, Rule, Step, Steps
from firstfault.knowledge.situation import Situation
from firstfault.model.text import Text, secondary


class Counsel(NamedTuple):
    proven: list[Text]  # steps that a condition singles out
    others: list[Text]
    notes: list[Text]

    @property
    def steps(self) -> tuple[Text, ...]:
        return tuple(dict.fromkeys((*self.proven, *self.others)))


class Sighting(NamedTuple):
    issue: Issue
    situation: Situation  # with the issue's own captures
    confirmed: bool


def prepare(source: Rule | Advice, situation: Situation) -> None:
    """Reads the details of a rule and of the advice that it shares, so that even its title can use them."""
    if isinstance(source, Rule):
        situation.reserve(source.patterns)
    for each in with_shared(source, situation):
        situation.read(each.details)


def with_shared(source: Rule | Advice, situation: Situation) -> list[Rule | Advice]:
    found = [source]
    for each in found:
        names = {step.use for step in each.step} - {other.id for other in found}
        found += filter(None, map(situation.guidance.shared, sorted(names)))
    return found


def counsel(source: Rule | Advice, situation: Situation) -> Counsel:
    found = Counsel([], [], [])
    _gather(source, situation, found, [], singled_out=False)
    return found


def general_counsel(situation: Situation) -> Counsel:
    """What holds for a kind of fault, whichever rule found it."""
    found = Counsel([], [], [])
    for name, condition in situation.guidance.general.items():
        own = situation.with_captures(())
        if holds(condition, own) and (advice := situation.guidance.shared(name)):
            prepare(advice, own)
            _gather(advice, own, found, [], singled_out=False)
    return found


def verdict_on(step: Step | Issue, situation: Situation) -> bool | None:
    """True where a condition proves it, False where it is to be left out, None where it merely stays."""
    if isinstance(step, Step) and step.unless and holds(step.unless, situation):
        return False
    if step.only and not holds(step.only, situation):
        return False
    return holds(step.when, situation) if step.when else True if step.only else None


def known_issues(situation: Situation) -> list[Sighting]:
    """The confirmed first."""
    text = "\n".join(filter(None, map(situation.witness.given, ("message", "frames"))))
    found = []
    for issue in situation.guidance.issues_near(text):
        if line := next((line for line in text.split("\n") if recognises(issue, line)), None):
            own = situation.with_captures(issue.patterns, line)
            if (verdict := verdict_on(issue, own)) is not False:
                found.append(Sighting(issue, own, bool(verdict or not issue.when) and not issue.ambiguous))
    return sorted(found, key=lambda sighting: (not sighting.confirmed, not sighting.issue.when))


def listed(steps: Steps) -> Iterator[Step]:
    chinese = steps.zh if len(steps.zh) == len(steps.en) else steps.en
    return (Step(en=en, zh=zh) for en, zh in zip(steps.en, chinese, strict=True))


def worded(steps: Iterable[Step], situation: Situation) -> list[Text]:
    texts = ((step, still_to_do(expand(Prose(step.en, step.zh), situation), step.en, situation)) for step in steps)
    return [_ranked(text, step) for step, text in texts if text and not is_foreign(text, situation)]


def _ranked(text: Text, step: Step) -> Text:
    return secondary(text) if step.secondary else text


def _gather(source: Rule | Advice, situation: Situation, into: Counsel, seen: list[str], *, singled_out: bool) -> None:
    seen.append(source.id)
    notes = (note for note in source.note if verdict_on(note, situation) is not False)
    into.notes.extend(filter(None, (_ranked(expand(Prose(note.en, note.zh), situation), note) for note in notes)))
    before = len(into.proven)
    for step in (*source.step, *(listed(source.steps) if isinstance(source, Rule) else ())):
        if (step.otherwise and len(into.proven) > before) or (verdict := verdict_on(step, situation)) is False:
            continue
        proven = singled_out or step.first or (bool(verdict) and not _is_of_the_stack(step, situation))
        if not step.use:
            (into.proven if proven else into.others).extend(worded([step], situation))
        elif step.use not in seen and (shared := situation.guidance.shared(step.use)):
            _gather(shared, situation, into, seen, singled_out=proven)


def _is_of_the_stack(step: Step, situation: Situation) -> bool:
    """That a job runs under Slurm makes a step possible, not likely."""
    stack = {trait.name for trait in situation.guidance.traits if trait.within == "log"}
    return all(clause.term in stack for condition in (step.when, step.only) for clause in clauses(condition))
