"""What the short report leaves to -v."""

import pickle

import pytest
from logs import traceback
from msgspec.structs import replace
from render.reports import CHILD, TIMEOUT, follows, kernel_fault, workers

from firstfault.model.course import Checkpoint, Progress
from firstfault.model.evidence import Evidence
from firstfault.model.report import Code, KnownIssue
from firstfault.model.text import Secondary, secondary, verbatim
from firstfault.render.processes import locate_briefly
from firstfault.render.quotes import message_of, telling_lines
from firstfault.render.text import render_text

FILLER = "It went wrong in a way that takes many words to tell. " * 6
PATH = "/runs/sft/checkpoint-400"


def text(report, language="en", verbose=False):
    return render_text(report, language, colour=False, verbose=verbose)


def crash(cause=None, **changes):
    report = kernel_fault()
    plain = {"notes": (), "hypotheses": (), "codes": (), "next_steps": ()}
    return replace(report, **{"cause": replace(report.cause, **plain | (cause or {})), "consequences": ()} | changes)


def told(line, *rest):
    return telling_lines(Evidence("a.log", 1, line, rest=rest))


@pytest.mark.parametrize("field", ["notes", "next_steps"])
def test_what_is_secondary_needs_v_and_takes_no_room(field):
    report = crash({field: (secondary(verbatim("Later.")), *map(verbatim, ["One.", "Two.", "Three."]))})
    assert "Later." not in text(report) and "Three." in text(report) and "Later." in text(report, verbose=True)


def test_a_text_stays_secondary_when_it_is_sent_to_another_process():
    assert isinstance(pickle.loads(pickle.dumps(secondary(verbatim("a")))), Secondary)


def test_a_report_of_the_same_fault_is_left_out():
    report = crash(consequences=(follows("wrapper", verbatim("It exited"), CHILD, [11]),))
    assert "consequence" not in text(report) and "It exited" in text(report, verbose=True)


@pytest.mark.parametrize(
    ("effects", "said"),
    [
        ([("wrapper", [11]), ("aftermath", [])], "Only a consequence: Effect 1 (and 1 more)\n"),
        ([("aftermath", []), ("wrapper", [2, 3])], "Only a consequence: Effect 1 (ranks 2-3; and 1 more)\n"),
        ([("victim", []), ("victim", []), ("wrapper", [2])], "(2 of 3)\n  - Effect 0\n  - Effect 1\n\n"),
    ],
)
def test_victims_are_listed_or_else_one_line_tells_what_came_next(effects, said):
    listed = (follows(role, verbatim(f"Effect {at}"), CHILD, ranks) for at, (role, ranks) in enumerate(effects))
    assert said in text(crash(consequences=tuple(listed)))


def test_a_lone_consequence_is_cut_to_share_its_headings_line_only_if_it_is_a_quotation():
    title = verbatim("word " * 13 + "end")
    assert f"not the cause\n  - {title}\n" in text(crash(consequences=(follows("victim", title, TIMEOUT),)))
    quoted = follows("victim", title, Evidence("a.log", 1, title))
    assert 'Only a consequence: "word word' in text(crash(consequences=(quoted,)))


def test_a_code_that_only_a_consequence_prints_is_decoded_if_no_rule_knows_the_fault():
    codes = tuple(Code(code, "x", None, verbatim(f"Means {code}.")) for code in ("E77777", "0x800000", "7"))
    later = (follows("wrapper", verbatim("Passed on"), Evidence("a.log", 9, "E77777 0x800000 status 7")),)
    said = text(crash({"codes": codes}, consequences=later))
    assert "Means E77777" not in said and "Means 0x800000" in said and "Means 7" in said
    assert "Means E77777" in text(crash({"codes": codes, "rule": None}, consequences=later))


def test_a_code_that_the_rule_looks_for_is_not_explained_twice(diagnosed):
    report = diagnosed(traceback("RuntimeError: Call aclrtSetDevice failed, ret[107001]. Got device count[8]"))
    assert "107001 =" not in text(report) and "107001 =" in text(report, verbose=True)


def test_signals_that_a_line_only_guesses_at_are_not_decoded(diagnosed):
    line = "A worker died or was killed while executing a task by an unexpected system error. It may be "
    assert diagnosed(f"(raylet) {line}SIGKILL or SIGSEGV.\n").cause.codes == ()
    assert [code.code for code in diagnosed(f"(raylet) {line}SIGKILL.\n").cause.codes] == ["9"]


