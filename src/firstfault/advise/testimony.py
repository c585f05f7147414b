"""What a job's logs say about one fault, under the names that conditions and wording use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from firstfault.advise.evidence import frame_of
from firstfault.advise.headway import Headway
from firstfault.advise.mentions import settings_named
from firstfault.advise.naming import LOCAL_RANK, ranks_named, who
from firstfault.job.phases import last_phase, milestones_of, phase_by_steps
from firstfault.knowledge.base import Knowledge
from firstfault.knowledge.conditions import Version
from firstfault.model.digest import Event
from firstfault.model.report import Frame
from firstfault.model.text import Text
from firstfault.privacy.secrets import redact
from firstfault.reason.analysis import Analysis
from firstfault.reason.faults import Fault
from firstfault.reason.incidents import Incident

MOST_LOGS = 6
MOST_EVENTS = 60  # of each log
MOST_FILES = 200
MOST_NODES = 8  # beyond which a list of names helps nobody
MOST_RANKS = 1 << 17
LONGEST_TEXT = 60_000


class Testimony(Headway):
    """Each name in `knowledge.situation.OF_THE_JOB` is a property here or in `Headway`."""

    def __init__(
        self,
        incident: Incident,
        related: Sequence[tuple[Incident, Event]],
        fault: Fault,
        analysis: Analysis,
        knowledge: Knowledge,
    ) -> None:
        super().__init__(analysis.job.course, incident.part, analysis.silence)
        self._incident, self._fault, self._analysis, self._knowledge = incident, fault, analysis, knowledge
        self._facts = analysis.job.facts
        self._events = [incident.event, *(e for _, e in related[:MOST_EVENTS] if e is not incident.event)]
        self._related = related
        self._given: dict[str, str | None] = {}

    def given(self, name: str) -> str | None:
        if name not in self._given:
            value = getattr(self, name)
            plain = value is not None and not isinstance(value, Text)
            self._given[name] = (_readable(str(value)) or None) if plain else value
        return self._given[name]

    def fact(self, key: str) -> tuple[str, str] | None:
        if version := self._facts.version(key):
            return key, Version(version)
        return (fact.key, fact.value) if (fact := self._facts.get(key)) else None

    @property
    def error(self) -> str:
        return "\n".join((self._incident.event.message, *self._incident.event.rest))

    @property
    def message(self) -> str:
        """Then the same lines whole, since a header may hold an error code."""
        bare = (line for event in self._events for line in (event.message, *event.rest))
        return "\n".join(dict.fromkeys((*bare, *(event.text for event in self._events))))

    @property
    def frames(self) -> str:
        return "".join(f'File "{f.path}", line {f.line}, in {f.function}\n    {f.code}\n' for f in self._stack)

    @property
    def log(self) -> str:
        """Only what a digest keeps: errors with the lines around them, marked lines, and facts."""
        lines = dict.fromkeys(self._kept_lines())
        return "\n".join(lines)

    @property
    def startup(self) -> str:
        """The warnings, and the lines of start-up that state no fact."""
        parts = dict.fromkeys((self._incident.part, *self._analysis.parts[:MOST_LOGS]))
        warnings = (event.text for part in parts for event in part.events[:MOST_EVENTS] if event is not self._events[0])
        return "\n".join(dict.fromkeys((*warnings, *(remark.text for remark in self._facts.remarks))))

    @property
    def host_log(self) -> bool | None:
        """Of several hosts, a kernel's log may be the wrong one's."""
        given = "dmesg" in self.files or any(incident.scope == "host" for incident in self._analysis.incidents)
        return (given and len(self._analysis.roster.hosts) <= 1) or None

    @property
    def all_heard(self) -> bool | None:
        roster = self._analysis.roster
        return len(roster.ranks_of(roster.actors)) == roster.world or None

    @property
    def named_settings(self) -> Text | None:
        checks = [frame.code for frame in self._stack[-1:] if frame.code.startswith("assert")]
        return settings_named("\n".join((self.error, *checks)), self._facts)

    @property
    def files(self) -> str:
        return "\n".join(part.digest.name for part in self._analysis.parts[:MOST_FILES])

    @property
    def exception(self) -> str | None:
        return next((e.exception.rpartition(".")[2] for e in self._own_events if e.exception), None)

    @property
    def category(self) -> str:
        return self._fault.category

    @property
    def rule(self) -> str:
        return self._incident.rule.id if self._incident.rule else "none"

    @property
    def phase(self) -> str | None:
        parts = self._analysis.parts
        return phase_by_steps(last_phase(milestones_of(parts, self._knowledge), parts), self._course, failed=True)

    @property
    def job(self) -> str | None:
        told = (incident.event.values.get("job") for incident in self._analysis.live)
        return next(filter(None, told), None) or self._facts.value("slurm_job_id", "slurm_jobid", "pbs_jobid")

    @property
    def place(self) -> str | None:
        return f"{short_path(self._frame.path)}:{self._frame.line}" if self._frame else None

    @property
    def function(self) -> str | None:
        return self._frame.function if self._frame else None

    @property
    def code(self) -> str | None:
        return self._frame.code if self._frame else None

    @property
    def script(self) -> str | None:
        return next((short_path(event.script) for event in self._events if event.script), None)

    @property
    def raised_in(self) -> str | None:
        """The installed package of the innermost frame."""
        _, installed, inside = (self._last_frame.path if self._last_frame else "").rpartition("-packages/")
        return inside.partition("/")[0].removesuffix(".py") if installed else None

    @property
    def raised_release(self) -> str | None:
        return self._facts.version(self.raised_in) if self.raised_in else None

    @property
    def raised_at(self) -> str | None:
        return f"{short_path(frame.path)}:{frame.line}" if (frame := self._last_frame) else None

    @property
    def raised_code(self) -> str | None:
        return self._last_frame.code if self._last_frame else None

    @property
    def innermost(self) -> str | None:
        """Even in a library."""
        return f"{short_path(frame.path)}:{frame.line} ({frame.function})" if (frame := self._last_frame) else None

    @property
    def culprit(self) -> Text | None:
        """In a hang `who` waited, and this is whom for."""
        return who(actors, self._analysis.roster) if (actors := self._fault.culprits.actors) else None

    @property
    def culprits(self) -> int | None:
        return len(self._fault.culprits.actors) or None

    @property
    def world(self) -> int | None:
        return self._analysis.roster.world

    @property
    def unseen(self) -> Text | None:
        """Where each rank has a log of its own, the ranks whose log was not given."""
        owners = [part.digest.owner for part in self._analysis.parts if part.one_process]
        local = all(owner.rank is None for owner in owners)
        seen = {owner.local_rank if local else owner.rank for owner in owners}
        if not seen or None in seen:
            return None
        count = max(0 if local else self.world or 0, *((rank or 0) + 1 for rank in seen))
        missing = [rank for rank in range(min(count, MOST_RANKS)) if rank not in seen]
        return (ranks_named(missing) if not local else LOCAL_RANK.fill(listed=missing[0])) if missing else None

    @property
    def nodes(self) -> str | None:
        return ",".join(self._struck) if len(self._struck) <= MOST_NODES else None

    @property
    def node_count(self) -> int | None:
        return len(self._struck) or None

    @property
    def host_count(self) -> int | None:
        return len(self._analysis.roster.hosts) or None

    @property
    def _last_frame(self) -> Frame | None:
        """A missing attribute is the fault of the frame that asked for it."""
        return next((frame for frame in self._stack[::-1] if not frame.function.startswith("__getattr")), None)

    @property
    def _own_events(self) -> list[Event]:
        return [self._incident.event, *self._incident.events]

    @cached_property
    def _frame(self) -> Frame | None:
        return frame_of(self._fault, self._related)

    @cached_property
    def _stack(self) -> tuple[Frame, ...]:
        return next((event.stack for event in (*self._own_events, *self._events) if event.stack), ())

    @cached_property
    def _struck(self) -> list[str]:
        """Without their domain, as schedulers name them."""
        hosts = {actor.host for actor in self._fault.culprits.actors if actor.host}
        return sorted({host if host[-1].isdigit() else host.partition(".")[0] for host in hosts})

    def _kept_lines(self) -> Iterator[str]:
        yield from (self.message, self.frames)
        if options := next((event.options for event in self._events if event.options), ()):
            yield f"usage: {' '.join(options)}"
        for fact in self._facts:
            if fact.kind != "setting":
                yield from (f"{fact.key}={fact.value}", *(evidence.text for evidence in fact.evidence[:1]))
        parts = dict.fromkeys((self._incident.part, *self._analysis.parts[:MOST_LOGS]))
        yield from (part.digest.name for part in parts)
        for part in parts:
            for event in part.events[-MOST_EVENTS:][::-1]:
                yield from (*event.before, event.text, *event.rest, *event.after)
                yield from (frame.path for frame in event.stack)
            yield from (sign.text for kind in part.kinds for sign in part.marked(kind)[:MOST_LOGS])


def short_path(path: str) -> str:
    """A file's name, with its folder where every package has such a file."""
    return "/".join(path.split("/")[-2 if path.endswith("__.py") else -1 :])


def _readable(text: str) -> str:
    return redact(text[:LONGEST_TEXT].encode(errors="replace").decode())
