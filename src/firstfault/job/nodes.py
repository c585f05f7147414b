"""Which logs come from one node, as far as their folders and launchers tell."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

from firstfault.job.parts import Part

Place = tuple[str, str]  # the numbered folders above a log, and the console that it belongs to

_NUMBERED_FOLDER = re.compile(r"[^/]*\d[^/]*/")
_OWN_FOLDER = re.compile(r"(?:[^/]*/attempt_\d+/\d+|(?:rank[_.-]?|train_parallel)\d+)/.*")


def places_of(parts: list[Part]) -> dict[Part, Place]:
    """Numbered folders, and each launcher's console, are nodes; a worker's file goes with the console above it."""
    consoles: dict[str, list[str]] = defaultdict(list)
    for part in filter(_is_console, parts):
        consoles[_folder_of(part)].append(part.digest.name)
    # A supervisor that notes facts of its host speaks for all the logs beside and below it.
    supervised = {_folder_of(part) + "/" for part in parts if "fact" in part.kinds}

    @cache
    def supervisor_of(folder: str) -> Place | None:
        return next(((above, "") for above in _folders_down_to(folder + "/") if above in supervised), None)

    @cache
    def worker_in(own_folder: str) -> Place:
        above = folder = _OWN_FOLDER.sub("", own_folder + "/").rpartition("/")[0]
        while above and above not in consoles:
            above = above.rpartition("/")[0]
        return _numbered(folder), _stem(consoles[above][0] if len(consoles.get(above, ())) == 1 else folder)

    def place_of(part: Part) -> Place:
        folder = _folder_of(part)
        if supervised and (place := supervisor_of(folder)):
            return place
        return worker_in(folder) if part.one_process else (_numbered(folder), _stem(part.digest.name))

    return {part: place_of(part) for part in parts}


def _is_console(part: Part) -> bool:
    return not part.one_process and ("launch" in part.kinds or any("exit_code" in e.values for e in part.events))


def _folder_of(part: Part) -> str:
    return part.digest.name.rpartition("/")[0]


@lru_cache(maxsize=64)
def _numbered(folder: str) -> str:
    return "".join(_NUMBERED_FOLDER.findall(folder + "/"))


def _folders_down_to(path: str) -> Iterator[str]:
    return (path[: index + 1] for index, letter in enumerate(path) if letter == "/")


def _stem(name: str) -> str:
    """A job's .out and .err are one console."""
    return name.removesuffix(".out").removesuffix(".err")