def test_only_the_latest_reading_of_a_fact_is_noted(diagnosed):
    reading = "MEM_DEV_HUGE_HBM dev{} Mem stats (Bytes). (module_name=APP; module_id=33; current_alloced_size={};)\n"
    log = "".join(reading.format(card, size * 2**30) for card, size in [(0, 40), (1, 45), (0, 50)])
    notes = diagnosed(log + traceback("WeirdError: no tiles")).notes
    assert [note.partition("held ")[2] for note in notes] == ["50 GiB on device 0.", "45 GiB on device 1."]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_path_is_given_once(language):
    progress = Progress(last_checkpoint=Checkpoint(400, PATH), summary=verbatim(f"saved at step 400 ({PATH})"))
    steps = verbatim(f"Free space ({PATH})."), verbatim(f"Delete it ({PATH}), or its copy (/other/one).")
    report = crash({"next_steps": steps}, progress=progress)
    assert text(report, language).count("checkpoint-400") == 1 and "(/other/one)" in text(report, language)
    assert PATH in text(crash(progress=progress), language) and text(report, verbose=True).count(PATH) == 3


def test_a_checkpoint_known_by_its_path_alone_keeps_its_name():
    progress = Progress(last_checkpoint=Checkpoint(None, PATH), summary=verbatim(f"saved {PATH}"))
    assert "saved .../checkpoint-400\n" in text(crash({"next_steps": (verbatim(f"Load {PATH}."),)}, progress=progress))


def test_the_phase_shares_the_row_of_the_progress():
    report = crash({"time": None}, progress=Progress(summary=verbatim("Reached step 9")), last_phase="saving")
    assert "Reached step 9; last phase: saving\n" in text(report) and "Phase" not in text(report)


def test_a_possible_known_issue_needs_no_heading_but_another_guess_does():
    issue = KnownIssue(id="a", title=verbatim("A bug"), url="https://example.org/1", confirmed=False)
    maybe = verbatim(f"This may be a known issue ({issue.url}).")
    said = text(crash({"hypotheses": (maybe,), "known_issues": (issue,)}))
    assert f"  ? {maybe}" in said and "not proven" not in said
    assert "not proven" in text(crash({"hypotheses": (verbatim("A guess."), maybe), "known_issues": (issue,)}))


def test_a_long_where_loses_pids_and_then_hosts():
    assert locate_briefly(workers([0, 1]), [0, 1], 80).endswith("pids 4100, 4101")
    assert locate_briefly(workers([0, 1]), [0, 1], 40) == "ranks 0-1, host node-000, devices 0-1"
    assert locate_briefly(workers([0]), [0], 10).endswith("pid 4100")
    many = locate_briefly(workers(range(40)), range(40), 68)
    assert many == "ranks 0-39, hosts node-000, ... (5 in all), devices 0-7" and "node-001" not in many.zh


def test_a_long_message_loses_the_bulk_of_its_lists_and_ids():
    command = ["python", "train.py", *(f"--option-{number}" for number in range(40))]
    (line,) = told(f"Task {'ab12' * 12} ran {command} and got -9")
    assert line.startswith("Task ab12ab12... ran ['python', 'train.py', ") and line.endswith("...] and got -9")
    assert len(line) < 170
    assert told(f"No commit {'ab12' * 10}") == [f"No commit {'ab12' * 10}"]


def test_a_long_message_loses_its_list_of_possible_causes_but_not_a_list_of_faults():
    listed = f"1) Bad luck. {FILLER}2) Worse `luck`. Try `this`. It was weight 12."
    assert told(f"Stuck. Possible causes: {listed}") == ["Stuck. Possible causes: ... It was weight 12."]
    assert told(f"Stuck. These are wrong: {listed}") == [f"Stuck. These are wrong: {listed}"]


def test_further_lines_lose_stock_suggestions_and_empty_fields():
    rest = "  file: <N/A>", "  Details:", "  got 3", "  Suggestions:", "  1. Check everything."
    assert told("It failed", *rest) == ["It failed", "  Details:", "  got 3"]


def test_a_bar_as_wide_as_a_large_terminal_is_no_part_of_the_message():
    assert message_of(f" 9%|{'█' * 18:<200}| 23/260 [33:25<5:41:44, 86.52s/it]The disk is gone") == "The disk is gone"


def test_a_pid_that_the_headline_gives_has_no_row_of_its_own(diagnosed):
    report = diagnosed({"plog/plog-812_20260301080000000.log": traceback("KeyError: 1")})
    assert "Process 812" in render_text(report, "en", colour=False, width=80, verbose=False)
    assert ["Where" in render_text(report, "en", colour=False, width=80, verbose=on) for on in (False, True)] == [
        False,
        True,
    ]
