import pytest
from logs import BANNER, OUT_OF_MEMORY, paddle_start, prefixed, steps, traceback


def work(clock):
    return steps(5, clock=f"2026-03-{clock}")


def error(clock):
    return f"2026-03-{clock}:00,000 ERROR the link timed out\n"


@pytest.mark.parametrize(
    ("names", "later", "stale"),
    [
        (("a.log", "b.log"), work("01 08:10"), False),
        (("a.log", "b.log"), work("01 08:11"), True),
        (("a.log", "b.log"), work("01 16:04"), False),
        (("a.log", "b.log"), work("01 16:06"), True),
        (("a.log", "b.log"), work("02 08:00"), True),
        (("job.out", "job.err"), work("02 08:00"), False),
        (("workerlog.0", "workerlog.1"), work("02 08:00"), True),
        (("n1.log", "n2.log"), error("01 10:30"), False),
        (("n1.log", "n2.log"), error("01 16:00"), True),
        (("node1/a.log", "node2/a.log"), error("01 16:20"), False),
        (("node1/a.log", "node2/a.log"), error("02 16:20"), True),
        (("a.log", "facts.log"), error("05 16:30"), False),
        (("a.log", "b.log"), prefixed("2026-03-01T20:30:00Z stdout F ", "step 1 loss 2.5\n" * 5), False),
    ],
)
def test_a_log_that_ended_long_before_another_began_is_left_over(current, names, later, stale):
    assert current({names[0]: work("01 08:00"), names[1]: later}) == sorted(names[stale:])


def test_a_log_without_years_may_be_left_over_from_last_year(current):
    logs = {"a.log": steps(5, clock="INFO 12-31 08:00"), "b.log": steps(5, clock="2027-01-02 08:00")}
    assert current(logs) == ["b.log"]


def test_a_file_whose_fellow_was_appended_to_is_left_over_at_once(current):
    first = paddle_start(61) + traceback(OUT_OF_MEMORY)
    again = paddle_start(90, "0301 08:00:30") + traceback("KeyError: 1")
    assert current({"workerlog.0": first + again, "workerlog.1": first}) == ["workerlog.0"]


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (("slurm-99.out", "slurm-100.out", "slurm-100.err", "notes.log"), 3),
        (("train.o99", "train.e100", "train.o100"), 2),
        (("slurm-100_1.out", "slurm-100_2.out"), 2),
    ],
)
def test_of_a_scheduler_s_outputs_the_highest_job_counts(current, names, kept):
    assert current(dict.fromkeys(names, traceback("KeyError: 1"))) == sorted(names[-kept:])


def test_two_jobs_that_ran_at_once_are_one_launch(current):
    assert len(current({"slurm-1.out": steps(30), "slurm-2.out": steps(30, start=5)})) == 2


@pytest.mark.parametrize(
    "sign", [traceback("KeyError: 1"), "nohup: ignoring input\n", paddle_start(7, "0305 16:30:01"), "step 1 loss 2.5\n"]
)
def test_any_sign_of_a_launch_outdates_logs_of_another_kind(current, sign):
    assert current({"old.log": work("01 08:00"), "new.txt": "2026-03-05 16:30:00,000 INFO hello\n" + sign}) == [
        "new.txt"
    ]


def test_only_a_supervisor_s_launch_on_the_same_node_outdates_at_once(current):
    start = "2026-03-01T08:0{}:00.000000Z stderr F firstfault-run: attempt 1 starts on {}\n".format
    assert current({"a.log": start(0, "gpu-1"), "b.log": start(1, "gpu-1"), "c.log": start(0, "gpu-2")}) == [
        "b.log",
        "c.log",
    ]
    assert len(current({"a.log": BANNER, "b.log": BANNER.replace("08:00", "08:01")})) == 2


@pytest.mark.parametrize(("clock", "count"), [("13:30", 2), ("16:00", 2), ("12:30", 1)])
def test_nodes_that_began_together_in_two_zones_are_one_launch(current, clock, count):
    assert len(current({"node1.log": steps(9), "node2.log": steps(9, clock=f"2026-03-01 {clock}")})) == count
