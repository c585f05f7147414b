import os
import pickle

import pytest
from logs import steps, traceback, verdict, watchdog

WORLD = "using world size: 4, data-parallel size: 4\n"


def counters(rank, enqueued, completed):
    return (
        f"[rank{rank}]:[E301 08:10:01.000000000 ProcessGroupNCCL.cpp:1700] [PG ID 0 PG GUID 0(default_pg) Rank {rank}]"
        " Received a dump signal due to a collective timeout from  rank 1 and we will try our best to dump the debug"
        f" info. Last enqueued NCCL work: {enqueued}, last completed NCCL work: {completed}.\n"
    )


def test_the_rank_that_reports_no_timeout_never_arrived(diagnosed):
    cause = diagnosed(WORLD + watchdog(0) + watchdog(1) + watchdog(3)).cause
    assert (cause.category, cause.ranks, cause.confidence) == ("hang", (2,), "medium")


def test_nothing_is_inferred_from_a_missing_log(diagnosed):
    cause = diagnosed({f"rank{rank}.log": WORLD + watchdog(rank) for rank in (0, 1, 3)}).cause
    assert (cause.category, cause.ranks) == ("hang", ())
    assert "proves nothing" in cause.notes[0]


def test_nothing_is_inferred_where_ray_drops_repeats(diagnosed):
    log = WORLD + watchdog(0) + watchdog(1) + watchdog(3).replace("\n", " [repeated 2x across cluster]\n")
    assert diagnosed(log).cause.ranks == ()


def test_no_rank_is_named_when_all_arrived(diagnosed):
    cause = diagnosed(WORLD + "".join(map(watchdog, range(4)))).cause
    assert (cause.category, cause.ranks) == ("network", ())


def test_counters_show_who_never_issued_the_collective(diagnosed):
    cause = diagnosed(watchdog(1) + watchdog(2) + counters(1, 9, 8) + counters(0, 8, 8)).cause
    assert (cause.ranks, cause.confidence, cause.evidence[0].line) == ((0,), "high", 4)


def test_the_rank_in_another_collective_is_the_odd_one(diagnosed):
    log = WORLD + watchdog(0) + watchdog(1, op="BROADCAST") + watchdog(2) + watchdog(3)
    assert diagnosed(log).cause.ranks == (1,)


def test_a_barrier_names_the_rank(diagnosed):
    cause = diagnosed(traceback("RuntimeError: [Rank 0]: Rank 2 failed to pass monitoredBarrier in 4000 ms", 0)).cause
    assert (cause.category, cause.ranks) == ("hang", (2,))


def test_a_chain_of_hccl_waits_is_followed_to_its_end(diagnosed):
    def plog(rank, level, text):
        return f"[{level}] HCCL({500 + rank},python):2026-03-01-08:00:00.000.000 [link.cc:1] [1]{text}\n"

    logs = {
        f"plog-{500 + rank}_1.log": plog(
            rank, "INFO", f"init rankNum[3], rank[{rank}],server[10.0.0.1], device[{rank}]"
        )
        for rank in range(3)
    }
    logs["plog-500_1.log"] += plog(
        0, "ERROR", "|  10.0.0.1(1)  |  16666  |  10.0.0.1(0)  |  0  |  client  | time out |"
    )
    logs["plog-501_1.log"] += plog(1, "ERROR", "connected p2p timeout, timeout:120 s. remote physic id:2.")
    cause = diagnosed(logs).cause
    assert [(p.rank, p.host, p.device) for p in cause.processes] == [(2, "10.0.0.1", 2)]
    assert "remote physic id:2" in cause.evidence[0].text


def dump(issued, completed, backend="nccl"):
    entries = [
        {
            "pg_id": 0,
            "process_group": ("0", "default_pg"),
            "collective_seq_id": seq,
            "profiling_name": f"{backend}:all_reduce",
            "input_sizes": [[8]],
            "state": "completed" if seq <= completed else "scheduled",
        }
        for seq in range(1, issued + 1)
    ]
    return pickle.dumps({"version": "2.9", "pg_config": {"0": {"ranks": "[0, 1, 2, 3]"}}, "entries": entries}, 2)


