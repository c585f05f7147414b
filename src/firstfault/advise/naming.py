"""How processes and lines are named in a report."""

from __future__ import annotations

from collections.abc import Sequence

from firstfault.advise.values import inert
from firstfault.job.parts import Part
from firstfault.job.roster import Actor, Roster
from firstfault.knowledge.prose import close_gaps
from firstfault.model.digest import Event
from firstfault.model.evidence import Evidence
from firstfault.model.text import Text
from firstfault.privacy.secrets import redact

MOST_SPANS = 6

RANKS = Text("{count:rank|ranks} {listed}", "rank {listed}")
MANY_RANKS = Text("{count} ranks", "{count} 个 rank")
LOCAL_RANK = Text("local rank {listed}", "本地 rank {listed}")
ONE_PROCESS = Text("process {pid}", "进程 {pid}")
NAMED_PROCESS = Text("process {name}", "进程 {name}")
DEVICE = Text("the process on device {device}", "{device} 号设备上的进程")
PROCESSES = Text("{count} processes", "{count} 个进程")
SOMEONE = Text("a process", "某个进程")


def who(actors: Sequence[Actor], roster: Roster) -> Text:
    if ranks := roster.ranks_of(actors):
        return ranks_named(ranks)
    if len(actors) != 1:
        return PROCESSES.fill(count=len(actors)) if actors else SOMEONE
    facts = actors[0].facts
    if facts.local_rank is not None:
        return LOCAL_RANK.fill(listed=facts.local_rank)
    if facts.name:
        return NAMED_PROCESS.fill(name=facts.name)
    if facts.pid is not None:
        return ONE_PROCESS.fill(pid=facts.pid)
    return SOMEONE if facts.device is None else DEVICE.fill(device=facts.device)


def ranks_named(ranks: Sequence[int]) -> Text:
    listed = spans(ranks)
    return (RANKS if len(listed) <= MOST_SPANS else MANY_RANKS).fill(count=len(ranks), listed=", ".join(listed))


def spans(numbers: Sequence[int]) -> list[str]:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and number == runs[-1][1] + 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return [str(low) if low == high else f"{low}-{high}" for low, high in runs]


def sentence(text: Text) -> Text:
    word = text.partition(" ")[0]
    identifier = "_" in word or not word.islower()
    return type(text)(text if identifier else text[:1].upper() + text[1:], close_gaps(text.zh))


def quote(part: Part, event: Event) -> Evidence:
    around = (tuple(map(redact, lines)) for lines in (event.before, event.after, event.rest))
    return Evidence(*part.digest.place(event.line), redact(event.text), *around)


def gist(event: Event, width: int = 100) -> str:
    """A message fit to stand in a title. What decides is often at its end, or on the line after a colon."""
    leads_on = event.message.rstrip().endswith(":") or event.message.strip() == event.exception
    whole = " ".join((event.message, *[line for line in event.rest if line.strip()][: int(leads_on)]))
    message = " ".join(inert(redact(whole)).split()).rstrip(":")
    tail = width // 3
    return message if len(message) <= width else f"{message[: width - tail - 1]}…{message[-tail:]}"
