"""Large logs in the shapes of real ones, full of errors that the job survives until one that it does not."""

import random
from functools import partial

from workloads import MB, OUT_OF_MEMORY, Expected, clock, traceback

SIZE = 200 * MB
DRAWN = 20 * MB  # and then repeated, which is far more than any cache holds
WORDS = "the of river north station report 1921 – tổ chức thành phố 失败 样本 missing quickly error label".split()  # noqa: SIM905
SITE = "/opt/venv/lib/python3.11/site-packages"


def step_line(chance, step, rank=0):
    return f"[rank{rank}]: {clock(step // 50)},{step % 1000:03} INFO step {step} | loss {chance.uniform(2, 2.2):.4f}\n"


def sentence(chance):
    return " ".join(chance.choices(WORDS, k=chance.randint(2, 20)))


def unreadable_samples(chance, step):
    """A loader that skips nearly every sample, and quotes its label."""
    name = f"{chance.choice(['train', 'extra'])}/{''.join(chance.choices('ghijklmnopq', k=7))}_{step}.jpg"
    return (
        f"[{clock(step // 50)}] loader ERROR: cannot use the entry {name}\t{sentence(chance)}\n"
        "because of: Traceback (most recent call last):\n"
        '  File "/job/data/folder.py", line 148, in __getitem__\n    raise Exception(f"{path} is absent")\n'
        f"Exception: /data/{name} is absent\n\n" + (step_line(chance, step) if step % 40 == 0 else "")
    )


def device_errors(chance, step):
    """A runtime that logs nothing but errors, with addresses in them."""
    stamp = clock(step // 50).replace(" ", "-")
    head = f"[ERROR] HCCL(5375,python):{stamp}.{step % 1000:03}.041 [queue.cc:{330 + step % 3}]"
    address = f"0x{chance.getrandbits(48):x}"
    said = [f"slot {chance.randrange(200)} is busy at {address}", f"tag[group_{step}] holds {address}", "polled again"]
    return f"{head} [5792]{said[step % 3]}\n" + (step_line(chance, step) if step % 100 == 0 else "")


def short_lived_workers(chance, step):
    """Each error comes from a new process, with an id and a prompt in it."""
    who = f"\x1b[36m(grade pid={chance.randrange(1 << 22)}, ip=10.0.{step % 9}.{step % 200})\x1b[0m "
    task = "-".join(f"{chance.getrandbits(4 * size):0{size}x}" for size in (8, 4, 4, 4, 12))
    failure = f"{who}TimeoutError: task {task} gave no answer to {sentence(chance)!r}\n"
    return step_line(chance, step) + (failure if chance.random() < 0.2 else "")


def bars_and_errors(chance, step):
    """Errors that land on the open line of a progress bar."""
    drawn = ("█" * (step // 9000 % 10)).ljust(10)
    bars = (
        f"\r {step // 900 % 100:2}%|{drawn}| {n}/9000000 [1:{n % 60:02}<9:10, 1.{n % 97}it/s]"
        for n in range(step * 9, step * 9 + 9)
    )
    return "".join(bars) + f"ERROR:uploader:could not send {chance.getrandbits(40):010x}.json, keeping it\n"


def thousands_of_ranks(chance, step):
    """Any of 4,096 ranks may complain."""
    complaint = f"[rank{chance.randrange(4096)}]: {clock(step // 50)},000 ERROR cache: shard {step} is late\n"
    return step_line(chance, step) + (complaint if chance.random() < 0.1 else "")


def many_messages(chance, step):
    """Sixty different errors, some far rarer than others."""
    words = random.Random(int(60 * chance.random() ** 3)).choices(WORDS[:6] + WORDS[-4:], k=5)
    error = f"[rank{step % 8}]: {clock(step // 50)},000 ERROR {' '.join(words)}: {chance.randrange(9999)}\n"
    return step_line(chance, step) + (error if chance.random() < 0.1 else "")


def long_messages(chance, step):
    """A hundred different errors of forty words each."""
    words = random.Random(chance.randrange(100)).choices(WORDS[:6] + WORDS[-4:], k=40)
    error = f"[rank0]: {clock(step // 50)},000 ERROR {' '.join(words)}: 0x{chance.getrandbits(40):x}\n"
    return step_line(chance, step) + (error if chance.random() < 0.1 else "")


def quoted_errors(chance, step):
    """A server that logs prompts, short and very long, in which users paste errors of their own."""
    parts = [sentence(chance) for _ in range(chance.choice([2] * 20 + [10] * 5 + [200]))]
    if chance.random() < 0.2:
        parts.insert(chance.randrange(len(parts)), chance.choice(["KeyError: 'id'", "Killed", "file not found"]))
    head = f"INFO {clock(step // 50)[5:]} [logger.py:43] Received request cmpl-{chance.getrandbits(64):016x}"
    return f"{head}: prompt: {' '.join(parts)!r}\n"


def repeated_warnings(chance, step):
    warning = f"{SITE}/torch/utils/checkpoint.py:{90 + step % 2}: UserWarning: No input needs a gradient.\n"
    return f"{warning}  warnings.warn(\n{step_line(chance, step)}"


def crash_loop(chance, step):
    """A launcher starts the job again and again."""
    banner = (
        "W0301 08:00:00.000000 7 torch/distributed/run.py:8] Setting OMP_NUM_THREADS environment variable for each\n"
    )
    work = "".join(step_line(chance, n) for n in range(1, chance.randint(20, 400)))
    return banner + work + traceback(step % 8, "KeyError: 'label'") + banner + step_line(chance, 1)


def rare_errors(chance, step):
    return "".join(step_line(chance, 5000 * step + n) for n in range(5000)) + thousands_of_ranks(
        random.Random(31), step
    )


def _drawn(piece, size, seed):
    chance, pieces, written = random.Random(seed), [], 0
    while written < size:
        pieces.append(piece(chance, len(pieces) + 1).encode())
        written += len(pieces[-1])
    return b"".join(pieces)


def _one_file(piece, folder, _place, scale):
    size = SIZE * scale
    body = _drawn(piece, min(size, DRAWN), 0)
    with (folder / "train.log").open("wb") as log:
        log.writelines([body] * max(round(size / len(body)), 1))
        log.write(_drawn(step_line, 2000, 1) + traceback(5, OUT_OF_MEMORY).encode())
    return Expected("device-memory", 5)


def _sixteen_files(piece, folder, _place, scale):
    body = _drawn(piece, SIZE * scale / 16, 0)
    for rank in range(16):
        ending = traceback(rank, OUT_OF_MEMORY).encode() if rank == 5 else b""
        (folder / f"rank{rank}.log").write_bytes(
            (body + _drawn(step_line, 2000, 1)).replace(b"[rank0]", b"[rank%d]" % rank) + ending
        )
    return Expected("device-memory", 5)


SHAPES = {
    piece.__name__.replace("_", "-"): partial(_one_file, piece)
    for piece in (
        *(unreadable_samples, device_errors, short_lived_workers, bars_and_errors, thousands_of_ranks),
        *(many_messages, long_messages, quoted_errors, repeated_warnings, crash_loop, rare_errors),
    )
} | {
    "samples-in-16-files": partial(_sixteen_files, unreadable_samples),
    "steps-in-16-files": partial(_sixteen_files, step_line),
}
