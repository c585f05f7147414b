"""Three ways to read a job, which must all give the same answer."""

from functools import partial
from unittest.mock import patch

import firstfault
from firstfault.parse.cursor import LONGEST_LINE, excerpts
from firstfault.parse.paste import Paste
from firstfault.parse.reader import Reader
from firstfault.pipeline import delivery, tasks
from firstfault.scan.blocks import Cutter
from firstfault.scan.thresholds import Thresholds

# The distances stay, since they say what is near an error. All else is so small that a short log meets it.
TINY = Thresholds(
    block=3000,
    few_signposts=0,
    dense=5,
    enough=3,
    variety=6,
    bare_variety=40,
    compile_after=1,
    launches=3,
    dying=60,
    states=400,
)


class PlainReader(Reader):
    """The reference: it reads every line, and seeks every rule in each."""

    def read(self, name, file, *, encoding="utf-8", detailed=True, **_):
        cutter = Cutter(Thresholds(block=1 << 40))
        while piece := file.read(1 << 20):
            assert not list(cutter.feed(piece))
        data = cutter.drain(ended=True).data
        paste = Paste(name, self.knowledge, self.grammar, self.window, encoding, detailed=detailed)
        for number, line in enumerate(data.removesuffix(b"\n").split(b"\n") if data else (), 1):
            hits = self.scanner.hits(line + b"\n")
            whole = line if len(line) < LONGEST_LINE else excerpts(line, hits)
            paste.take(number, whole.decode(encoding, "replace"), hit=bool(hits))
        paste.gather(data, 0, len(data), 1)
        paste.end()
        digests = paste.digests()
        for digest in digests:
            digest.feedless = cutter.feedless
        return digests


READERS = {"plain": PlainReader, "usual": Reader, "tiny": partial(Reader, thresholds=TINY)}


def report_by(reader, path):
    with patch.object(tasks, "Reader", READERS[reader]), patch.object(delivery, "Reader", READERS[reader]):
        return firstfault.diagnose(path, jobs=1)


def answer_of(report):
    """All but the counts."""
    if cause := report.cause:
        where = cause.evidence[0].file, cause.evidence[0].line
        return report.outcome, cause.category, cause.rule, cause.ranks, cause.confidence, where
    return report.outcome, report.ended


def disagreements(path):
    answers = {name: answer_of(report_by(name, path)) for name in READERS}
    return answers if len(set(answers.values())) > 1 else {}
