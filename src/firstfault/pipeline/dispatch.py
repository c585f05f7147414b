"""Chooses where tasks run: here, in more processes once that pays, or on a Dask cluster."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence

from msgspec import Struct

from firstfault.knowledge.base import Knowledge
from firstfault.model.errors import InputError
from firstfault.model.text import Text
from firstfault.pipeline.tasks import Options, Progress, Result, Task, Workbench, largest_first
from firstfault.sources.limits import MIB

COST_A_SECOND = 2000 * MIB
# A worker costs up to a second to start and to hear from, so each must have many times that to do.
WORKER_COST = 8000 * MIB
WARM_UP = 0.3  # seconds; the first tasks also compile patterns, so their pace misleads
DEFAULT_JOBS_CAP = 16  # login nodes are shared, and storage is the limit by then

BAD_JOBS = Text("--jobs must be 1 or more", "--jobs 不能小于 1")


class Dispatch(Struct, frozen=True):
    jobs: int | None = None
    scheduler: str | None = None
    on_progress: Callable[[Progress], None] | None = None

    def run(
        self, tasks: Sequence[Task[Result]], knowledge: Knowledge, options: Options, results: dict[int, Result]
    ) -> None:
        """Fill `results` by index as tasks finish, so that an interrupted caller keeps what was done."""
        if self.jobs is not None and self.jobs < 1:
            raise InputError(BAD_JOBS)
        jobs = self.jobs or min(_cores(), DEFAULT_JOBS_CAP)
        bench = Workbench(knowledge, options, threads=jobs)
        if self.on_progress:
            bench.on_bytes = _counter(sum(task.size for task in tasks), self.on_progress)
        if self.scheduler is not None:
            from firstfault.pipeline.cluster import run_on_cluster

            run_on_cluster(tasks, bench, self.scheduler, results)
        elif jobs > 1:
            _share_once_it_pays(tasks, bench, jobs, results)
        for index, task in enumerate(tasks):
            if index not in results:
                results[index] = task.work(bench)


def _share_once_it_pays(tasks: Sequence[Task[Result]], bench: Workbench, jobs: int, results: dict[int, Result]) -> None:
    """Logs full of errors take far longer than their size suggests, so the pace so far corrects the estimate."""
    waiting = largest_first(tasks)
    began, done, slowness = time.process_time(), 0, 1.0
    while waiting:
        if helpers := helpers_worth_starting([tasks[index].cost * slowness for index in waiting], jobs):
            from firstfault.pipeline.pool import run_in_pool

            bench.threads = jobs - helpers
            run_in_pool(tasks, waiting, bench, helpers, results)
            return
        index = waiting.popleft()
        results[index] = tasks[index].work(bench)
        done += tasks[index].cost
        if (spent := time.process_time() - began - WARM_UP) > 0:
            slowness = max(1.0, spent * COST_A_SECOND / done)


def helpers_worth_starting(costs: Sequence[float], jobs: int) -> int:
    """This process works too, and takes the largest task."""
    rest = sum(costs) - max(costs, default=0)
    return max(0, min(jobs - 1, len(costs) - 1, int(rest // WORKER_COST)))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _counter(total: int, on_progress: Callable[[Progress], None]) -> Callable[[int], None]:
    lock = threading.Lock()
    done = 0

    def count(size: int) -> None:
        nonlocal done
        with lock:
            done += size
            on_progress(Progress(done, total))

    return count