def test_dumps_show_who_never_arrived_even_if_some_are_missing(diagnosed):
    cause = diagnosed({"trace_0": dump(9, 8), "trace_1": dump(8, 8), "trace_3": dump(9, 8)}).cause
    assert (cause.category, cause.ranks) == ("hang", (1,))


@pytest.mark.parametrize(
    ("backend", "others", "outcome"),
    [
        ("gloo", [(9, 9)], "no-failure"),
        ("gloo", [(9, 9), (9, 7)], "no-failure"),
        ("gloo", [(8, 8)], "failed"),
        ("gloo", [(9, 9), (10, 9)], "failed"),
        ("nccl", [(9, 9)], "failed"),
    ],
)
def test_gloo_may_not_yet_have_counted_a_collective_that_a_peer_finished(diagnosed, backend, others, outcome):
    dumps = {f"trace_{rank}": dump(*counts, backend) for rank, counts in enumerate([(9, 8), *others])}
    assert diagnosed(dumps).outcome == outcome


def test_a_missing_dump_blames_nobody(diagnosed):
    assert diagnosed({f"trace_{rank}": dump(9, 8) for rank in (0, 1, 3)}).cause.ranks == ()


def test_dumps_show_a_device_that_fell_behind(diagnosed):
    dumps = {f"trace_{rank}": dump(12, 6 if rank == 2 else 9) for rank in range(4)}
    assert diagnosed(dumps).cause.ranks == (2,)


