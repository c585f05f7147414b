"""Seeded jobs whose parts are drawn at random: how they log, what they survive, and how they end."""

import random
from datetime import datetime, timedelta

from logs import BANNER, OUT_OF_MEMORY, PEER_LOST, caught, traceback, verdict, watchdog

WORDS = ["river", "mountain", "quiz", "onyx", "purple", "sky", "thirty", "lion", "tiny", "moon", "wool", "story"]


class Job:
    """`lines` holds each rank's pieces of output in the order of time; the launcher's have no rank."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.clock = datetime(2026, 3, 1, 8)
        self.apart = chance.random() < 0.3
        self.ranks = list(range(chance.choice([4, 40] if self.apart else [2, 8, 40])))
        self.chatter = chance.choice([0, 0, 1, 12, 40])
        self.routine = chance.sample(
            [self.retry, self.lost_id, self.missing_file, self.free_text, self.handled, self.survived_oom, self.quoted],
            chance.choice([0, 1, 1, 3]),
        )
        self.error_rate = chance.choice([0.02, 0.3, 1])
        self.step, self.lines = 0, []
        for _ in range(0 if self.apart else chance.choice([0, 0, 0, 1, 8])):
            self.launch(chance.choice([3, 20]), self.crash)
        endings = [self.crash, self.crash_unnoticed, self.logged_and_gone, self.hang, self.completes, self.just_stops]
        self.launch(chance.choice([5, 60, 150]), chance.choice(endings))

    def files(self):
        files = {}
        for rank, text in self.lines:
            files.setdefault(f"rank{rank}.log" if self.apart and rank is not None else "job.log", []).append(text)
        return {name: "".join(texts) for name, texts in files.items()}

    def launch(self, steps, ending):
        self.step = 0
        self.lines.append((None, BANNER))
        for rank in self.ranks[:4]:
            self.say(rank, "INFO", "reading the training settings from the shared folder")
        self.work(steps, self.ranks)
        ending(self.chance.choice(self.ranks))

    def say(self, rank, level, message):
        self.lines.append((rank, f"[rank{rank}]: {self.clock:%Y-%m-%d %H:%M:%S},000 {level} {message}\n"))

    def work(self, steps, ranks):
        chance = self.chance
        for _ in range(steps):
            self.step += 1
            self.clock += timedelta(seconds=2)
            for _ in range(self.chatter):
                self.say(chance.choice(ranks), "DEBUG", f"bucket {chance.getrandbits(32):08x} was sent")
            if self.routine and chance.random() < self.error_rate:
                chance.choice(self.routine)(chance.choice(ranks))
            for rank in ranks if self.apart or len(ranks) < 10 else ranks[:1]:
                self.say(rank, "INFO", f"step {self.step} loss {chance.uniform(2, 2.2):.4f}")

    def words(self, count):
        return " ".join(self.chance.choices(WORDS, k=count))

    def retry(self, rank):
        self.say(rank, "ERROR", f"could not fetch shard {self.chance.randrange(9999)}, will retry")

    def lost_id(self, rank):
        self.lines.append((rank, f"[rank{rank}]: TimeoutError: grading {self.chance.getrandbits(32):08x} took long\n"))

    def missing_file(self, rank):
        self.lines.append((rank, caught(f"OSError: /data/{self.words(3).replace(' ', '/')}.jpg is unreadable", rank)))

    def free_text(self, rank):
        self.say(rank, "ERROR", f"when parsing the line {self.words(self.chance.randint(2, 9))}")

    def quoted(self, rank):
        self.say(rank, "INFO", f"was asked: {self.words(3)} KeyError {self.words(2)}")

    def handled(self, rank):
        self.lines.append((rank, caught(f"ValueError: sample {self.chance.randrange(9999)} is too long", rank)))

    def survived_oom(self, rank):
        self.lines.append((rank, caught(OUT_OF_MEMORY, rank)))

    def others(self, culprit):
        return [rank for rank in self.ranks if rank != culprit]

    def lose(self, culprit):
        self.lines += [(rank, traceback(PEER_LOST, rank)) for rank in self.others(culprit)]
        self.lines.append((None, verdict(self.others(culprit)[0], clock=f"{self.clock:%H:%M:%S}")))

    def crash(self, culprit):
        self.lines.append((culprit, traceback(self.chance.choice([OUT_OF_MEMORY, "KeyError: 'label'"]), culprit)))
        self.lose(culprit)

    def crash_unnoticed(self, culprit):
        self.lines.append((culprit, traceback(OUT_OF_MEMORY, culprit)))
        self.work(self.chance.choice([2, 30, 120]), self.others(culprit))
        self.lose(culprit)

    def logged_and_gone(self, culprit):
        self.say(culprit, "ERROR", OUT_OF_MEMORY)
        self.work(self.chance.choice([0, 100]), self.others(culprit))

    def hang(self, culprit):
        self.lines.insert(1, (None, f"world size: {len(self.ranks)}\n"))
        self.lines += [(rank, watchdog(rank)) for rank in self.others(culprit)]

    def completes(self, _):
        self.say(0, "INFO", "training finished")

    def just_stops(self, _):
        self.work(1, self.ranks)
