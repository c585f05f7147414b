"""From a winning candidate to a fault: who is at fault, of what kind it is, how sure that is, and what can help."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from firstfault.job.job import Job
from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.schema import Rule
from firstfault.knowledge.weights import COMPLAINTS
from firstfault.model.report import Action, Category, Confidence
from firstfault.reason.culprits import Culprits, culprits_of, failed_by_verdict, suspects_of
from firstfault.reason.findings import Finding
from firstfault.reason.incidents import Incident, Insight
from firstfault.reason.ranking import Candidate, Ranking, score_of
from firstfault.reason.silence import Silence
from firstfault.reason.stacks import compare_stacks

HIGH, MEDIUM = 7.5, 1.0  # margins
MOST_OTHER_FAULTS = 3
OTHER_CAUSE = 3.5  # the least score: an exception that ended its process


class Fault(Struct, frozen=True):
    incident: Incident
    same: list[Incident]  # every report of it
    culprits: Culprits
    hang: Finding | None = None
    proof: Incident | None = None  # the line that points to the culprit, where that is not the incident's own
    silence: Silence | None = None  # where the job had hung, and the incident is only the stop that ended it
    category: Category = "unknown"
    confidence: Confidence = "low"
    action: Action = "investigate"


class Faults(Struct, frozen=True):
    """The launch in which candidates are made into faults."""

    job: Job
    live: list[Incident]
    knowledge: Knowledge
    hang: Finding | None
    silence: Silence | None

    def of(self, ranking: Ranking) -> list[Fault]:
        """The cause, then causes of another kind in processes that it did not touch."""
        if not ranking.roots or ranking.roots[0].score <= score_of(ranking.no_failure):
            return []
        winner, *rivals = ranking.roots
        if self.silence and "long_silence" in winner.features:
            behind = Culprits([self.job.roster.of_rank(rank) for rank in self.silence.behind], inferred=True)
            return [Fault(winner.incident, winner.same, behind, None, None, self.silence, "hang", "medium")]
        fault, ranks_of = self._located(winner), self.job.roster.ranks_of
        if winner.stands_for and not ranks_of(fault.culprits.actors):
            # The line that tells most may not say whose it is, while the one that it explains does.
            culprits = self._located(winner.stands_for).culprits
            fault = replace(fault, culprits=culprits) if ranks_of(culprits.actors) else fault
        rivals = [rival for rival in rivals if rival.incident.category != winner.incident.category]
        margin = winner.score - max(0, score_of(ranking.no_failure), *(rival.score for rival in rivals))
        sure = margin >= HIGH and not fault.culprits.doubtful
        faults = [self._rated(fault, "high" if sure else "medium" if margin >= MEDIUM else "low")]
        for rival in rivals:
            if rival.score >= OTHER_CAUSE and _is_independent(rival.incident, faults):
                faults.append(self._rated(self._located(rival), "medium"))
        return faults[: 1 + MOST_OTHER_FAULTS]

    def _located(self, candidate: Candidate) -> Fault:
        chosen, same, live, roster, hang = candidate.incident, candidate.same, self.live, self.job.roster, self.hang
        if chosen.sequel == "never_recovered":
            return Fault(chosen, same, Culprits([], inferred=False))  # whoever printed the loss only averaged it
        if chosen.role == "cause" and not chosen.actors:
            if chosen.category == "hang" and (odd := compare_stacks(live, roster)):
                return Fault(chosen, same, Culprits(odd.culprits, inferred=True), odd, odd.proof)
            chosen = next((copy for copy in same if copy.part.one_process), chosen)
        if chosen.role == "cause" or chosen.is_relayed:
            return Fault(chosen, same, culprits_of(chosen, same, live, roster))
        if hang and (chosen.is_wait or (hang.link and chosen.role == "victim")):
            stops = (i for i in live if i.category == "stopped" and i.actor in hang.culprits)
            if not chosen.is_wait and (stop := next(stops, None)):
                return Fault(stop, [stop], Culprits([], inferred=True))  # the lost peer had been told to stop
            chosen = hang.link or chosen
            return Fault(chosen, [chosen], Culprits(hang.culprits, inferred=True), hang, hang.proof)
        # Only effects are left, but the launcher may say who went first.
        suspects = suspects_of(chosen, live, self.job.parts, roster)
        verdicts = (verdict for verdict in failed_by_verdict(live) if verdict.subjects[0] in suspects[:1])
        proof = None if chosen.subjects or chosen.actor in suspects else next(verdicts, None)
        return Fault(chosen, [chosen], Culprits(suspects, inferred=True), proof=proof)

    def _rated(self, fault: Fault, confidence: Confidence) -> Fault:
        incident, wrappers = self._as_if_raised(fault.incident), [i for i in self.live if i.role == "wrapper"]
        category = "network" if fault.hang and fault.hang.all_arrived else incident.category
        if incident.role == "victim" and category == "stopped" and not incident.subjects:
            # SIGTERM alone is also what a launcher sends when a worker whose log is missing has failed.
            worked = any(part.progress for part in self.job.parts)
            category = "stopped" if worked and not fault.culprits.actors and not wrappers else "unknown"
        elif incident.rule is None and not any(wrapper.raised and not wrapper.is_report for wrapper in wrappers):
            # A worker that complains, raises nothing and ends with a status of its own has chosen to.
            codes = (wrapper.event.values.get("exit_code", "") for wrapper in wrappers)
            category = "program" if any(code.isdecimal() and int(code) < 128 for code in codes) else category
        rule = incident.rule if category == incident.category else None
        action = (rule and rule.action) or ("fix" if category == "program" else "investigate")
        return replace(fault, incident=incident, category=category, confidence=confidence, action=action)

    def _as_if_raised(self, incident: Incident) -> Incident:
        """A job that prints its complaint and exits often uses the words that an exception would have had."""
        for name in COMPLAINTS if incident.insight == Insight.ERROR else ():
            for rule, values, *_ in self.knowledge.match(f"{name}: {incident.event.message}"):
                if isinstance(rule, Rule) and rule.role == "cause":
                    event = replace(incident.event, rule=rule.id, values=values)
                    return replace(incident, event=event, rule=rule, category=rule.category, kind=rule.id)
        return incident


def _is_independent(rival: Incident, faults: list[Fault]) -> bool:
    """It is plainly a fault, and cannot be from a process whose fault is already told."""
    told = [incident for fault in faults for incident in fault.same if incident.sequel != "never_recovered"]
    clear = (rival.lethal and rival.raised) or rival.insight >= Insight.SPECIFIC
    shared = (rival.may_share_process_with(other) or (other.part.one_process and not rival.actor) for other in told)
    return clear and not rival.is_report and not any(shared)
