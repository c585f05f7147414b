"""Which candidate accounts for which."""

import random

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, caught, prefixed, steps, traceback, verdict, watchdog
from weighing import (
    ABORTED,
    DISK_FULL,
    ENGINE_DEAD,
    GPU_LOST,
    HARMLESS,
    KILLED,
    NODE_FAILURE,
    PORT_IN_USE,
    RELAYED,
    SEGFAULT,
    SIGTERM,
    TIME_LIMIT,
    UNKNOWN,
    VAGUE_DATA,
    VAGUE_KERNEL,
    VAGUE_NETWORK,
    WRAPPER,
    chatter,
    edge_to,
    features,
    logged,
)

DIED = traceback(OUT_OF_MEMORY, 1)
LOST = traceback(PEER_LOST, 0)
TELLS_0_TO_STOP = verdict(1, stopped=[0]).partition("\n")[0] + "\n"
NAMES_0 = "  host      : gpu-1\n  rank      : 0 (local_rank: 0)\n  exitcode  : -9 (pid: 100)\n"
PORT_DOWN = "NCCL WARN NET/IB : mlx5_2:1 Got async event : port error"
LINK_ERROR = "NPU function error: HCCS LINK ERROR, error code is 507056"
STORE_TIMEOUT = "torch.distributed.DistStoreError: wait timeout after 600000ms, keys: /default_pg/0"
NO_GPU = "AssertionError: CUDA is not available"
OOM_KILL = "slurmstepd: error: Detected 1 oom_kill event in StepId=41.0. Some of the step tasks have been OOM Killed.\n"
LATE_LIMIT = TIME_LIMIT.replace("08:00:30", "08:10:30")
PCIE = "pcieport 0000:40:03.1: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer"
STALLED = "firstfault: no progress for 60 s; stopping the job\n"


def kernel(message):
    return f"[Sun Mar  1 08:00:58 2026] {message}\n"


