import pytest
from logs import BANNER, OUT_OF_MEMORY, PEER_LOST, prefixed, steps, traceback, verdict

READY = "INFO:     Application startup complete.\n"
STOP = "2026-03-01 08:00:00,000 INFO Shutting down\nINFO:     Finished server process [310]\n"
CHATTER = "".join(f"2026-03-01 09:00:00,000 INFO reading the {name} part\n" for name in "abc" * 4)


def cancelled(job):
    return f"slurmstepd: error: *** JOB {job} ON gpu-1 CANCELLED AT 2026-03-01T08:00:00 ***\n"


def test_a_server_that_fails_under_a_new_pid_after_a_clean_stop_has_failed(diagnosed):
    def server(pid):
        return prefixed("(APIServer pid=310) ", READY + STOP) + prefixed(
            f"(APIServer pid={pid}) ", traceback(OUT_OF_MEMORY)
        )

    assert [launch.outcome for launch in diagnosed(server(999)).launches] == ["no-failure", "failed"]
    assert not diagnosed(server(310)).launches


@pytest.mark.parametrize(
    ("later", "count"),
    [
        ("INFO Starting to load model /m\n", 2),
        (READY, 2),
        (CHATTER + "2026-03-01 09:00:01,000 ERROR the weights are damaged\n", 2),
        (CHATTER.replace("09:00", "08:05") + "2026-03-01 08:05:01,000 ERROR the engine is gone\n", 1),
        ("2026-03-01 09:00:01,000 ERROR the engine is gone\n", 1),
        (traceback("KeyboardInterrupt"), 1),
    ],
)
def test_what_follows_a_shutdown(launches, later, count):
    assert len(launches(READY + STOP + later)) == count


def test_a_server_that_starts_after_training_is_a_launch_of_its_own(launches):
    [trained], [served] = launches(steps(5) + "training finished\n" + READY)
    assert (trained.completed, trained.progress, served.completed, served.progress) == (True, 5, False, 0)
    assert (served.line, served.last_progress, trained.last_progress.iso()) == (7, None, "2026-03-01T08:00:05")


@pytest.mark.parametrize(
    ("line", "count"), [("> initializing torch distributed ...", 2), ("Starting to load model /m", 1)]
)
def test_ranks_connect_once_a_launch_but_may_load_a_model_after_training(launches, line, count):
    assert len(launches(steps(5) + f"training finished\n{line}\n")) == count


def test_a_log_that_the_scheduler_ends_twice_holds_two_jobs(diagnosed):
    second = "2026-03-01 08:30:00,000 INFO preparing\n" + traceback(OUT_OF_MEMORY) + "srun: Terminating StepId=42.0\n"
    report = diagnosed(cancelled(41) + second)
    assert (len(report.launches), report.cause.category) == (2, "device-memory")


@pytest.mark.parametrize(
    "log", [cancelled(41) + cancelled(42), cancelled(41) + "a\n" + cancelled(41), cancelled(42) + "a\n" + cancelled(41)]
)
def test_tasks_of_an_array_that_share_a_log_are_one_launch(launches, log):
    assert len(launches(log)) == 1


def test_work_in_the_other_stream_after_a_verdict_shows_a_restart(diagnosed):
    errors = BANNER + traceback("KeyError: 1", 1) + traceback(PEER_LOST, 0)
    judged, _, _ = verdict(1).partition("Traceback")
    later, earlier = steps(9, clock="2026-03-01 08:02"), steps(9)
    assert diagnosed({"job.err": errors + judged, "job.out": earlier + later}).outcome == "no-failure"
    assert diagnosed({"job.err": errors + judged, "job.out": earlier}).outcome == "failed"
    assert diagnosed({"job.err": errors + judged, "other.out": earlier + later}).launches == ()
    assert diagnosed({"job.err": errors + verdict(1), "job.out": earlier + later}).launches == ()


@pytest.mark.parametrize(("out", "shared"), [("world size: 4\n", True), (steps(5), False), ("training done\n", False)])
def test_a_stream_of_start_up_lines_goes_with_each_launch_of_the_other(launches, out, shared):
    failure = BANNER + traceback("KeyError: 1", 0) + verdict(0)
    first, last = launches({"job.err": failure * 2, "job.out": out})
    assert (len(first), len(last)) == (1 + shared, 2)


@pytest.mark.parametrize("prefix", ["(EngineCore pid=999) ", "(APIServer pid=310) "])
def test_another_process_of_the_stopped_server_is_no_successor(launches, prefix):
    stopped = prefixed("(APIServer pid=310) ", READY + "INFO:     Shutting down\n")
    assert len(launches(stopped + prefixed(prefix, traceback("KeyError: 1")))) == 1


