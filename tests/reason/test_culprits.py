import pytest
from logs import BANNER, OUT_OF_MEMORY, PEER_LOST, caught, prefixed, steps, traceback, verdict, watchdog

ASSERTION = "Indexing.cu:1308: indexSelectLargeIndex: block: [1,0,0], thread: [5,0,0] Assertion `srcIndex < srcSelectDimSize` failed.\n"  # noqa: E501


def elsewhere(node):
    return (
        verdict(0, offset=2 * node, host=f"gpu-{node}")
        .replace("pid: 100", f"pid: {node}00")
        .replace(" 7 ", f" {node} ")
    )


@pytest.mark.parametrize(("deaths", "ranks"), [(3, (0, 1, 2)), (2, (1,))])
def test_as_many_deaths_as_workers_names_them_all(diagnosed, deaths, ranks):
    assert diagnosed(traceback(OUT_OF_MEMORY) * deaths + verdict(1, stopped=[0, 2])).cause.ranks == ranks


def test_an_error_that_one_process_logs_and_raises_is_one_death(diagnosed):
    assert diagnosed(caught(OUT_OF_MEMORY) + traceback(OUT_OF_MEMORY) + verdict(1, stopped=[0])).cause.ranks == (1,)


def test_deaths_may_be_of_workers_that_the_launcher_does_not_list(diagnosed):
    assert diagnosed("world size: 4\n" + traceback(OUT_OF_MEMORY) * 2 + verdict(1, stopped=[0])).cause.ranks == (1,)


def test_a_victim_is_never_counted_in(diagnosed):
    log = traceback(OUT_OF_MEMORY) * 2 + traceback(PEER_LOST, 0) + verdict(1, stopped=[0])
    assert diagnosed(log).cause.ranks == (1,)


def test_each_rank_that_raises_a_kernel_s_assertion_had_it(diagnosed):
    raised = "".join(traceback("RuntimeError: CUDA error: device-side assert triggered", rank) for rank in (1, 0))
    assert diagnosed(ASSERTION + raised + verdict(1, stopped=[0, 2])).cause.ranks == (0, 1)


def test_nodes_that_were_judged_before_any_victim_fell_had_the_cause(diagnosed):
    log = traceback(OUT_OF_MEMORY) * 2 + elsewhere(2) + elsewhere(3) + "\n" * 4 + traceback(PEER_LOST) + elsewhere(1)
    assert diagnosed(log).cause.ranks == (4, 6)


def test_a_list_that_also_holds_an_unnamed_victim_names_nobody(diagnosed):
    assert diagnosed(traceback(OUT_OF_MEMORY) + traceback(PEER_LOST) + elsewhere(2) + elsewhere(3)).cause.ranks == ()


@pytest.mark.parametrize(("reports", "ranks"), [(3, (0, 1, 2)), (2, ())])
def test_with_no_launcher_the_world_s_size_is_the_count(diagnosed, reports, ranks):
    assert diagnosed("world size: 3\n" + traceback(OUT_OF_MEMORY) * reports).cause.ranks == ranks


def test_the_one_rank_that_was_no_victim_had_the_cause(diagnosed):
    victims = "".join(traceback(PEER_LOST, rank) for rank in (0, 1, 3))
    assert diagnosed(traceback(OUT_OF_MEMORY) + victims).cause.ranks == (2,)


def test_the_only_launcher_speaks_for_a_log_beside_its_own(diagnosed):
    assert diagnosed({"app.log": traceback(OUT_OF_MEMORY), "console.log": verdict(1)}).cause.ranks == (1,)
    logs = {"app.log": traceback(OUT_OF_MEMORY), "a.log": elsewhere(1), "b.log": elsewhere(2)}
    assert diagnosed(logs).cause.ranks == ()


