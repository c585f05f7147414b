"""What a rule file may hold. `docs/rules.md` describes each key."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

from firstfault.model.facts import FactKind
from firstfault.model.report import Action, Category, Phase, Role

FORMAT_VERSION = 1

Id = Annotated[str, Meta(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*\Z")]
Lines = Annotated[tuple[str, ...], Meta(min_length=1)]
Depth = Literal["vague", "specific", "root"]
Fatality = Literal["hint", "likely", "certain"]
MarkerKind = Literal[
    "launch", "start", "replay", "phase", "ready", "completed", "shutdown", "recovery",
    "roster", "subject", "version", "fact", "growth",
]  # fmt: skip
FormatKind = Literal[
    "container", "wrapper", "header", "progress", "complaint", "quotation", "section", "path",
    "statement", "mention", "key", "measure", "no-step", "notice",
]  # fmt: skip
Level = Literal["mild", "error", "fatal"]
Sample = str | dict[str, str | int | float | bool]  # lines of a log, or values by name


class Prose(Struct, frozen=True, forbid_unknown_fields=True):
    en: Annotated[str, Meta(min_length=1)]
    zh: str = ""


class Steps(Struct, frozen=True, forbid_unknown_fields=True):
    en: tuple[str, ...] = ()
    zh: tuple[str, ...] = ()


class Step(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A step or a note, with the conditions under which it is said and a sample for each outcome."""

    en: str = ""
    zh: str = ""
    use: str = ""  # the shared advice that stands in its place
    when: str = ""
    only: str = ""
    unless: str = ""
    first: bool = False  # counts as proven
    otherwise: bool = False  # is left out once a step above it is proven
    secondary: bool = False  # is left out of the short report
    shown: Sample | None = None
    hidden: Sample | None = None


class Named(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Anything that a later file can replace or disable."""

    id: Id


class Entry(Named, frozen=True, kw_only=True):
    """Anything that is found by patterns, and carries its own proof."""

    patterns: Lines
    unless: tuple[str, ...] = ()
    matches: Lines
    rejects: tuple[str, ...] = ()
    source: str = ""


class Rule(Entry, frozen=True, kw_only=True):
    """Gives a message its role and, if it is a cause, an explanation and a remedy."""

    role: Role
    title: Prose
    category: Category | None = None
    action: Action | None = None
    depth: Depth = "specific"
    fatal: Fatality = "likely"
    scope: Literal["process", "job", "host"] = "process"
    frames: tuple[str, ...] = ()
    rank_0_in: tuple[str, ...] = ()  # functions in which only rank 0 can meet it
    settings: tuple[str, ...] = ()
    explanation: Prose | None = None
    steps: Steps = Steps()
    details: tuple[str, ...] = ()
    step: tuple[Step, ...] = ()
    note: tuple[Step, ...] = ()


class Issue(Entry, frozen=True, kw_only=True):
    """A bug that upstream knows: its symptom, what it strikes, its fix and its thread."""

    source: Annotated[str, Meta(min_length=1)]
    title: Prose
    steps: Steps
    when: str = ""
    only: str = ""
    ambiguous: bool = False  # the symptom has other causes too
    check: Prose | None = None
    shown: Sample | None = None
    hidden: Sample | None = None


class Advice(Named, frozen=True, kw_only=True):
    """Steps and notes that rules share, or that follow any cause for which `applies` is proven."""

    matches: Lines
    applies: str = ""
    answers: tuple[str, ...] = ()  # what no step need ask for, where it applies
    details: tuple[str, ...] = ()
    step: tuple[Step, ...] = ()
    note: tuple[Step, ...] = ()
    source: str = ""


class Trait(Entry, frozen=True, kw_only=True):
    """What a job's lines or frames give away, such as that its `scheduler` is `slurm`."""

    name: str
    value: str
    within: Literal["log", "frames"] = "log"
    tools: tuple[str, ...] = ()  # commands and variables that are of no use without it
    gives: dict[str, Prose | str] = {}


class Alias(Named, frozen=True, kw_only=True):
    """One name for a setting that each framework calls something else."""

    name: str
    keys: Lines


class Marker(Entry, frozen=True, kw_only=True):
    """An ordinary line that shows a sign of life, or says who a process is."""

    kind: MarkerKind
    phase: Phase | None = None
    clears: tuple[Id, ...] = ()  # the rules whose trouble a recovery ends
    title: Prose | None = None


class LineFormat(Entry, frozen=True, kw_only=True):
    """The shape of a line or of a file's name, whatever it says."""

    kind: FormatKind
    level: Level | None = None
    glued: bool = False
    triggers: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()  # fixed text by which the sampler finds such lines; never scanned for
    states: FactKind | None = None  # of a statement
    bears_on: tuple[Category, ...] = ()  # of a key: the failures that a change in it may explain
    follows: tuple[Id, ...] = ()  # of a key: the keys from which it is worked out
    incidental: bool = False  # of a key: it differs between any two runs


class RuleFile(Struct, frozen=True, forbid_unknown_fields=True):
    version: int
    disable: tuple[Id, ...] = ()
    rule: tuple[Rule, ...] = ()
    marker: tuple[Marker, ...] = ()
    format: tuple[LineFormat, ...] = ()
    issue: tuple[Issue, ...] = ()
    advice: tuple[Advice, ...] = ()
    trait: tuple[Trait, ...] = ()
    alias: tuple[Alias, ...] = ()

    @property
    def entries(self) -> tuple[Named, ...]:
        return (*self.rule, *self.marker, *self.format, *self.issue, *self.advice, *self.trait, *self.alias)
