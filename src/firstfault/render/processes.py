"""Naming many processes in few words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from firstfault.model.report import Cause, Consequence, Process
from firstfault.model.text import Text, verbatim
from firstfault.render.wording import COMMA, SEMICOLON, labelled, with_aside

RANK = Text("rank {which}", "rank {which}"), Text("ranks {which}", "rank {which}")
LOCAL_RANK = Text("local rank {which}", "local rank {which}"), Text("local ranks {which}", "local rank {which}")
HOST = Text("host {which}", "主机 {which}"), Text("hosts {which}", "主机 {which}")
DEVICE = Text("device {which}", "设备 {which}"), Text("devices {which}", "设备 {which}")
PID = Text("pid {which}", "pid {which}"), Text("pids {which}", "pid {which}")
IN_ALL = Text("{some}, ... ({count} in all)", "{some} 等（共 {count} 个）")
PROCESSES = Text("{count} processes", "{count} 个进程")
SOME = Text("{count} of them", "其中 {count} 个")
TIMES = Text("{count} times", "{count} 次")
MOST_PIDS = 2
FEW_HOSTS = 3
_PLACES = {"host": HOST, "device": DEVICE, "pid": PID}


def ranges(numbers: Iterable[int], limit: int = 6) -> Text:
    """`0-3, 5, 8-15`; past `limit` runs, the first ones and the total."""
    distinct = sorted(set(numbers))
    runs: list[list[int]] = []
    for number in distinct:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return _some([str(low) if low == high else f"{low}-{high}" for low, high in runs], limit, len(distinct))


def name_ranks(ranks: Sequence[int], limit: int = 6) -> Text:
    return _named(RANK, ranges(ranks, limit), len(ranks))


def name_hosts(hosts: Sequence[str]) -> Text:
    return _named(HOST, _some(hosts, FEW_HOSTS, len(hosts)), len(hosts))


def locate(processes: Sequence[Process], ranks: Sequence[int] = ()) -> Text:
    """All that is known of where some processes ran: `rank 9, host n2, device 1, pid 8169`. May be empty.

    What is known of only some of them is said of those alone: `ranks 4-7 (rank 5: pid 8169)`.
    """
    shared = [field for field in _PLACES if all(getattr(process, field) is not None for process in processes)]
    who = name_ranks(ranks) if ranks else _ranks_of(processes)
    if not who and len(processes) > (MOST_PIDS if "pid" in shared else 1) and not {"host", "device"} & {*shared}:
        who = PROCESSES.fill(count=len(processes))
    said = COMMA.join_texts(filter(None, [who, *(_values(field, processes) for field in shared)]))

    def known(process: Process) -> list[str]:
        return [field for field in _PLACES if field not in shared and getattr(process, field) is not None]

    more = max(map(known, processes), key=len, default=[])
    some = [process for process in processes if known(process) == more]
    rest = COMMA.join_texts(filter(None, (_values(field, some) for field in more)))
    if not rest:
        return said
    if who and _ranks_of(some) == who:
        return COMMA.join_texts([said, rest])
    return with_aside(said, labelled(_ranks_of(some) or SOME.fill(count=len(some)), rest))


def locate_briefly(processes: Sequence[Process], ranks: Sequence[int], width: int) -> Text:
    """Where several ranks take more than `width`, their pids go, and then all hosts but the first."""
    said = locate(processes, ranks)
    if len(ranks) > 1 and len(said) > width:
        said = locate([replace(process, pid=None) for process in processes], ranks)
    if len(said) > width and len(hosts := _known("host", processes)) > FEW_HOSTS:
        listed, first = _some(hosts, FEW_HOSTS, len(hosts)), _some(hosts, 1, len(hosts))
        said = Text(said.replace(listed, first), said.zh.replace(listed.zh, first.zh))
    return said


def only_repeats_pid(where: Text, cause: Cause) -> bool:
    pid = where.removeprefix("pid ")
    return pid.isdecimal() and pid in cause.title.split()


def _known(field: str, processes: Sequence[Process]) -> list[Any]:
    return sorted({getattr(process, field) for process in processes} - {None})


def _ranks_of(processes: Sequence[Process]) -> Text:
    if ranks := _known("rank", processes):
        return name_ranks(ranks)
    local = _known("local_rank", processes)
    return _named(LOCAL_RANK, ranges(local), len(local)) if local else verbatim("")


def _values(field: str, processes: Sequence[Process]) -> Text | None:
    values = _known(field, processes)
    if not values or (field == "pid" and len(values) > MOST_PIDS):
        return None
    listed = ranges(values) if field == "device" else _some(list(map(str, values)), FEW_HOSTS, len(values))
    return _named(_PLACES[field], listed, len(values))


def who_printed(consequence: Consequence) -> Text:
    """The ranks behind a consequence, or how many processes. Empty where its title says so already."""
    ranks, count = consequence.ranks, consequence.process_count
    named = rf"ranks? {ranges(ranks).partition(',')[0]}|{len(ranks)} ranks" if ranks else f"{count} processes"
    if re.search(rf"(?i)\b(?:{named})\b", consequence.title):
        return verbatim("")
    if ranks:
        return name_ranks(ranks, limit=3)
    return PROCESSES.fill(count=count) if count > 1 else verbatim("")


def how_widely(consequence: Consequence) -> Text:
    """Who printed a consequence and, if more than once each, how often. May be empty."""
    repeated = consequence.count > max(consequence.process_count, 1)
    parts = [who_printed(consequence), TIMES.fill(count=f"{consequence.count:,}") if repeated else None]
    return SEMICOLON.join_texts(filter(None, parts))


def _some(items: Sequence[str], limit: int, count: int) -> Text:
    """One more than `limit` is shorter than the count would be."""
    if len(items) <= limit + 1:
        return verbatim(", ".join(items))
    return IN_ALL.fill(some=", ".join(items[:limit]), count=count)


def _named(noun: tuple[Text, Text], values: Text, count: int) -> Text:
    return noun[count > 1].fill(which=values)
