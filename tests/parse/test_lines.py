import json

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, paddle_terminated, prefixed, steps, traceback

from firstfault.model.time import seconds_from
from firstfault.parse.stamps import read_stamp

JOB = steps(4) + traceback(OUT_OF_MEMORY, 2) + traceback(PEER_LOST, 0)
STAMP = "2026-03-01T00:00:00.000000001Z"


def docker(text, end="\n"):
    return json.dumps({"log": text + end, "stream": "stderr", "time": STAMP}).replace("<", "\\u003c") + "\n"


WRAPPINGS = {
    "compose and time stamps": lambda log: prefixed(f"llm-1  | {STAMP} ", log),
    "cri": lambda log: prefixed(f"{STAMP} stderr F ", log),
    "kubectl": lambda log: prefixed("[pod/train-0/main] ", log),
    "journald": lambda log: prefixed("Mar 01 08:00:00 gpu-1 bash[12]: ", log),
    "docker": lambda log: "".join(map(docker, log.splitlines())),
    "journal export": lambda log: "".join(json.dumps({"MESSAGE": line}) + "\n" for line in log.splitlines()),
    "srun and tee": lambda log: prefixed(" 1: [default0]:", log),
    "pdsh": lambda log: prefixed("node-1: ", log),
    "ray": lambda log: prefixed("\x1b[36m(Worker pid=9, ip=10.0.0.2)\x1b[0m ", log),
    "quoted": lambda log: prefixed("> ", log),
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "nul": lambda log: log.replace("[rank2]: torch", "\0" * 100_000 + "[rank2]: torch"),
    "no-break spaces": lambda log: log.replace(" ", "\xa0"),
    "lost indentation": lambda log: log.replace(":     ", ": ").replace(":   ", ": "),
    "progress bar": lambda log: log.replace(
        "[rank2]: torch", "\r 5%|#  | 5/99 [00:01<00:09, 9it/s]" * 9000 + "[rank2]: torch"
    ),
    "glued": lambda log: log.replace("[rank2]: torch", "[rank1]: loading[rank2]: torch"),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_wrapping_changes_nothing(diagnosed, wrapping):
    cause = diagnosed(WRAPPINGS[wrapping](JOB)).cause
    assert (cause.category, cause.ranks, cause.evidence[0].line) == ("device-memory", (2,), 10)
    assert cause.evidence[0].text.endswith(OUT_OF_MEMORY)


@pytest.mark.parametrize(
    "log",
    [
        f"{STAMP} stderr P ValueErr\n{STAMP} stdout F hello\n{STAMP} stderr F or: odd row\n",
        docker("ValueErr", end="") + docker("or: odd row"),
    ],
)
def test_a_line_in_pieces_is_joined(diagnosed, log):
    assert diagnosed(log).cause.evidence[0].text == "ValueError: odd row"


def test_gbk_gives_the_same_verdict_and_its_text_on_request(diagnosed):
    log = traceback("ValueError: 样本为空").encode("gbk")
    assert diagnosed(log).cause.evidence[0].line == 6
    assert diagnosed(log, encoding="gbk").cause.evidence[0].text == "ValueError: 样本为空"


def test_of_a_very_long_line_the_part_around_the_match_is_quoted(diagnosed):
    text = diagnosed("x" * 300_000 + " " + OUT_OF_MEMORY + " " + "y" * 300_000).cause.evidence[0].text
    assert OUT_OF_MEMORY in text
    assert len(text) <= 2000


@pytest.mark.parametrize("heading", ["==> log/{} <==\n", "\n{}\n\n", "\n### `{}`:\n```\n", "me@gpu-1:~$ cat {}\n"])
def test_logs_pasted_under_their_names_are_kept_apart(diagnosed, heading):
    post = "多机运行报错，请帮忙看看。\n" + heading.format("workerlog.0") + paddle_terminated(60)
    post += heading.format("workerlog.1") + traceback(OUT_OF_MEMORY) + "\nThanks!\n"
    cause = diagnosed({"post.txt": post}).cause
    assert cause.ranks == (1,)
    assert cause.evidence[0].file.endswith("post.txt")
    assert post.split("\n")[cause.evidence[0].line - 1] == OUT_OF_MEMORY


def test_tracebacks_of_ranks_that_interleave_are_kept_apart(diagnosed):
    pairs = zip(traceback("KeyError: 1", 3).splitlines(True), traceback(PEER_LOST, 0).splitlines(True), strict=True)
    assert diagnosed("".join(one + other for one, other in pairs)).cause.ranks == (3,)


def test_an_exception_cut_by_another_ranks_output_yields_to_a_whole_one(diagnosed):
    log = traceback('AssertionError:   File "/job/train.py", line 3, in main') + traceback("AssertionError: no rows")
    assert diagnosed(log).cause.evidence[0].text == "AssertionError: no rows"


def test_an_exception_group_is_opened(diagnosed):
    log = (
        "  + Exception Group Traceback (most recent call last):\n"
        '  |   File "/job/serve.py", line 9, in <module>\n  |     run()\n'
        "  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)\n"
        "  +-+---------------- 1 ----------------\n"
        + prefixed("    | ", traceback("ZeroDivisionError: by zero", top="work"))
    )
    assert diagnosed(log).cause.evidence[0].text.endswith("ZeroDivisionError: by zero")


def test_a_faulthandler_dump_gives_the_jobs_own_frame(diagnosed):
    log = (
        "Fatal Python error: Segmentation fault\n\nCurrent thread 0x7f (most recent call first):\n"
        '  File "/usr/lib/python3.11/ctypes.py", line 5 in string_at\n  File "/job/train.py", line 31 in step\n'
    )
    cause = diagnosed(log).cause
    assert (cause.rule, cause.frame.line) == ("segmentation-fault", 31)


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2026-05-06-21:08:19.412.806", "2026-05-06T21:08:19.412"),
        ("2026/05/06 21:08:19,4", "2026-05-06T21:08:19.400"),
        ("603 17:48:01", "--06-03T17:48:01"),
        ("1206 17:48:01", "--12-06T17:48:01"),
        ("02-29 00:00:00", "--02-29T00:00:00"),
        ("25/12/2026 01:02:03", "2026-12-25T01:02:03"),
        ("Tue Jun  3 17:48:01 2025", "2025-06-03T17:48:01"),
        ("1657889238", "2022-07-15T12:47:18"),
        ("2026-13-40 00:00:00", None),
        ("17:48:01", None),
    ],
)
def test_stamps(text, iso):
    stamp = read_stamp(text)
    assert (stamp and stamp.iso()) == iso


def test_stamps_without_a_year_are_compared_the_shorter_way_round():
    assert read_stamp("0101 00:00:05").after(read_stamp("1231 23:59:55")) == 10


@pytest.mark.parametrize("zone", ["Z", "+00:00", "+0000", " UTC"])
def test_a_stamp_in_utc_is_not_compared_with_local_ones(zone):
    local, early, late = (read_stamp(f"2026-03-01T{clock}") for clock in ("16:00:00", f"08:00:00{zone}", "08:00:09Z"))
    assert (seconds_from(early, local), seconds_from(early, late)) == (None, 9)
