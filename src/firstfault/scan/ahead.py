"""Lets threads scan the blocks ahead, while the caller reads and parses."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

from firstfault.scan.blocks import Block
from firstfault.scan.scanner import Glance

ALONE = 1000  # blocks, which take a second; threads cost a tenth more CPU time, and would spare only part of it
BATCH = 3  # blocks; waking a thread costs a tenth of scanning one
MOST_THREADS = 4  # by then, reading is the limit


def glances_ahead(blocks: Iterator[Block], glance: Callable[[Block], Glance], threads: int) -> Iterator[Glance]:
    """Like `map`. The caller's own thread counts as one."""
    yield from map(glance, islice(blocks, ALONE if threads > 1 else None))
    if not (batch := list(islice(blocks, BATCH))):
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    helpers = min(threads - 1, MOST_THREADS)
    ahead: deque[Future[list[Glance]]] = deque()
    with ThreadPoolExecutor(helpers) as pool:
        while batch:
            ahead.append(pool.submit(list, map(glance, batch)))
            if len(ahead) > helpers:
                yield from ahead.popleft().result()
            batch = list(islice(blocks, BATCH))
        while ahead:
            yield from ahead.popleft().result()