def test_a_dump_cannot_run_code(diagnosed, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    report = diagnosed({"trace_0": dump(9, 8), "trace_1": pickle.dumps({"pg_config": {}, "entries": [Trap()]}, 2)})
    assert not (tmp_path / "sprung").exists()
    assert [skipped.file[-7:] for skipped in report.skipped] == ["trace_1"]


def plog(rank, *messages, clock="08:30:00"):
    start = f"[INFO] HCCL({100 + rank},python3):2026-03-01-08:00:00.000.000 [op_base.cc:1] [1]"
    roster = f"{start}Entry-HcclCommInitRootInfoInner:ranks[4], rank[{rank}], rootinfo: x, deviceLogicId[{rank}]\n"
    error = f"[ERROR] HCCL({100 + rank},python3):2026-03-01-{clock}.000.000 [task.cc:9] [1]"
    return roster + "".join(f"{error}{message}\n" for message in messages)


def plogs(messages_of):
    return {f"plog-{100 + rank}_20260301080000000.log": plog(rank, *messages_of(rank)) for rank in range(4)}


def test_an_operation_named_on_one_line_and_counted_on_the_next_is_compared(diagnosed):
    def waiting(rank):
        yield f"Task run failed, base information is streamID:[2], tag[{'AllGather' if rank == 1 else 'AllReduce'}_g]"
        yield "Task run failed, opData information is deviceId[0], index[21], count[256], dataType[float32]"

    cause = diagnosed(plogs(waiting)).cause
    assert cause.ranks == (1,)
    assert "AllGather" in cause.evidence[0].text


def test_ranks_that_all_wait_to_link_with_each_other_point_to_the_network(diagnosed):
    row = "|  10.0.0.2({})   |  16666  |   10.0.0.1({})   |  0  |  server  | time out |".format
    cause = diagnosed(plogs(lambda rank: [row((rank + 2) % 4, rank)])).cause
    assert (cause.category, cause.ranks) == ("network", ())


def test_a_rank_that_raised_only_a_code_long_before_the_timeouts_went_first(diagnosed):
    code = "RuntimeError: npuSynchronizeDevice: AclrtSynchronizeDeviceWithTimeout, error code is 507035"
    start = "[rank2]: 2026-03-01 08:00:00,000 INFO step 9 loss 2.5\n"
    cause = diagnosed(start + traceback(code, 2) + "".join(map(watchdog, (0, 1, 3)))).cause
    assert (cause.category, cause.ranks) == ("kernel-fault", (2,))


def test_an_error_hours_before_the_process_s_own_timeout_was_survived(diagnosed):
    log = plog(0, "halMemAlloc failed:size=4096(bytes), drvRetCode=6", clock="08:00:01")
    assert diagnosed(log + plog(0, "EI0002: notify wait timeout", clock="11:00:00")).cause.category == "hang"


def test_a_lost_file_server_explains_a_wait(diagnosed):
    kernel = "[Sun Mar  1 08:01:00 2026] nfs: server fs-1 not responding, still trying\n"
    assert diagnosed({"job.log": steps(3) + watchdog(1), "dmesg.txt": kernel}).cause.category == "storage"


def test_a_rank_that_timed_out_long_after_the_rest_came_late(diagnosed):
    log = "world size: 4\n" + "".join(map(watchdog, (0, 1, 3))) + watchdog(2).replace("08:10:00", "08:25:00")
    cause = diagnosed(log).cause
    assert (cause.category, cause.ranks) == ("hang", (2,))


def test_two_ranks_in_different_collectives_are_both_named(diagnosed):
    cause = diagnosed("world size: 2\n" + watchdog(0) + watchdog(1, op="ALLGATHER")).cause
    assert (cause.category, cause.ranks) == ("hang", (0, 1))
    assert "ALLGATHER #9" in cause.notes[0]


@pytest.mark.parametrize("other", [watchdog(1, op="RECV"), watchdog(1, seq=8, op="ALLGATHER")])
def test_a_receive_or_another_step_is_no_disagreement(diagnosed, other):
    assert diagnosed("world size: 2\n" + watchdog(0) + other).cause.ranks == ()


def test_two_that_differ_may_be_another_group(diagnosed):
    log = "world size: 5\n" + "".join(watchdog(rank, op="BROADCAST" if rank < 2 else "ALLREDUCE") for rank in range(5))
    assert diagnosed(log).cause.ranks == ()


def test_ranks_may_send_different_amounts_to_all(diagnosed):
    log = WORLD + "".join(watchdog(rank, op="ALLTOALL_BASE", size=9 if rank == 1 else 8) for rank in range(4))
    assert diagnosed(log).cause.ranks == ()
    assert diagnosed(log.replace("ALLTOALL_BASE", "ALLREDUCE")).cause.ranks == (1,)


def test_members_of_a_named_group_are_compared_although_others_are_missing(diagnosed):
    def waiting(rank, op):
        told = f"Task run failed, base information is streamID:[2], tag[{op}_g]"
        group = f"Task run failed, groupRank information is group:[g], rankSize[4], rankId[{rank}]."
        return plog(rank, told, group, "Task run failed, opData information is deviceId[0], index[21], count[256]")

    assert diagnosed(waiting(0, "AllReduce") + waiting(1, "AllGather")).cause.ranks == (0, 1)


@pytest.mark.parametrize(("times", "ranks"), [(("08:10:00", "08:14:00"), ()), (("08:12:00", "08:25:00"), ())])
def test_nobody_is_late_by_a_little_or_among_stragglers(diagnosed, times, ranks):
    late = "".join(watchdog(rank).replace("08:10:00", time) for rank, time in zip((2, 3), times, strict=True))
    assert diagnosed(WORLD + watchdog(0) + watchdog(1) + late).cause.ranks == ranks


def test_more_silent_ranks_than_waiting_ones_are_not_blamed(diagnosed):
    assert diagnosed("world size: 6\n" + watchdog(0) + watchdog(5)).cause.ranks == ()


def test_two_silent_ranks_are_both_named(diagnosed):
    assert diagnosed(WORLD + watchdog(0) + watchdog(3)).cause.ranks == (1, 2)


def test_a_rank_that_has_issued_the_collective_is_not_behind(diagnosed):
    assert diagnosed("world size: 9\n" + watchdog(1) + watchdog(2) + counters(0, 9, 9)).cause.confidence != "high"


def test_nccl_s_monitor_shows_a_failure_and_the_missing_rank(diagnosed):
    report = "#0-0 (cf264af53edbe986) INCOMPLETE\n  Missing communicator data from 1 rank\n  The missing rank: 21\n"
    assert diagnosed(report).cause.ranks == (21,)
    dead = "DEAD\n  1 job process is considered dead (unreachable via the RAS network)\n"
    assert diagnosed(steps(5) + dead).outcome == "failed"


def test_dumps_with_nothing_pending_still_show_who_stopped_short_of_a_timeout(diagnosed):
    timeout = "RuntimeError: Timed out waiting 6000ms for recv operation to complete"
    dumps = {f"trace_{rank}": dump(issued, issued) for rank, issued in enumerate((21, 20, 21))}
    cause = diagnosed(dumps | {"job.log": traceback(timeout, 0) + traceback(timeout, 2)}).cause
    assert (cause.ranks, cause.evidence[0].file[-7:]) == ((1,), "trace_1")
    assert "#21" in cause.notes[0]
    assert diagnosed(dumps).outcome == "no-failure"


def test_bare_timeouts_or_an_unknown_world_do_not_show_that_all_arrived(diagnosed):
    timeout = "RuntimeError: Timed out waiting 6000ms for recv operation to complete"
    assert diagnosed(WORLD + "".join(traceback(timeout, rank) for rank in range(4))).cause.category == "hang"
    assert diagnosed("".join(map(watchdog, range(4)))).cause.category == "hang"


def test_dumps_list_their_group_s_members(diagnosed):
    assert diagnosed({f"trace_{rank}": dump(9, 8) for rank in range(4)}).cause.category == "network"


@pytest.mark.parametrize(("nodes", "ranks"), [(1, (2, 3)), (2, ())])
def test_the_only_node_s_console_would_show_every_rank(diagnosed, nodes, ranks):
    assert diagnosed(f"nnodes={nodes}, num_local_procs=4\n" + WORLD + watchdog(0) + watchdog(1)).cause.ranks == ranks


def test_rank_files_show_no_other_ranks_even_on_one_node(diagnosed):
    logs = {f"rank{rank}.log": "nnodes=1, num_local_procs=4\n" + WORLD + watchdog(rank) for rank in (0, 1, 3)}
    assert diagnosed(logs).cause.ranks == ()


@pytest.mark.parametrize(("world", "ranks"), [(6, (2,)), (16, ())])
def test_a_silent_rank_is_named_beside_a_few_missing_logs_but_not_beside_many(diagnosed, world, ranks):
    assert diagnosed(f"world size: {world}\n" + "".join(map(watchdog, (0, 1, 3)))).cause.ranks == ranks


def test_a_rank_that_timed_out_itself_or_has_work_pending_is_not_behind(diagnosed):
    for log in (watchdog(0) + counters(0, 8, 8), counters(0, 8, 7), counters(0, -1, -1)):
        assert not any("never issued" in note for note in diagnosed(watchdog(1) + watchdog(2) + log).cause.notes)


def test_many_behind_one_waiter_is_less_sure(diagnosed):
    cause = diagnosed(watchdog(1) + counters(0, 8, 8) + counters(2, 8, 8)).cause
    assert (cause.ranks, cause.confidence) == ((0, 2), "medium")


def test_nobody_is_late_while_some_have_not_timed_out(diagnosed):
    log = "world size: 16\n" + "".join(map(watchdog, (0, 1, 3))) + watchdog(2).replace("08:10:00", "08:25:00")
    assert diagnosed(log).cause.ranks == ()


def test_a_rank_in_another_collective_may_be_of_another_group_while_some_are_missing(diagnosed):
    assert (
        diagnosed(
            "world size: 16\n" + watchdog(0) + watchdog(1, op="BROADCAST") + watchdog(2) + watchdog(3)
        ).cause.ranks
        == ()
    )


def test_of_the_peers_named_one_whose_log_is_here_is_preferred(diagnosed):
    barrier = traceback("RuntimeError: [Rank 0]: Ranks 2, 3 failed to pass monitoredBarrier in 4000 ms", 0)
    assert diagnosed(barrier).cause.ranks == (2, 3)
    assert diagnosed({"a.log": barrier, "rank3.log": steps(3)}).cause.ranks == (3,)


@pytest.mark.parametrize(("waiting", "stopped", "ranks"), [((1, 2), (0, 2, 3), (0, 3)), ((0, 1), (0, 2, 3), (2, 3))])
def test_ranks_that_were_stopped_before_their_timeout_are_all_suspected(diagnosed, waiting, stopped, ranks):
    started = "".join(f"[rank{rank}]: starting\n" for rank in range(4))
    log = f"world size: 4\n{started}{''.join(map(watchdog, waiting))}{verdict(1, -6, stopped, clock='08:10:01')}"
    assert diagnosed(log).cause.ranks == ranks