@pytest.mark.parametrize(
    ("jobs", "script", "error", "category"),
    [
        ((41, 41), "/job/score.py", "IndexError: empty", "device-memory"),
        ((41, 42), "/job/score.py", "IndexError: empty", "program"),
        ((41, 41), "/job/train.py", "IndexError: empty", "program"),
        ((41, 41), "/job/score.py", "ModuleNotFoundError: No module named 'yaml'", "environment"),
    ],
)
def test_a_later_step_of_one_batch_job_yields_to_the_first_that_failed(diagnosed, jobs, script, error, category):
    first = BANNER + traceback(OUT_OF_MEMORY, 0) + verdict(0) + f"srun: Terminating StepId={jobs[0]}.0\n"
    second = BANNER + traceback(error, 0, script=script) + verdict(0) + f"srun: Terminating StepId={jobs[1]}.1\n"
    assert diagnosed(first + second).cause.category == category


def test_a_stage_that_starts_long_after_is_a_person_s_next_try(diagnosed):
    missing = traceback("FileNotFoundError: [Errno 2] No such file or directory: 'm.pt'", 0, script="/job/score.py")
    first = BANNER + steps(5) + traceback(OUT_OF_MEMORY, 0) + verdict(0)
    assert diagnosed(first + BANNER.replace("08:00", "08:20") + missing).cause.category == "storage"


MISSING = "FileNotFoundError: [Errno 2] No such file or directory: 'index.npy'"


@pytest.mark.parametrize(
    ("errors", "note"),
    [
        ((PEER_LOST, MISSING, MISSING), "2 of the 3 nodes, all but node0"),
        ((PEER_LOST, MISSING, PEER_LOST), "only node1"),
        ((PEER_LOST, MISSING), None),
        ((MISSING, MISSING, MISSING), None),
        ((PEER_LOST, OUT_OF_MEMORY, OUT_OF_MEMORY), None),
    ],
)
def test_a_missing_file_is_compared_across_nodes(diagnosed, errors, note):
    logs = {f"node{n}.log": traceback(error, 2 * n) + traceback(error, 2 * n + 1) for n, error in enumerate(errors)}
    notes = [text for text in diagnosed(logs).cause.notes if " nodes" in text]
    assert [note in text for text in notes] == ([True] if note else [])


def test_workers_that_the_launcher_s_signal_ended_still_count(diagnosed):
    signalled = traceback("KeyboardInterrupt")
    assert diagnosed(
        traceback(OUT_OF_MEMORY) * 2 + verdict(1, stopped=[0]) + "\n" * 5 + signalled, launch=1
    ).cause.ranks == (0, 1)


def test_a_rank_that_raised_something_else_or_elsewhere_did_not_have_the_assertion(diagnosed):
    device = "RuntimeError: CUDA error: device-side assert triggered"
    assert diagnosed(ASSERTION + traceback(device, 1) + traceback("KeyError: 1", 0)).cause.ranks == (1,)


def test_a_torn_copy_of_the_cause_leaves_the_launchers_list_standing(diagnosed):
    torn = traceback("FileNotFoundError:     main()")
    assert diagnosed(traceback(MISSING) + torn + elsewhere(2) + elsewhere(3) + elsewhere(1)).cause.ranks == (2, 4, 6)
    other = traceback("KeyError: 1")
    assert diagnosed(traceback(MISSING) + other + elsewhere(2) + elsewhere(3) + elsewhere(1)).cause.ranks == ()


def test_an_unnamed_victim_on_another_console_does_not_spoil_this_one_s_list(diagnosed):
    logs = {"a.log": traceback(OUT_OF_MEMORY) + elsewhere(2) + elsewhere(3), "b.log": traceback(PEER_LOST)}
    assert diagnosed(logs).cause.ranks == (4, 6)


def test_the_launcher_s_one_failed_worker_is_named_beside_unnamed_victims(diagnosed):
    assert diagnosed(traceback(OUT_OF_MEMORY) + traceback(PEER_LOST) + verdict(1)).cause.ranks == (1,)


def test_a_log_with_its_own_launcher_borrows_no_other_s_verdict(diagnosed):
    own = traceback(OUT_OF_MEMORY) + "Exited with exit code 1.\n"
    assert diagnosed({"a.log": own, "b.log": verdict(1)}).cause.ranks == ()