# The logs, a piece of the effect's line, and the edge's kind with a piece of the line that it starts from.
EDGES = {
    "a stop after a timeout, in one log": (watchdog(0) + LATE_LIMIT + DIED, "LIMIT", "signalled", "Watchdog"),
    "a verdict after a stop": (SIGTERM + verdict(1), "exitcode: 1", "signalled", "death signal"),
    "a relayed fault": (logged(UNKNOWN, 0, level="FATAL") + traceback(RELAYED, 1), "ACL", "wraps", "recipe"),
    "a timeout in another log": ({"a.log": DIED, "b.log": watchdog(0)}, "Watchdog", "waited-for", "out of memory"),
    "an unnamed death after an unnamed timeout": (traceback(STORE_TIMEOUT) + SEGFAULT, "Segm", "wraps", "wait timeout"),
    "a rank's crash, by an unnamed line": (
        logged() + chatter(5) + "[rank1]: " + SEGFAULT,
        "Segm",
        "wraps",
        "memory",
    ),
    "an unnamed crash, by a rank's line": (logged(rank=1) + chatter(5) + SEGFAULT, "Segm", "wraps", "memory"),
    "its own kind, by a root": (
        {"a.log": traceback("MemoryError", 1), "b.log": OOM_KILL},
        "MemoryError",
        "explains",
        "oom_kill",
    ),
    "a symptom, by the kernel": (
        {"a.log": traceback(VAGUE_KERNEL, 1), "dmesg.txt": kernel(PCIE)},
        "invalid",
        "explains",
        "PCIe",
    ),
    "a wait, by the kernel": (
        {"a.log": steps(3) + watchdog(0), "dmesg.txt": kernel(PCIE)},
        "Watchdog",
        "explains",
        "PCIe",
    ),
    "a lost peer": (DIED + LOST, "closed by peer", "waited-for", "out of memory"),
    "a timeout": (logged(rank=1) + watchdog(0), "Watchdog", "waited-for", "out of memory"),
    "a timeout after a relayed fault": (traceback(RELAYED, 1) + watchdog(0), "Watchdog", "waited-for", "ACL"),
    "a verdict": (DIED + verdict(1), "exitcode: 1", "wraps", "out of memory"),
    "a verdict in another log": ({"a.log": DIED, "b.log": verdict(1)}, "exitcode: 1", "wraps", "out of memory"),
    "a kill after a death": (DIED + verdict(1, -9), "exitcode: -9", "wraps", "out of memory"),
    "a stop after an error": ({"a.log": logged(), "b.log": TIME_LIMIT}, "LIMIT", "signalled", "out of memory"),
    "a stop after a timeout": ({"a.log": watchdog(0), "b.log": LATE_LIMIT}, "LIMIT", "signalled", "Watchdog"),
    "a stop after a verdict": (verdict(1) + TIME_LIMIT, "LIMIT", "signalled", "exitcode: 1"),
    "a stop after our own stall": (STALLED + SIGTERM, "death signal", "signalled", "no progress"),
    "a lost peer after a stop": ({"a.log": LOST, "b.log": TIME_LIMIT}, "closed by peer", "signalled", "LIMIT"),
    "a rank's error after a stop": (TIME_LIMIT + DIED, "out of memory", "signalled", "LIMIT"),
    "an unnamed one after a stop": (TIME_LIMIT + traceback(OUT_OF_MEMORY), "out of memory", "signalled", "LIMIT"),
    "a kill after two stops": (TIME_LIMIT + SIGTERM + verdict(1, -9), "exitcode: -9", "signalled", "LIMIT"),
    "a kill after a timeout": (watchdog(0) + watchdog(1) + verdict(1, -9), "exitcode: -9", "wraps", "Rank 0"),
    "a kill after a verdict": (verdict(1) + KILLED, "Killed", "wraps", "exitcode: 1"),
    "a kill by a server that gave up": (caught(ENGINE_DEAD) + KILLED, "Killed", "wraps", "EngineDead"),
    "a kill that the launcher announced": (TELLS_0_TO_STOP + verdict(1) + NAMES_0, ": -9", "signalled", "Sending"),
    "a victim's own death": (
        traceback(PEER_LOST, 1) + chatter(1, 1) + prefixed("[rank1]: ", SEGFAULT),
        "Segm",
        "wraps",
        "peer",
    ),
    "an unnamed death after a timeout": (watchdog(0) + SEGFAULT, "Segm", "wraps", "Watchdog"),
    "an unnamed error after a loss": (traceback(PEER_LOST) + chatter(1) + logged(), "out of memory", "wraps", "peer"),
    "a second death": ({"rank1.log": traceback(UNKNOWN) + "free(): invalid pointer\n"}, "free", "wraps", "recipe"),
    "a vague stop": (SIGTERM + TIME_LIMIT, "death signal", "explains", "LIMIT"),
    "a kill, by the scheduler": (verdict(1, -9) + OOM_KILL, "exitcode: -9", "explains", "oom_kill"),
    "a symptom, by a root": (
        traceback(PORT_IN_USE.join(("OSError: ", "")), 0) + logged(GPU_LOST, 1),
        "Fail",
        "explains",
        "GPU",
    ),
    "an exception, by a root in its process": (
        logged(GPU_LOST, 1) + chatter(5) + traceback(UNKNOWN, 1),
        "recipe",
        "explains",
        "GPU",
    ),
    "a symptom, by another rank": (traceback(VAGUE_NETWORK, 0) + DIED, "Internal", "explains", "out of memory"),
    "a vague error, by a line above": (
        logged(DISK_FULL, 1) + chatter(5) + traceback(VAGUE_DATA, 1),
        "empty",
        "explains",
        "space",
    ),
    "a crash, by a line above": (logged() + chatter(5) + SEGFAULT, "Segm", "wraps", "out of memory"),
    "a death after a caught error": ({"rank1.log": caught(UNKNOWN) + SEGFAULT}, "Segm", "wraps", "recipe"),
    "a vague error, by its own kind": (
        traceback(VAGUE_DATA, 0) + traceback(DISK_FULL, 1),
        "empty",
        "explains",
        "space",
    ),
    "a caught error, by the death after it": (caught(UNKNOWN, 1) + DIED, "recipe", "explains", "out of memory"),
    "a symptom, by a hint": (logged(HARMLESS, 1) + traceback(VAGUE_NETWORK, 1), "Internal", "explains", "IBGDA"),
    "its own kind, by a hint": (logged(HARMLESS, 1) + traceback(NO_GPU, 1), "available", "explains", "IBGDA"),
    "a timeout, by its library": (
        watchdog(1) + logged(LINK_ERROR, 1, clock="08:10:01"),
        "Watchdog",
        "explains",
        "HCCS",
    ),
    "a wait, by a lost file server": (
        {"a.log": steps(3) + watchdog(0), "dmesg.txt": kernel("nfs: server files-1 not responding, still trying")},
        "Watchdog",
        "explains",
        "nfs",
    ),
}

