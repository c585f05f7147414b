import io
import json
import random
import tempfile
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import OUT_OF_MEMORY, PEER_LOST, prefixed, steps, traceback
from sources.delivered import JOB, PREFIXES, RECORDS, assert_found, cited, iso, lines, notebook, rows_of, table
from sources.packing import zip_of

import firstfault
from firstfault.pipeline.briefs import with_briefs
from firstfault.pipeline.tasks import Workbench
from firstfault.sources import limits, reasons
from firstfault.sources.exports.forms import export_form
from firstfault.sources.exports.times import moment_of
from firstfault.sources.items import Source

WAYS = {"oldest first": list, "newest first": lambda rows: rows[::-1]}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", RECORDS)
def test_records_give_the_answer_of_their_lines(diagnosed, name, way):
    report = diagnosed({name: RECORDS[name](WAYS[way](rows_of(JOB)))})
    assert_found(report)
    assert (report.warnings, report.files_read) == ((), 1)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("form", PREFIXES)
def test_a_constant_prefix_is_peeled(diagnosed, form, way):
    report = diagnosed(PREFIXES[form](WAYS[way](rows_of(JOB))))
    assert_found(report)
    assert ["from the bottom" in warning for warning in report.warnings] == [True] * (way == "newest first")


def two_pods():
    """Nothing but the pod tells the two tracebacks apart, and their lines alternate."""
    failing = rows_of(steps(5) + traceback("KeyError: 'label'", script="/job/data.py"), "train-1")
    return sorted(failing + rows_of(steps(5) + traceback(PEER_LOST), "train-0", start=0.1))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", RECORDS)
def test_the_pods_of_an_export_are_kept_apart(diagnosed, name, way):
    cause = diagnosed({name: RECORDS[name](WAYS[way](two_pods()))}).cause
    assert (cause.frame.path, [process.host for process in cause.processes]) == ("/job/data.py", ["train-1"])
    assert "KeyError" in cited(cause.evidence[0])


@pytest.mark.parametrize("form", ["logcli", "stern", "cloudwatch", "brackets", "heroku", "grafana", "glued"])
def test_the_pods_in_a_prefix_are_kept_apart(diagnosed, form):
    cause = diagnosed(PREFIXES[form](two_pods())).cause
    assert (cause.evidence[0].text, cause.frame.path) == ("KeyError: 'label'", "/job/data.py")


def test_a_table_needs_no_header_and_no_line_feeds(diagnosed):
    rows = rows_of(JOB)[::-1]
    assert_found(diagnosed({"a.csv": RECORDS["kibana.csv"](rows).partition("\n")[2]}))
    assert diagnosed({"a.csv": RECORDS["kibana.csv"](rows).replace("\n", "")}).cause.ranks == (2,)


def test_a_shipped_files_name_tells_its_rank(diagnosed):
    write = lines(lambda t, path, line: {"@timestamp": iso(t), "message": line, "log": {"file": {"path": path}}})
    rows = rows_of(traceback(OUT_OF_MEMORY), "/logs/rank3.log") + rows_of(traceback(PEER_LOST), "/logs/rank0.log")
    assert diagnosed({"beats.ndjson": write(sorted(rows))}).cause.ranks == (3,)


def test_a_large_export_is_sorted_in_runs(diagnosed, monkeypatch):
    monkeypatch.setattr(limits, "SORTED_IN_MEMORY", 20_000)
    rows = rows_of(steps(4000) + JOB)
    random.Random(1).shuffle(rows)
    assert_found(diagnosed({"kibana.csv": RECORDS["kibana.csv"](rows)}))