def test_a_server_s_own_process_is_no_rank(diagnosed):
    log = prefixed("(EngineCore pid=55) ", traceback(OUT_OF_MEMORY)) + verdict(1)
    assert diagnosed(log).cause.ranks == ()


def test_of_two_ranks_in_each_mismatch_the_one_in_all_is_named(diagnosed):
    told = "RuntimeError: Detected mismatch between collectives on ranks. Rank {} is running collective: A, but Rank {} is running collective: B".format  # noqa: E501
    assert diagnosed(traceback(told(0, 2), 0) + traceback(told(1, 2), 1)).cause.ranks == (2,)
    assert diagnosed(traceback(told(0, 2), 0)).cause.ranks == (0, 2)


@pytest.mark.parametrize(("lost", "ranks"), [((0, 1, 3), (2,)), ((0, 3), ())])
def test_with_only_victims_the_one_silent_rank_is_suspected(diagnosed, lost, ranks):
    assert diagnosed("".join(traceback(PEER_LOST, rank) for rank in lost)).cause.ranks == ranks


@pytest.mark.parametrize(("silent", "ranks"), [((1,), (1,)), ((1, 2), ())])
def test_the_one_worker_whose_file_just_stops_is_suspected(diagnosed, silent, ranks):
    logs = {f"rank{rank}.log": steps(5) + ("" if rank in silent else traceback(PEER_LOST)) for rank in range(4)}
    assert diagnosed(logs).cause.ranks == ranks


@pytest.mark.parametrize(("victim", "ranks"), [(0, (1,)), (None, ())])
def test_a_launcher_s_failed_worker_is_suspected_unless_it_may_be_the_victim(diagnosed, victim, ranks):
    assert diagnosed(traceback(PEER_LOST, victim) + verdict(1)).cause.ranks == ranks


def test_too_few_reports_do_not_account_for_many_silent_ranks(diagnosed):
    victims = "".join(traceback(PEER_LOST, rank) for rank in (0, 1, 2, 3, 7))
    assert diagnosed(traceback(OUT_OF_MEMORY) + victims).cause.ranks == ()
    assert diagnosed(traceback(OUT_OF_MEMORY) * 2 + victims).cause.ranks == (4, 5, 6)


@pytest.mark.parametrize(
    ("error", "category"),
    [
        ("OSError: [Errno 2] No such file or directory: 'm.pt'", "device-memory"),
        ("OSError: the handle is closed", "program"),
    ],
)
def test_a_later_stage_yields_for_a_missing_file_but_not_for_any_system_error(diagnosed, error, category):
    second = BANNER + traceback(error, 0, script="/job/score.py") + verdict(0)
    assert diagnosed(BANNER + traceback(OUT_OF_MEMORY, 0) + verdict(0) + second).cause.category == category


def test_a_stage_that_was_stopped_or_went_well_explains_no_later_one(diagnosed):
    second = BANNER + traceback(MISSING, 0, script="/job/score.py") + verdict(0)
    for first in (traceback("KeyboardInterrupt", 0) + verdict(0), steps(5)):
        assert diagnosed(BANNER + first + second).cause.category == "storage"


@pytest.mark.parametrize("whole", [OUT_OF_MEMORY, "RuntimeError: the recipe is odd"])
def test_a_line_that_was_cut_short_is_the_same_fault_as_its_whole_copy(diagnosed, whole):
    report = diagnosed(traceback(whole[:26], 3) + traceback(whole, 1))
    assert (report.cause.ranks, report.other_causes) == ((1, 3), ())
    assert report.cause.evidence[0].text.endswith(whole)


def test_why_names_the_rank_that_was_waited_for(diagnosed):
    report = diagnosed("".join(map(watchdog, range(3))) + watchdog(3, op="BROADCAST"), why=True)
    assert (report.candidates[0].title, report.candidates[0].ranks) == (report.summary, (3,))


def test_a_kill_below_a_verdict_that_named_nobody_is_its_reason(diagnosed):
    heading = "Primary job  terminated normally, but 1 process returned\n"
    report = diagnosed(
        heading + "mpirun noticed that process rank 2 with PID 0 on node a exited on signal 9 (Killed).\n"
    )
    assert (report.cause.rule, report.cause.ranks) == ("killed", (2,))


