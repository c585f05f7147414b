"""Lets threads read and scan the blocks ahead, while the caller parses the one at hand."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from firstfault.scan.blocks import Block

Look = TypeVar("Look")

ALONE = 4  # blocks; a shorter log does not repay starting threads
# Waking a thread costs a tenth of scanning a block, so each takes several; fewer where they must be held meanwhile.
BATCH, HELD_BATCH = 4, 2
MOST_THREADS = 8  # outside a storm, an eighth of a look holds the GIL


def looked_ahead(
    blocks: Iterator[Block], look: Callable[[Block], Look], threads: int, pays: Callable[[], bool]
) -> Iterator[Look]:
    """Like `map`, with threads for as long as that pays."""

    def look_at(batch: list[Block]) -> deque[Look]:
        looks: deque[Look] = deque()
        for block in batch:
            looks.append(look(block))
            block.release()
        return looks

    def hand_over(leave: int) -> Iterator[Look]:
        while len(ahead) > leave:
            looks = ahead.popleft().result()
            while looks:
                yield looks.popleft()  # and keeps none, since the caller may load its block again

    yield from map(look, islice(blocks, ALONE))
    threads = min(threads, MOST_THREADS)
    ahead: deque[Future[deque[Look]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            if pays():
                ahead.append(pool.submit(look_at, [block, *islice(blocks, (BATCH if block.load else HELD_BATCH) - 1)]))
                yield from hand_over(leave=threads + 1)
            else:
                yield from hand_over(leave=0)
                yield look(block)
        yield from hand_over(leave=0)