def test_no_room_to_sort_is_told(diagnosed, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "SORTED_IN_MEMORY", 20_000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    report = diagnosed({"a.csv": RECORDS["kibana.csv"](rows_of(steps(20_000))), "b.log": steps(3)})
    assert "TMPDIR" in report.warnings[0]


def test_origins_past_the_limit_are_read_together(diagnosed, monkeypatch):
    monkeypatch.setattr(limits, "ORIGINS", 1)
    report = diagnosed({"a.csv": RECORDS["kibana.csv"](two_pods())})
    assert (report.outcome, len(report.warnings)) == ("failed", 1)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("write", [RECORDS["table.txt"], PREFIXES["logcli"], table(["message"], lambda *row: row[2:])])
def test_where_times_tell_nothing_the_lines_do(diagnosed, write, way):
    written = write(WAYS[way](rows_of(JOB, apart=0)))
    assert_found(diagnosed({"a.csv" if written.startswith("message") else "a.log": written}))


@pytest.mark.parametrize("write", [RECORDS["table.txt"], PREFIXES["logcli"]])
def test_an_order_that_nothing_shows_is_told(diagnosed, write):
    report = diagnosed(write(rows_of("loading\nconnecting\nwaiting\n", apart=0)))
    assert "oldest or newest first" in report.warnings[0]


def test_messages_of_several_lines_stay_whole_newest_first(diagnosed):
    log = "2026-03-01 08:01:00 ERROR it broke\n" + traceback(OUT_OF_MEMORY, 2)
    assert_found(diagnosed(log + "".join(steps(20).splitlines(True)[::-1])))
    rows = [(rows_of("x", start=99)[0][0], "train-0", traceback(OUT_OF_MEMORY, 2)), *rows_of(steps(5))[::-1]]
    for name in ("kibana.csv", "search.json"):
        assert_found(diagnosed({name: RECORDS[name](rows)}))


@pytest.mark.parametrize("way", WAYS)
def test_midnight_does_not_turn_a_log_round(diagnosed, way):
    log = PREFIXES["ts"](WAYS[way](rows_of("waiting\n" * 9, apart=0.2)))
    assert len(diagnosed(log).warnings) == (way == "newest first")


def test_of_many_small_logs_the_first_and_last_of_each_kind_are_detailed():
    names = [f"{kind}{number}.log" for kind in ("rank", "plog") for number in range(500)]
    sources = with_briefs([Source(name, name) for name in names] + [Source("rank500.log", "", size=2**21)])
    numbers = (*range(8), *range(496, 500))
    expected = {f"{kind}{number}.log" for kind in ("rank", "plog") for number in numbers} | {"rank500.log"}
    assert {source.name for source in sources if not source.brief} == expected


def test_of_thousands_a_handful_are_detailed():
    sources = with_briefs([Source(f"rank{number}.log", "") for number in range(2000)])
    assert [source.name for source in sources if not source.brief] == [f"rank{n}.log" for n in (0, 1, 2, 1998, 1999)]


def test_hosts_names_make_no_kinds_of_their_own():
    hosts = ["".join(letters) for letters in permutations("kqxwz")]
    names = sorted(f"pod-{host}/{stream}_{rank}.log" for rank, host in enumerate(hosts[::-1]) for stream in ("a", "b"))
    sources = with_briefs([Source(name, name, size=9 if name.endswith("a_50.log") else 1) for name in names])
    expected = {f"{stream}_{rank}.log" for stream in "ab" for rank in (*range(8), *range(116, 120))}
    detailed = {source.name.partition("/")[2] for source in sources if not source.brief}
    assert detailed == expected | {"a_50.log"}


def test_a_time_that_is_left_does_not_turn_a_log_round(diagnosed):
    log = "".join(f"step {n} eta: 10:{59 - n}:00 loss 2.5\n" for n in range(30))
    assert diagnosed(log).warnings == ()


def test_a_shippers_pieces_are_joined(diagnosed):
    write = lines(lambda t, _, line: {"time": iso(t), "_p": "P" if line == "ValueErr" else "F", "log": line})
    report = diagnosed(write(rows_of(traceback("ValueErr\nor: odd row"))[::-1]))
    assert report.cause.evidence[0].text == "ValueError: odd row"


def test_a_cut_document_gives_what_comes_before_the_cut(diagnosed):
    report = diagnosed({"a.json": RECORDS["search.json"](rows_of(JOB))[:-200]})
    assert_found(report)
    assert report.summary.startswith("Incomplete")


def test_exports_are_read_within_archives(diagnosed):
    packed = zip_of({"a.csv": RECORDS["kibana.csv"](rows_of(JOB)[::-1]).encode()})
    assert diagnosed({"a.zip": packed}).cause.ranks == (2,)


DATA_SETS = {
    "crawl.jsonl": lines(lambda t, _, line: {"text": line, "timestamp": iso(t), "url": "a"}),
    "posts.csv": table(["created_at", "text"], lambda t, _, line: [iso(t), line]),
    "chat.csv": table(["time", "user", "message"], lambda t, _, line: [iso(t), "ann", line]),
    "issues.csv": table(["id", "body"], lambda t, _, line: [1, OUT_OF_MEMORY]),
}


@pytest.mark.parametrize("name", DATA_SETS)
def test_a_data_set_with_times_and_texts_is_no_export(diagnosed, name):
    report = diagnosed({name: DATA_SETS[name](rows_of("How do I bake bread?\n" * 400 + JOB)), "a.log": steps(3)})
    assert (report.outcome, [skip.reason for skip in report.skipped]) == ("no-failure", [reasons.DATA])


def test_json_records_with_a_time_and_a_message_are_a_log_whatever_they_say(diagnosed):
    events = [{"timestamp": 1772323200000 + n, "message": "waiting"} for n in range(3)]
    assert diagnosed({"a.json": json.dumps({"events": events}, indent=4)}).files_read == 1


def test_only_so_many_tables_are_opened(diagnosed, monkeypatch):
    opened, plainly = [], Workbench.open
    monkeypatch.setattr("firstfault.pipeline.desk.small_file", lambda _: None)
    monkeypatch.setattr(Workbench, "open", lambda bench, source: opened.append(source.name) or plainly(bench, source))
    diagnosed({f"data/{n}.csv": "a,b\n1,2\n" for n in range(limits.TABLES + 9)} | {"a.log": steps(3)}, jobs=1)
    assert len(set(opened)) == limits.TABLES + 1


STREAM = {"name": "stderr", "output_type": "stream", "text": JOB.splitlines(True)}


def test_a_notebooks_outputs_are_its_log(diagnosed):
    assert_found(diagnosed({"a.ipynb": notebook(STREAM, source='raise OSError("No space left on device")')}))


def test_a_cells_own_exception_is_found(diagnosed):
    frames = [
        "\x1b[0;31m" + "-" * 75 + "\x1b[0m",
        "\x1b[0;31mKeyError\x1b[0m                                  Traceback (most recent call last)",
        "Cell \x1b[0;32mIn[3], line 1\x1b[0m\n\x1b[0;32m----> 1\x1b[0m batch['label']\n",
        "\x1b[0;31mKeyError\x1b[0m: 'label'",
    ]
    error = {"ename": "KeyError", "evalue": "'label'", "output_type": "error", "traceback": frames}
    evidence = diagnosed({"a.ipynb": notebook(error)}).cause.evidence[0]
    assert evidence.text == "KeyError: 'label'"
    assert "KeyError\\u001b[0m: 'label'" in cited(evidence)


def test_a_notebook_beside_logs_is_code(diagnosed):
    report = diagnosed({"a.ipynb": notebook(STREAM), "a.log": steps(3)})
    assert (report.outcome, report.skipped[0].reason) == ("no-failure", reasons.NOTEBOOK)


def test_a_notebook_never_run_is_no_log(diagnosed):
    with pytest.raises(firstfault.InputError, match="empty"):
        diagnosed({"a.ipynb": notebook()})


def test_a_loggers_own_header_is_no_prefix(diagnosed):
    log = steps(20) + prefixed("2026-03-01 08:01:00,000 ERROR ", traceback(OUT_OF_MEMORY))
    assert diagnosed(log).cause.evidence[0].text.startswith("2026-03-01 08:01:00,000 ERROR")


@pytest.mark.parametrize("stamp", ["[2026-03-01T00:00:00.100Z]", "2026-03-01T08:00:00+08:00 train/main"])
def test_an_exporters_stamp_on_an_indented_listing_is_a_prefix(diagnosed, stamp):
    listing = "Name:  train-0\nConditions:\n  PodScheduled   False\nVolumes:\n" + "  data:\n    Type:  EmptyDir\n" * 9
    event = "  Warning  FailedScheduling  1s  default-scheduler  0/2 nodes are available: 2 Insufficient cpu."
    assert diagnosed(prefixed(f"{stamp} ", f"{listing}Events:\n{event}")).cause.evidence[0].text == event


def test_a_scripts_own_stamp_on_indented_lines_is_none(diagnosed):
    log = prefixed(
        "[2026-03-01 08:00:00] ", "options:\n" + "  size is 8\n" * 9 + "CUDA out of memory. Tried to allocate"
    )
    assert diagnosed(log).cause.evidence[0].text.startswith("[2026")


class Refusing(io.BytesIO):
    def read(self, *_):
        raise PermissionError("Access Denied")


@pytest.mark.parametrize(("log", "outcome"), [(steps(3), "no-failure"), (JOB, "failed")])
def test_a_refused_file_makes_the_verdict_incomplete(diagnosed, monkeypatch, log, outcome):
    plainly = Workbench.open
    monkeypatch.setattr("firstfault.pipeline.desk.small_file", lambda _: None)  # as it gives for a refused file
    monkeypatch.setattr(Workbench, "open", lambda b, s: Refusing() if s.name.endswith("b.log") else plainly(b, s))
    report = diagnosed({"a.log": log, "b.log": JOB}, jobs=1)
    assert (report.outcome, report.summary[:10], report.summary.zh[:5]) == (outcome, "Incomplete", "结论不完整")
    assert report.files_incomplete == 1
    assert report.warnings[0].endswith("b.log was not read: cannot be read: Access Denied")


@pytest.mark.parametrize(
    ("value", "stamp"),
    [
        (1772323200123, "2026-03-01T00:00:00.123000000Z"),
        ("2026-03-01 08:00:00,5 +0800", "2026-03-01T08:00:00.500000000+08:00"),
        ("3/1/2026, 12:00:01 AM", "2026-03-01T00:00:01.000000000Z"),
        ("01.03.2026 08:00:00", "2026-03-01T08:00:00.000000000Z"),
        ("01/03/2026 08:00:00", None),
        ("2026-13-01 08:00:00", None),
        (0.92, None),
    ],
)
def test_times(value, stamp):
    moment = moment_of(value)
    assert (moment and moment.stamp) == stamp


def test_times_of_different_zones_are_compared_as_instants():
    assert moment_of("2026-03-01T08:00:00+08:00").nanos == moment_of("2026-02-28T19:00:00-05:00").nanos


DAMAGE = st.text('{}[]",:\\\n\r\t0=a ', max_size=6)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(sorted(RECORDS)), st.integers(0, 1500), DAMAGE, st.integers(1, 99))
def test_a_damaged_export_reads_alike_in_pieces_of_any_size(name, at, damage, size):
    whole = RECORDS[name](rows_of(steps(9)))
    whole = whole[:at] + damage + whole[at:]

    def texts(chunks):
        found = []
        try:
            found.extend((record.text, record.line) for record in form.records(iter(chunks)))
        except ValueError as error:
            found.append(str(error))
        return found

    if form := export_form(whole, may_be_data=False):
        assert texts([whole]) == texts([whole[at : at + size] for at in range(0, len(whole), size)])