WORLD_OF_4 = "world_size=4 rank=0 local_rank=0 distributed_init_method=tcp://127.0.0.1:1\n"


def test_the_threads_of_one_kernel_are_not_so_many_ranks(diagnosed):
    log = WORLD_OF_4 + ASSERTION * 32
    assert diagnosed(log).cause.ranks == () and diagnosed(WORLD_OF_4 + ASSERTION * 4).cause.ranks == (0, 1, 2, 3)
    watchdogs = "[E ProcessGroupNCCL.cpp:916] [Rank 2] NCCL watchdog thread terminated with exception: CUDA error: "
    assert diagnosed(f"{log}{watchdogs}device-side assert triggered\n").cause.ranks == (2,)


@pytest.mark.parametrize(
    "size", ["Num processes: 2", "World size: 2", "  world_size ........ 2", "Initialized (rank/world-size) 0/2"]
)
def test_as_many_unnamed_deaths_as_a_framework_counts_ranks_are_all_of_them(diagnosed, size):
    assert diagnosed(f"{size}\n" + traceback(OUT_OF_MEMORY) * 2).cause.ranks == (0, 1)


@pytest.mark.parametrize(("deaths", "confidence"), [(1, "medium"), (2, "high")])
def test_more_suspects_than_deaths_leave_the_answer_in_doubt(diagnosed, deaths, confidence):
    cause = diagnosed("world size: 4\n" + traceback(OUT_OF_MEMORY) * deaths + watchdog(1) + watchdog(2)).cause
    assert (cause.ranks, cause.confidence) == ((0, 3), confidence)


def deepspeed(workers, nodes=1):
    head = "[2026-03-01 08:00:00,000] [INFO] [launch.py:1:main] "
    spawned = "".join(f"{head}process {100 + n} spawned with command: ['--local_rank={n}']\n" for n in range(workers))
    return f"{head}nnodes={nodes}, num_local_procs={workers}\n{head}dist_world_size={workers * nodes}\n{spawned}"


def out_of_memory_on(device):
    return traceback(f"{OUT_OF_MEMORY} GPU {device} has a total capacity of 80 GiB.")


@pytest.mark.parametrize(
    ("nodes", "devices", "ranks"), [(1, [2], (2,)), (1, [1, 3], (1, 3)), (1, [0, 0], ()), (1, [6], ()), (2, [2], ())]
)
def test_on_one_node_a_device_points_to_its_worker(diagnosed, nodes, devices, ranks):
    cause = diagnosed(deepspeed(4, nodes) + "".join(map(out_of_memory_on, devices))).cause
    assert (cause.ranks, cause.confidence) == (ranks, "medium" if ranks else "high")


def test_a_device_tells_which_of_the_ranks_that_did_not_wait_had_died(diagnosed):
    assert diagnosed("world size: 4\n" + out_of_memory_on(3) + watchdog(1) + watchdog(2)).cause.ranks == (3,)


PORT_TAKEN = "The server socket has failed to bind to [::]:29500 (errno: 98 - Address already in use)."


@pytest.mark.parametrize(("function", "ranks"), [("_create_c10d_store", (0,)), ("serve", ())])
def test_only_rank_0_opens_the_store_and_its_warnings_are_no_deaths(diagnosed, function, ranks):
    frame = f'Traceback (most recent call last):\n  File "/job/net.py", line 9, in {function}\n    listen()\n'
    log = f"[W socket.cpp:4] [c10d] {PORT_TAKEN}\n" * 2 + f"{frame}RuntimeError: {PORT_TAKEN}\n"
    assert diagnosed(deepspeed(2) + log).cause.ranks == ranks


def test_submitit_names_each_file_after_its_task(diagnosed):
    logs = {f"4821_{task}_log.err": traceback(OUT_OF_MEMORY) if task in (1, 3) else steps(3) for task in range(4)}
    assert diagnosed(logs).cause.ranks == (1, 3)