# The logs, and a piece of a line that nothing accounts for.
ROOTS = {
    "a relayed fault beside a kill": ({"a.log": traceback(RELAYED, 1), "b.log": KILLED}, "ACL"),
    "a relayed fault after a timeout": (watchdog(0) + traceback(RELAYED, 1), "ACL"),
    "a relayed fault beside a stop": ({"a.log": traceback(RELAYED, 1), "b.log": TIME_LIMIT}, "ACL"),
    "an error that was outlived": ({"a.log": logged(PEER_LOST) + steps(5), "b.log": DIED}, "peer"),
    "a loss beside a mere consequence": ({"a.log": SIGTERM + traceback(GPU_LOST, 1), "b.log": watchdog(0)}, "Watchdog"),
    "a stop beside another": ({"a.log": TIME_LIMIT, "b.log": "Received 1 death signal\n"}, "death signal"),
    "a kill beside another report": (
        {"a.log": KILLED, "b.log": "There are not enough slots available\n" + SIGTERM},
        "slots",
    ),
    "a report of a reason after a death": (DIED + "There are not enough slots available\n", "slots"),
    "a kill beside a stop": ({"a.log": KILLED, "b.log": SIGTERM}, "Killed"),
    "an exception, though a root is in another rank": (traceback(UNKNOWN, 0) + logged(GPU_LOST, 1), "recipe"),
    "a loss, though its rank then blames a link": (
        traceback(PEER_LOST, 1) + chatter(1, 1) + logged(LINK_ERROR, 1),
        "peer",
    ),
    "a timeout, though another victim blames a link": (
        watchdog(0) + traceback(PEER_LOST, 1) + chatter(1, 1) + logged(LINK_ERROR, 1, clock="08:10:01"),
        "Watchdog",
    ),
    "a loss before the error, in one log": (LOST + DIED, "closed by peer"),
    "a loss minutes before it, by the clock": ({"a.log": logged(PEER_LOST), "b.log": logged(clock="08:04:00")}, "peer"),
    "an error that is unlikely to be the cause": (logged(HARMLESS) + verdict(1), "exitcode: 1"),
    "another rank's own error": (DIED + traceback(DISK_FULL, 0), "space"),
    "another rank's crash": (traceback(UNKNOWN, 1) + prefixed("[rank0]: ", SEGFAULT), "Segm"),
    "a timeout beside a stop": ({"a.log": watchdog(0), "b.log": TIME_LIMIT}, "Watchdog"),
    "a timeout beside a relayed fault": ({"a.log": watchdog(0), "b.log": traceback(RELAYED, 1)}, "Watchdog"),
    "a timeout after another rank's": (watchdog(0) + traceback(STORE_TIMEOUT, 1), "wait timeout"),
    "an unnamed timeout after a rank's": (watchdog(0) + traceback(STORE_TIMEOUT), "wait timeout"),
    "a kill after a mere error": (caught(UNKNOWN) + verdict(1, -9), "exitcode: -9"),
    "a kill beside a timeout": ({"a.log": watchdog(0), "b.log": KILLED}, "Killed"),
    "a worker's kill after another's exit": (verdict(1) + verdict(0, -9).replace(" 7 ", " 8 "), "exitcode: -9"),
    "a crash after a verdict": (verdict(1) + "/job/run.sh: line 3:   41 Segmentation fault      python\n", "Segm"),
    "a kill after a rank's wrapper": (traceback(WRAPPER, 1) + KILLED, "Killed"),
    "a stop after a worker's SIGTERM": (verdict(1, -15).partition("\n")[0] + "\n" + TIME_LIMIT, "LIMIT"),
    "a stop long after a helper's death": (steps(5) + DIED + steps(80) + TIME_LIMIT, "LIMIT"),
    "a stop after a timeout that was outlived": (watchdog(0) + steps(80) + TIME_LIMIT, "LIMIT"),
    "a failed node after a timeout": (watchdog(0) + NODE_FAILURE, "NODE"),
    "a rank's death after another's loss": (LOST + DIED, "out of memory"),
    "a rank's death after a logged loss": (logged(PEER_LOST, 1) + DIED, "out of memory"),
    "an unnamed death after a rank's loss": (LOST + SEGFAULT, "Segm"),
    "an unnamed death after an unnamed loss": (traceback(PEER_LOST) + SEGFAULT, "Segm"),
    "a death after a symptom": ({"rank1.log": caught(VAGUE_NETWORK) + SEGFAULT}, "Segm"),
    "a death before an error": ({"rank1.log": SEGFAULT + chatter(1) + caught(UNKNOWN)}, "Segm"),
    "a stop after a passing error": ({"a.log": logged(DISK_FULL[20:]) + chatter(5), "b.log": TIME_LIMIT}, "LIMIT"),
    "a death after a wrapper": ({"rank1.log": traceback(WRAPPER) + SEGFAULT}, "Segm"),
    "a known cause, though a root follows in another rank": (DIED + logged(GPU_LOST, 0), "out of memory"),
    "an exception, though a root hint is above it": (logged(PORT_DOWN, 1) + traceback(UNKNOWN, 1), "recipe"),
    "an exception, though a known error is above it": (logged(rank=1) + chatter(5) + traceback(UNKNOWN, 1), "recipe"),
    "a vague error, though another rank's is above it": (logged(rank=0) + chatter(5) + traceback(NO_GPU, 1), "CUDA is"),
    "a vague error, though another log's is known": ({"a.log": logged(), "b.log": traceback(NO_GPU, 1)}, "CUDA is"),
    "a vague error, though a known one is below it": (
        traceback(NO_GPU, 1) + chatter(1, 1) + logged(DISK_FULL, 1),
        "CUDA is",
    ),
    "a symptom, though a known error is far above it": (logged() + chatter(20) + traceback(VAGUE_KERNEL), "invalid"),
    "a symptom, though a vague error is beside it": (traceback(VAGUE_NETWORK, 0) + traceback(NO_GPU, 1), "Internal"),
    "a symptom, though another rank hints": (logged(HARMLESS, 0) + traceback(VAGUE_NETWORK, 1), "Internal"),
    "another kind, though a hint is above it": (logged(HARMLESS, 1) + traceback(VAGUE_DATA, 1), "empty"),
    "a symptom, though a stop follows": (traceback(VAGUE_NETWORK, 0) + TIME_LIMIT, "Internal"),
    "a timeout, though its rank then raises": (watchdog(1) + traceback("RuntimeError: " + LINK_ERROR, 1), "Watchdog"),
    "a timeout, though its rank then lacks memory": (watchdog(1) + logged(DISK_FULL[9:], 1), "Watchdog"),
    "a timeout, though an error was outlived": (logged(GPU_LOST) + steps(5) + watchdog(1), "Watchdog"),
    "a wait, though a link went down": (
        {"a.log": steps(3) + watchdog(0), "dmesg.txt": kernel("mlx5_core 0000:5e:00.0 ens1np0: Link down")},
        "Watchdog",
    ),
}


