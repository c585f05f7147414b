"""A file from each of many ranks, in the shapes of real ones. No two have the same hosts, ids, times or length."""

import random
from functools import partial

from workloads import OUT_OF_MEMORY, RANKS, TIMEOUT, Expected, clock

SITE = "/opt/venv/lib/python3.11/site-packages"
CALLS = (
    *(("/job/train.py", "<module>", "main()"), ("/job/train.py", "main", "trainer.fit(model)")),
    *((f"{SITE}/torch/nn/modules/module.py", "_call_impl", "return forward_call(*args, **kwargs)"),) * 8,
    (f"{SITE}/torch/distributed/distributed_c10d.py", "all_reduce", "work.wait()"),
)


class Process:
    def __init__(self, rank):
        self.rank, self.local, self.chance = rank, rank % 8, random.Random(rank)
        self.host = "train-" + "".join(random.Random(rank // 8).choices("bcdfghjklmnpqrstvwxz2456789", k=5))
        self.pid = self.chance.randrange(900, 400_000)
        self.steps = range(self.chance.randrange(140, 300))

    def stamp(self, second):
        return f"{clock(28_800 + second)},{self.chance.randrange(1000):03}"

    def address(self):
        return f"0x{self.chance.getrandbits(47):x}"

    def traceback(self, prefix, message):
        yield f"{prefix}Traceback (most recent call last):"
        for depth, (path, function, code) in enumerate(CALLS):
            yield f'{prefix}  File "{path}", line {90 + 37 * depth}, in {function}'
            yield f"{prefix}    {code}"
        yield prefix + message


def _torch(process, world):
    rank, chance = process.rank, process.chance
    nccl = f"{process.host}:{process.pid}:{process.pid + chance.randrange(300)} [{process.local}] NCCL INFO"
    yield f"{process.stamp(0)} INFO [rank {rank}] started on {process.host} with pid {process.pid}"
    yield f"{nccl} Bootstrap : Using eth0:10.{rank // 2000}.{rank // 8 % 250}.7<0>"
    for channel in range(chance.choice((4, 8))):
        yield f"{nccl} Channel {channel:02}/0 : {rank}[{process.local}] -> {(rank + 1) % world}[0] via P2P/CUMEM"
    yield (
        f"{nccl} comm {process.address()} rank {rank} nranks {world} cudaDev {process.local} nvmlDev {process.local}"
        f" busId {0x18000 + 0x12000 * process.local:x} commId 0x3fa1b2c4d5e6f708 - Init COMPLETE"
    )
    for step in process.steps:
        yield (
            f"{process.stamp(5 + step)} INFO [rank {rank}] step {step} | loss {round(chance.uniform(2, 2.2), 4)}"
            f" | grad norm {round(chance.random(), 3)} | {chance.randrange(8000, 12_000)} tokens/s"
            f" | batch {process.address()}"
        )
        if step % 50 == 49:
            yield f"{process.stamp(5 + step)} INFO [rank {rank}] wrote shard {chance.getrandbits(32):08x} of the state"


def timeouts(process, world, is_culprit):
    """PyTorch with NCCL's own log. The watchdog has the last word."""
    rank = process.rank
    timeout = TIMEOUT.format(rank=rank, jitter=process.chance.randrange(1000))
    last = (
        f"[rank{rank}]:[E301 08:15:0{rank % 7}.{process.chance.randrange(10**9):09} ProcessGroupNCCL.cpp:632] {timeout}"
    )
    ending = process.traceback(f"[rank{rank}]: ", OUT_OF_MEMORY) if is_culprit else [last]
    return f"{process.host}/rank_{rank}.log", [*_torch(process, world), *ending]


def tracebacks(process, world, is_culprit):
    """The same, but each rank names the peer that it lost, and only its lines say who it is."""
    chance = process.chance
    peer = f"[10.{chance.randrange(9)}.{chance.randrange(250)}.7]:{chance.randrange(1024, 65_000)}"
    message = OUT_OF_MEMORY if is_culprit else f"RuntimeError: [pair.cc:553] Connection closed by peer {peer}"
    ending = process.traceback(f"[rank{process.rank}]: ", message)
    return f"{process.host}.{process.pid}.log", [*_torch(process, world), *ending]


def workers(process, world, is_culprit):
    """MindSpore's workers, which log no steps, and have a thread's address in each prefix."""
    chance = process.chance

    def line(level, second, message):
        stamp = f"{process.stamp(second).replace(' ', '-').replace(',', '.')}.{chance.randrange(1000):03}"
        return (
            f"[{level}] DEVICE({process.pid},{process.address()[2:]},python):{stamp} [runtime/stream.cc:79] {message}"
        )

    said = ("Stream {} is bound to {}", "Graph {} was launched with its workspace at {}", "Event {} was recorded on {}")
    lines = [line("INFO", 0, f"Device {process.local} is open")]
    lines += [line("INFO", n + 1, chance.choice(said).format(n, process.address())) for n in process.steps]
    lost = line("ERROR", 900, f"The link to {chance.randrange(world)} was closed, socket {process.address()}")
    return f"worker_{process.rank}.log", [*lines, *(process.traceback("", OUT_OF_MEMORY) if is_culprit else [lost])]


def _files(log_of, folder, place, scale):
    world = round(RANKS * scale)
    culprit = {"start": 0, "middle": world // 2, "end": world - 1}[place]
    for rank in range(world):
        name, lines = log_of(Process(rank), world, rank == culprit)
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(lines) + "\n")
    return Expected("device-memory", culprit)


RANK_LOGS = {f"ranks-{log_of.__name__}": partial(_files, log_of) for log_of in (timeouts, tracebacks, workers)}
