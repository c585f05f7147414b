"""Times `firstfault diagnose` beside ripgrep and `wc -l` on synthetic jobs, and checks each diagnosis.

    python benchmarks/speed.py [WORKLOAD...] [--scale 0.1] [--place middle] [--repeat 3] [--generator SCRIPT]

A workload may also be a real log, whose middle is then repeated. A generator brings shapes from elsewhere:
`SCRIPT WORKLOAD MB FOLDER` must write the logs, and print their `category` and `ranks` as JSON.
Needs Linux, `rg` on the PATH, and about 1 GB in the temporary folder. See docs/performance.md.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from rank_logs import RANK_LOGS
from shapes import SHAPES, SIZE
from workloads import WORKLOADS, Expected

PATTERNS = Path(__file__).with_name("patterns.txt")
DIAGNOSE = [sys.executable, "-m", "firstfault", "diagnose", "--format", "json"]
PLACES = ("start", "middle", "end")
Usage = namedtuple("Usage", "cpu wall megabytes output")


def measure(command):
    """CPU time covers the command's children too; memory is that of the largest process."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=output)
        _, _, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        process.returncode = 0
        output.seek(0)
        return Usage(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1000, output.read())


def best_of(repeat, *commands):
    """The commands take turns, so that a busy spell on the machine hits them alike."""
    rounds = [[measure(command) for command in commands] for _ in range(repeat)]
    return [min(runs)._replace(wall=min(run.wall for run in runs)) for runs in zip(*rounds, strict=True)]


def generated(script, name, folder, _place, scale):
    told = json.loads(subprocess.check_output([sys.executable, script, name, str(SIZE * scale / 1e6), folder]))
    return Expected(told["category"], *(told["ranks"] or [None]))


def stretched(path, folder, _place, scale):
    """It must get the answer that the log itself gets."""
    lines = Path(path).read_bytes().split(b"\n")
    first, last = len(lines) // 10, len(lines) - len(lines) // 10
    head, middle, tail = (b"\n".join(part) + b"\n" for part in (lines[:first], lines[first:last], lines[last:]))
    with (folder / Path(path).name).open("wb") as log:
        log.writelines([head, *[middle] * round(SIZE * scale / len(middle)), tail])
    return answer_in(subprocess.check_output([*DIAGNOSE, path]))


def answer_in(report):
    cause = json.loads(report)["cause"] or {}
    ranks = cause.get("ranks") or [None]
    return Expected(cause.get("category"), ranks if ranks[1:] else ranks[0])


def run(name, write, place, scale, repeat, cores):
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as writer:  # a child's peak memory starts at its parent's
            expected = writer.submit(write, Path(folder), place, scale).result()
        diagnose = [*DIAGNOSE, folder]
        one_job = [*diagnose, "--jobs", "1"]
        ripgrep = ["rg", "-j1", "-c", "--search-zip", "--no-unicode", "-f", PATTERNS, folder]
        ours, yardstick, *alone = best_of(repeat, diagnose, ripgrep, *([one_job] if cores else []))
    right = answer_in(ours.output) == expected and all(run.output == ours.output for run in alone)
    print(
        f"{name[-23:]:23} {place:7}{ours.cpu:7.2f}{yardstick.cpu:7.2f}{ours.cpu / yardstick.cpu:7.2f}"
        f"{ours.wall:7.2f}{ours.megabytes:6.0f}",
        *(f"{run.wall / ours.wall:8.2f}" for run in alone),
        "right" if right else "WRONG",
        flush=True,
    )
    return right


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS | SHAPES | RANK_LOGS))
    parser.add_argument("--scale", type=float, default=1, help="size, as a share of the full workload")
    parser.add_argument(
        "--place", choices=PLACES, default="end", help="where the cause lies, in a workload that can move it"
    )
    parser.add_argument("--repeat", type=int, default=3, help="runs of each command; the best counts")
    parser.add_argument("--cores", action="store_true", help="also run with --jobs 1, and show the speed-up")
    parser.add_argument("--generator", metavar="SCRIPT", help="take the workloads from this script")
    options = parser.parse_args()
    writers = (
        WORKLOADS
        | SHAPES
        | RANK_LOGS
        | {name: partial(stretched, name) for name in options.workloads if Path(name).is_file()}
    )
    if options.generator:
        writers = {name: partial(generated, options.generator, name) for name in options.workloads}
    if unknown := set(options.workloads) - set(writers):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    # As pip would: under PYTHONDONTWRITEBYTECODE, a checkout is otherwise compiled anew in every run.
    compileall.compile_dir(Path(find_spec("firstfault").origin).parent, quiet=1)
    print("workload                cause    CPU s     rg  ratio   wall    MB" + "  speedup" * options.cores)
    results = [
        run(name, writers[name], options.place, options.scale, options.repeat, options.cores)
        for name in options.workloads or writers
    ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