@pytest.mark.parametrize("name", EDGES)
def test_what_is_accounted_for(diagnosed, name):
    logs, effect, kind, source = EDGES[name]
    found = edge_to(diagnosed(logs, why=True), effect)
    assert found
    assert found[0] == kind
    assert source in found[1]


@pytest.mark.parametrize("name", ROOTS)
def test_what_is_not(diagnosed, name):
    logs, root = ROOTS[name]
    assert edge_to(diagnosed(logs, why=True), root) is None


def test_a_death_in_doubt_counts_for_less_but_beats_a_loss(diagnosed):
    report = diagnosed(traceback(PEER_LOST) + traceback(OUT_OF_MEMORY), why=True)
    assert report.cause.category == "device-memory"
    assert features(report, "out of memory") == "known_cause ended_its_process after_other_trouble"


def test_a_destructor_s_error_does_not_hide_the_exception_before_it(diagnosed):
    raised = traceback("RuntimeError: In user code:") + logged("PreconditionNotMetError: Tensor not initialized yet")
    log = (
        raised + "terminate called after throwing an instance of 'X'\n  what():  " + OUT_OF_MEMORY[24:] + "\n" + ABORTED
    )
    assert "not initialized" in diagnosed({"workerlog.0": log}).cause.evidence[0].text