@pytest.mark.parametrize(
    "work", ["[2026-06-01 04:38:{n:02}] loading the weights", " {n}%|#   | {n}/99 [00:01<00:09, 1.0it/s]"]
)
def test_lines_of_one_second_are_turned_by_the_jobs_own_stamps_or_bars(diagnosed, work):
    lines = [*(work.format(n=n) for n in range(1, 50)), "slurmstepd: error: Exceeded job memory limit"]
    report = diagnosed("".join(f'2026-03-01T00:00:00Z {{pod="train-0"}} {line}\n' for line in lines[::-1]))
    assert report.cause.category == "host-memory"
    assert "read from the bottom" in report.warnings[0]


def test_the_logs_of_a_quoted_mail_stay_apart(diagnosed):
    post = "See below.\n\nworkerlog.0\n\nstep 1 | loss 2.0\n\nworkerlog.1\n\n" + traceback("KeyError: 'label'")
    assert diagnosed("".join(f"> {line}\n" for line in post.splitlines())).cause.ranks == (1,)


def test_the_number_of_an_epoch_is_no_rank(diagnosed):
    bars = "".join(f"Epoch 2:  10%|#   | {n}/900 [01:{n:02}<10:00,  1.00it/s]\n" for n in range(1, 50))
    told = "[rank: 0] Received SIGTERM: 15\n[rank: 1] Received SIGTERM: 15\n"
    assert diagnosed(bars + told + bars.splitlines(keepends=True)[-1] * 4).cause.category == "stopped"
