"""What runs inside a Dask worker."""

from __future__ import annotations

import pickle
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from firstfault.knowledge.base import load_knowledge
from firstfault.model.errors import FirstfaultError, InputError
from firstfault.model.text import Text
from firstfault.pipeline.tasks import Options, UnseenError, Workbench, rules_checksum
from firstfault.sources.items import Source
from firstfault.sources.reasons import in_words

OTHER_RULES = Text(
    "its rules differ from this machine's; install the same firstfault and rule files on both",
    "其规则与本机不一致，请在两端安装相同的 firstfault 和规则文件",
)
OTHER_FILE = Text("a shorter file lies at that path", "该路径下是另一个更短的文件")

_this_thread = threading.local()
_loading = threading.Lock()  # with a cold cache, one thread compiles the rules for all


class Order(Struct, frozen=True):
    """`home` is the caller's working folder, from which its relative paths start."""

    options: Options
    checksum: str
    home: str


class _DistantWorkbench(Workbench):
    distant = True

    def __init__(self, order: Order) -> None:
        self.order = order
        options = replace(order.options, rules=tuple(str(Path(order.home, path)) for path in order.options.rules))
        with _loading:
            knowledge = load_knowledge(options.rules)
        if rules_checksum(options) != order.checksum:
            raise InputError(OTHER_RULES)
        super().__init__(knowledge, options)

    def located(self, source: Source) -> Source:
        return source if source.kind == "url" else replace(source, location=str(Path(self.order.home, source.location)))

    def open(self, source: Source) -> AbstractContextManager[IO[bytes]]:
        try:
            here = self.located(source)
            if source.kind != "url" and Path(here.location).stat().st_size < source.size:  # logs only grow
                raise UnseenError(source, OTHER_FILE)
            return super().open(here)
        except OSError as error:
            raise UnseenError(source, in_words(error)) from None


def carry_out(request: bytes) -> bytes:
    """The pickled result, or the pickled refusal, so that the worker's own log stays free of tracebacks."""
    order, work = pickle.loads(request)
    try:
        bench = getattr(_this_thread, "bench", None)
        if bench is None or bench.order != order:
            bench = _this_thread.bench = _DistantWorkbench(order)
        return pickle.dumps(work(bench), pickle.HIGHEST_PROTOCOL)
    except (UnseenError, FirstfaultError) as refusal:
        return pickle.dumps(refusal)