@pytest.mark.parametrize(
    ("logs", "line", "expected"),
    [
        (traceback(VAGUE_NETWORK, 0) + logged(rank=1), "out of memory", "known_cause ended_its_process first"),
        (
            traceback(VAGUE_NETWORK, 0) + logged(rank=2) + logged(GPU_LOST, 1),
            "GPU",
            "root_cause ended_its_process first",
        ),
        (logged(HARMLESS, 1) + traceback(NO_GPU, 1), "IBGDA", "often_harmless ended_its_process first"),
        (watchdog(1) + logged(LINK_ERROR, 1, clock="08:10:01"), "HCCS", "known_cause"),
    ],
)
def test_what_explains_the_winner_takes_its_place(diagnosed, logs, line, expected):
    report = diagnosed(logs, why=True)
    assert line in report.cause.evidence[0].text
    assert features(report, line) == expected


def test_what_explains_an_error_takes_its_rank_only_if_it_has_none(diagnosed):
    symptom = traceback(VAGUE_NETWORK, 0)
    assert diagnosed({"a.log": symptom, "b.log": logged()}).cause.ranks == (0,)
    assert diagnosed({"a.log": symptom, "b.log": logged(rank=1)}).cause.ranks == (1,)


PIECES = [
    DIED, LOST, watchdog(0), watchdog(1), TIME_LIMIT, SIGTERM, KILLED, SEGFAULT, ABORTED, OOM_KILL, verdict(1),
    verdict(0, -9), traceback(RELAYED, 1), traceback(WRAPPER), caught(UNKNOWN), logged(HARMLESS), logged(GPU_LOST, 0),
    traceback(VAGUE_NETWORK, 0), steps(5), chatter(20),
]  # fmt: skip


@pytest.mark.parametrize("seed", range(25))
def test_edges_never_run_in_a_circle(diagnosed, seed):
    chance = random.Random(seed)
    report = diagnosed({name: "".join(chance.choices(PIECES, k=3)) for name in ("a.log", "b.log")}, why=True)
    assert not report.candidates[0].consequence
    sources = {edge.to: place for place, found in enumerate(report.candidates) for edge in found.edges}
    for place in sources:
        path = [place]
        while path[-1] in sources:
            assert sources[path[-1]] not in path
            path.append(sources[path[-1]])