def test_errors_before_a_shutdown_or_warnings_after_it_start_nothing(launches):
    warning = f"2026-03-01 09:00:01,000 WARNING {OUT_OF_MEMORY}\n"
    assert len(launches(READY + STOP + CHATTER + warning)) == 1
    earlier = prefixed("(APIServer pid=9) ", "ERROR 03-01 07:00:00 [a.py:1] the cache is cold")
    assert len(launches(earlier + prefixed("(APIServer pid=310) ", READY + STOP))) == 1


def test_workers_that_a_launcher_stops_or_that_two_launchers_judge_are_of_one_attempt(launches):
    other = verdict(1).replace(" 7 ", " 8 ")
    assert len(launches(verdict(0, stopped=[1, 2]).partition("Traceback")[0] + other)) == 1


@pytest.mark.parametrize(("other", "shared"), [("", True), (cancelled(41), False), (traceback("KeyError: 1"), False)])
def test_only_a_kernel_s_own_log_goes_with_every_launch(launches, other, shared):
    kernel = "[ 100.000000] NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.\n"
    failure = BANNER + traceback("KeyError: 1", 0) + verdict(0)
    first, _ = launches({"job.log": failure * 2, "dmesg.txt": kernel + other})
    assert len(first) == 1 + shared


def spawned(message, worker, prefix=""):
    parent = traceback("torch.multiprocessing.spawn.ProcessRaisedException: ")
    return prefixed(prefix, f"{parent}\n-- Process {worker} terminated with the following error:\n{traceback(message)}")


@pytest.mark.parametrize("earlier", [1, 2])
def test_a_parent_that_passes_on_a_second_error_was_started_again(diagnosed, earlier):
    report = diagnosed(spawned(OUT_OF_MEMORY, 1) * earlier + spawned("KeyError: 'label'", 0))
    assert (report.cause.category, report.cause.ranks, report.other_causes) == ("program", (0,), ())


@pytest.mark.parametrize(
    "log",
    [
        spawned(OUT_OF_MEMORY, 1) + spawned(OUT_OF_MEMORY, 0),
        spawned(OUT_OF_MEMORY, 1) + spawned(PEER_LOST, 0),
        spawned(OUT_OF_MEMORY, 1) + spawned("RuntimeError: ncclInternalError: Internal check failed.", 0),
        spawned(OUT_OF_MEMORY, 1, "0: ") + spawned("KeyError: 'label'", 0, "1: "),
    ],
    ids=["same-error", "lost-peer", "network", "labelled"],
)
def test_the_parents_on_two_nodes_are_one_launch(launches, log):
    assert len(launches(log)) == 1


def trainer_lines(loss, norm=", 'grad_norm': 1.5"):
    return "".join(f"{{'loss': {loss}{norm}, 'learning_rate': 0.1, 'epoch': 0.{n}1}}\n" for n in range(9))


def test_another_loop_below_a_finished_one_is_another_launch(diagnosed):
    report = diagnosed(steps(50) + "training finished\n" + trainer_lines("nan"))
    assert (report.cause.category, len(report.launches)) == ("numeric", 2)


@pytest.mark.parametrize(
    ("above", "below"),
    [("", trainer_lines(2)), (trainer_lines(2), trainer_lines(1)), (steps(50), trainer_lines(2, norm=""))],
    ids=["all-buffered", "partly-buffered", "evaluation"],
)
def test_losses_below_the_closing_line_may_be_of_the_same_launch(launches, above, below):
    assert len(launches(above + "training finished\n" + below)) == 1


def test_a_server_may_stop_and_start_again_below_a_finished_job(launches):
    served = "INFO:     Application startup complete.\nINFO:     Shutting down\n"
    assert len(launches(steps(9) + "training finished\n" + served + "Starting to load model /m...\n")) == 3


def test_workers_that_end_one_by_one_after_ctrl_c_are_one_launch(launches):
    header = "W0301 08:01:00.000000 7 torch/distributed/elastic/agent/server/api.py:704] "
    interrupted = steps(9) + f"{header}Received 2 death signal, shutting down workers\n"
    interrupted += traceback("KeyboardInterrupt") * 4
    interrupted += traceback("torch.distributed.elastic.multiprocessing.api.SignalException: Process 7 got signal: 2")
    assert len(launches(interrupted)) == 1
    assert len(launches(interrupted + traceback("KeyError: 'label'") + verdict(0))) == 2
