"""Puts together what a rule, the known issues and the general advice have to say about one fault."""

from __future__ import annotations

from typing import NamedTuple

from firstfault.knowledge.prose import expand
from firstfault.knowledge.schema import Advice, Rule
from firstfault.knowledge.situation import Situation
from firstfault.knowledge.steps import Counsel, Sighting, counsel, general_counsel, known_issues, listed, worded
from firstfault.model.report import KnownIssue
from firstfault.model.text import Text, secondary

MOST_ISSUES = 2
BEFORE_GENERAL = 2  # steps; a report shows three, and general advice is about this very job

KNOWN = Text("This is a known issue: {title} ({url}).", "这是已知问题：{title}（{url}）。")
MAY_BE_KNOWN = Text(
    "This may be a known issue: {title} ({url}). {check}", "这可能是已知问题：{title}（{url}）。{check}"
)
APPLIES_IF = Text(
    "It applies if `{condition}`, which the logs do not show.", "其适用条件是 `{condition}`，日志中无法确认。"
)
FAILING_THAT = Text("If that does not help: {step}", "若仍未解决：{step}")
IF_KNOWN = Text("If it is that known issue: {step}", "若确是该已知问题：{step}")


class Remedy(NamedTuple):
    steps: tuple[Text, ...]
    notes: tuple[Text, ...]
    hypotheses: tuple[Text, ...]
    issues: tuple[KnownIssue, ...]


def remedy_for(source: Rule | Advice | None, situation: Situation) -> Remedy:
    own = counsel(source, situation) if source else Counsel([], [], [])
    general, seen = general_counsel(situation), known_issues(situation)[:MOST_ISSUES]
    sure = [sighting for sighting in seen if sighting.confirmed]
    unsure = [] if sure else seen
    guesses = [IF_KNOWN.fill(step=step) for sighting in unsure[:1] for step in fix_of(sighting)[:1]]
    fixes = [step for sighting in sure for step in fix_of(sighting)]
    if fixes:  # which answer the rule's guesses, so only its best step stays
        steps = [*fixes, *(secondary(FAILING_THAT.fill(step=step)) for step in own.steps[:1])]
    else:
        steps = [*own.steps[:1], *guesses, *own.steps[1:]]
    steps[BEFORE_GENERAL:BEFORE_GENERAL] = general.steps
    return Remedy(
        steps=tuple(dict.fromkeys(steps)),
        notes=tuple(dict.fromkeys((*map(statement_of, sure), *own.notes, *general.notes))),
        hypotheses=tuple(map(statement_of, unsure)),
        issues=tuple(
            KnownIssue(id=issue.id, title=expand(issue.title, values), url=issue.source, confirmed=confirmed)
            for issue, values, confirmed in (*sure, *unsure)
        ),
    )


def fix_of(sighting: Sighting) -> list[Text]:
    return worded(listed(sighting.issue.steps), sighting.situation)


def statement_of(sighting: Sighting) -> Text:
    issue, values, confirmed = sighting
    check = Text("", "")
    if issue.check:
        check = expand(issue.check, values)
    elif issue.when and not issue.ambiguous:
        check = APPLIES_IF.fill(condition=issue.when.replace("`", "'"))
    said = (KNOWN if confirmed else MAY_BE_KNOWN).fill(title=expand(issue.title, values), url=issue.source, check=check)
    return Text(said.strip(), said.zh)
