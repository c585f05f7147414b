"""The diagnosis. These fields are the JSON report's keys: add to them, never rename or remove."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from firstfault.model.candidates import Candidate
from firstfault.model.course import Concern, Progress
from firstfault.model.evidence import Evidence
from firstfault.model.facts import Change, Fact
from firstfault.model.text import Text

Category = Literal[
    "device-memory",
    "host-memory",
    "kernel-fault",
    "hardware",
    "network",
    "hang",
    "environment",
    "configuration",
    "storage",
    "numeric",
    "program",
    "stopped",
    "unknown",
]
Role = Literal["cause", "wrapper", "victim", "aftermath", "noise"]
Confidence = Literal["high", "medium", "low"]
Action = Literal["retry", "fix", "replace-node", "investigate"]
Outcome = Literal["failed", "no-failure"]
Phase = Literal["start-up", "connecting", "loading", "compiling", "warm-up", "training", "serving", "saving"]

ABRIDGED = Text(
    "Some messages came in such numbers that not all were read, so their counts are lower bounds.",
    "部分消息数量过多，未被逐条读取，因此其计数只是下限。",
)


class Process(Struct, frozen=True, gc=False):
    """A process of the job; None stands for what the logs do not say."""

    rank: int | None = None
    local_rank: int | None = None
    host: str | None = None
    pid: int | None = None
    device: int | None = None


class Frame(Struct, frozen=True):
    """A place in the job's own Python code."""

    path: str
    line: int
    function: str
    code: str = ""


class Code(Struct, frozen=True):
    """A vendor's error code, decoded. `meaning` is None where only the name is known."""

    code: str
    family: str
    name: str | None
    meaning: Text | None


class KnownIssue(Struct, frozen=True, kw_only=True):
    """A bug that upstream knows. It is `confirmed` where the logs show all that it needs, such as the version."""

    id: str
    title: Text
    url: str
    confirmed: bool


class Cause(Struct, frozen=True, kw_only=True):
    """What started the failure. `notes` hold what the logs prove, `hypotheses` what is merely likely."""

    category: Category
    rule: str | None
    title: Text
    confidence: Confidence
    action: Action
    ranks: tuple[int, ...]
    processes: tuple[Process, ...]
    evidence: tuple[Evidence, ...]
    explanation: Text
    notes: tuple[Text, ...] = ()
    hypotheses: tuple[Text, ...] = ()
    next_steps: tuple[Text, ...] = ()
    codes: tuple[Code, ...] = ()
    frame: Frame | None = None
    time: str | None = None
    fingerprint: str = ""
    step: int | None = None
    known_issues: tuple[KnownIssue, ...] = ()


class Consequence(Struct, frozen=True, kw_only=True):
    """One message that only follows from the cause, with every process that printed it."""

    role: Role
    rule: str | None
    title: Text
    ranks: tuple[int, ...]
    process_count: int
    count: int
    evidence: Evidence


class Moment(Struct, frozen=True, kw_only=True):
    """A point on a lane. `order` sorts all moments of a report; `time` is as the log's clock gave it."""

    kind: Literal["phase", "cause", "wrapper", "victim", "aftermath"]
    title: Text
    order: int
    time: str | None
    evidence: Evidence


class Lane(Struct, frozen=True, kw_only=True):
    """Processes that fared alike. `quiet` ones printed no error; `other` is a launcher or an unnamed process."""

    state: Literal["culprit", "victim", "quiet", "other"]
    label: Text
    processes: tuple[Process, ...]
    moments: tuple[Moment, ...]


class Launch(Struct, frozen=True, kw_only=True):
    """One of the launches found in the logs, numbered from 1."""

    number: int
    diagnosed: bool
    outcome: Outcome
    summary: Text
    file: str
    line: int
    started: str | None


class Skipped(Struct, frozen=True):
    file: str
    reason: Text


class Report(Struct, frozen=True, kw_only=True):
    """The answer for one job. Times are ISO 8601 without a zone, and start `--MM-DD` where the log has no year."""

    schema: int = 1
    outcome: Outcome
    ended: bool | None
    cause: Cause | None
    summary: Text
    other_causes: tuple[Cause, ...] = ()
    consequences: tuple[Consequence, ...] = ()
    notes: tuple[Text, ...] = ()
    next_steps: tuple[Text, ...] = ()
    last_phase: Phase | None = None
    seconds: float | None = None
    timeline: tuple[Lane, ...] = ()
    launches: tuple[Launch, ...] = ()
    versions: dict[str, str] = {}
    hosts: tuple[str, ...] = ()
    files_read: int = 0
    bytes_read: int = 0
    skipped: tuple[Skipped, ...] = ()
    warnings: tuple[Text, ...] = ()
    progress: Progress | None = None
    concerns: tuple[Concern, ...] = ()
    facts: tuple[Fact, ...] = ()
    changes: tuple[Change, ...] | None = None
    candidates: tuple[Candidate, ...] | None = None
    files_incomplete: int = 0  # could not be read in full
