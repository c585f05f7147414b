import subprocess
import sys

import pytest
from click import unstyle
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs
from render.reports import FIXTURES, TIMEOUT, follows, full_of_markup, kernel_fault

from firstfault.model.evidence import Evidence
from firstfault.model.report import Code, Frame, Process
from firstfault.model.text import verbatim
from firstfault.render.cells import cell_width, fold, wrap
from firstfault.render.processes import locate, ranges, who_printed
from firstfault.render.quotes import message_of, shorten
from firstfault.render.text import render_text

WORDS = st.text(alphabet="ab `.，。（）端口é", max_size=120)


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("name", FIXTURES)
def test_it_fits_and_colour_changes_no_character(name, language, verbose):
    for width in (64, 80, 120):
        plain, coloured = (
            render_text(FIXTURES[name](), language, colour=colour, width=width, verbose=verbose)
            for colour in (False, True)
        )
        assert max(map(cell_width, plain.splitlines())) <= width
        assert coloured != plain == unstyle(coloured)


def test_a_large_job_reads_like_a_small_one():
    lines = render_text(kernel_fault(16384, 9000), "en", colour=False).splitlines()
    assert "rank 9000" in lines[0] and len(lines) <= 42
    assert any("0-8999, 9001-16383" in line for line in lines)


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("name", FIXTURES)
def test_log_text_cannot_steer_the_terminal(name, verbose):
    text = render_text(full_of_markup(name), "en", colour=False, verbose=verbose)
    assert text.replace("\n", "").isprintable()
    assert "\\x1b[2J" in text and "\n# f" not in text


def test_nothing_heavy_is_imported():
    code = "import sys, firstfault.render.text; sys.exit(bool({'rich', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_command_is_never_broken():
    command = "`ss -ltnp 'sport = :3685' | grep -v  端口`"
    assert wrap(f"查看占用：{command}。然后重试。", 20) == ["查看占用：", f"{command}。", "然后重试。"]


def test_chinese_punctuation_stays_with_its_word():
    assert wrap("一二三，四（五）", 6) == ["一二", "三，四", "（五）"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(WORDS, st.integers(2, 30))
def test_breaking_lines_loses_only_spaces(text, width):
    for lines in wrap(text, width), fold(text, width):
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(cell_width(line) <= width for line in fold(text, width))


@pytest.mark.parametrize(
    "header",
    [
        "",
        "[rank3]: ",
        "12: E0309 02:14:07.412001 4111 site-packages/torch/api.py:869] ",
        "[ERROR] CORE(4111,ffff,python):2026-03-09-02:14:07.412.118 [core/node.cc:14] operator()] ",
        "E0309 02:14:07.412001  4111 server.cpp:104] ",
        "2026-03-09 02:14:07,412 - ERROR - ",
        "(Worker_TP1 pid=4111) ERROR 03-09 02:14:07 [core.py:58] ",
        "[ERROR] RUNTIME(4111,python3):2026-03-09-02:14:07.412.118 [engine.cc:14]4290 ",
    ],
)
@pytest.mark.parametrize("message", ["OSError: the disk is gone", "[Errno 28] No space left on device"])
def test_the_header_goes_and_the_message_stays(header, message):
    assert message_of(header + message) == message


def test_a_short_line_is_quoted_whole_and_a_long_one_says_where_it_was_cut():
    assert shorten("[rank3]: KeyError: 'weights'", 76, 2) == ["[rank3]: KeyError: 'weights'"]
    first, last = shorten("[rank3]: KeyError: " + "word " * 400, 76, 2)
    assert first.startswith("... KeyError") and last.endswith("...")


@pytest.mark.parametrize(
    ("title", "who"), [("Ranks 2-3 timed out", ""), ("Waited for rank 2", "ranks 2-3"), ("A stack", "ranks 2-3")]
)
def test_who_printed_is_said_once(title, who):
    assert who_printed(follows("victim", verbatim(title), TIMEOUT, [2, 3])) == who


def test_a_long_report_is_cut_to_a_screen_and_says_so():
    steps = tuple(verbatim(f"Step {number} " + "word " * 30) for number in range(9))
    report = structs.replace(kernel_fault(), next_steps=steps)
    short, whole = (render_text(report, "en", colour=False, verbose=verbose) for verbose in (False, True))
    assert len(short.splitlines()) <= 42 and " of 11)" in short
    assert "Step 8" in whole and "Step 8" not in short


def test_ranges():
    assert ranges([5, 0, 1, 2, 2, 8, 9]) == "0-2, 5, 8-9"
    assert ranges(range(0, 4096, 8), limit=3) == "0, 8, 16, ... (512 in all)"
    assert ranges(range(0, 32, 8), limit=3) == "0, 8, 16, 24"


def test_what_is_unknown_of_a_process_is_left_out():
    assert locate([Process()]) == ""
    assert locate([Process(local_rank=0, device=0)]) == "local rank 0, device 0"
    assert locate([Process(pid=pid) for pid in (1, 2, 3)]) == "3 processes"


def test_what_is_known_of_some_processes_is_not_said_of_all():
    processes = [Process(rank=4, host="n1"), Process(rank=5, host="n1", pid=81), Process(rank=6, host="n1")]
    assert locate(processes, [4, 5, 6]) == "ranks 4-6, host n1 (rank 5: pid 81)"
    assert locate(processes).zh == "rank 4-6，主机 n1（rank 5：pid 81）"
    assert locate([Process(pid=1), Process(pid=2, device=0)]) == "pids 1, 2 (1 of them: device 0)"
    assert locate([Process(rank=8, host="n1"), Process()], [8]) == "rank 8, host n1"
    assert locate([Process(host="n1"), Process()]) == "2 processes (1 of them: host n1)"
    assert locate([Process(rank=rank, pid=rank or None) for rank in range(4)]) == "ranks 0-3"


def with_cause(verbose=False, **changes):
    report = kernel_fault()
    report = structs.replace(report, cause=structs.replace(report.cause, **changes))
    return render_text(report, "en", colour=False, verbose=verbose)


def test_a_deep_frame_loses_its_first_folders_except_with_v():
    frame = Frame("/srv/" + "deep/" * 20 + "a.py", 7, "reward")
    assert f"\n  .../{'deep/' * 11}a.py:7, in reward\n" in with_cause(frame=frame)
    assert f"{frame.path}:7" in with_cause(frame=frame, verbose=True)


def test_a_long_path_is_folded_at_a_slash():
    assert fold("site-packages/torch/distributed/api.py", 24) == ["site-packages/torch/", "distributed/api.py"]
    assert shorten("site-packages/torch/distributed/api.py", 24, 1) == ["site-packages/torch/d..."]


def test_a_negative_status_is_named_as_one():
    assert "  exit -7 = A bus error." in with_cause(codes=(Code("-7", "exit", None, verbatim("A bus error.")),))


def test_a_bare_heading_is_no_further_evidence():
    lines = ["the pool is empty", "MemoryError:", "Error: it held 4 GB"]
    text = with_cause(evidence=tuple(Evidence("a.log", number, line) for number, line in enumerate(lines, 1)))
    assert "MemoryError" not in text and "it held 4 GB" in text


def test_a_consequence_in_the_logs_own_words_is_shown_as_a_quotation():
    line = Evidence("a.log", 1, "[rank1]: the  solver gave up")
    effects = follows("victim", verbatim("the solver gave up"), line), follows("victim", verbatim("It left"), line)
    text = render_text(structs.replace(kernel_fault(), consequences=effects), "zh", colour=False)
    assert "- “the solver gave up”\n  - It left\n" in text
