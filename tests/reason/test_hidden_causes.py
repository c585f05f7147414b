"""Causes that lie inside another message, or look like no error."""

import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, caught, paddle_start, paddle_terminated, prefixed, steps, traceback, verdict
from weighing import READY, chatter, prints


def test_an_exception_group_gives_way_to_its_member(diagnosed):
    group = (
        "  + Exception Group Traceback (most recent call last):\n"
        '  |   File "/job/train.py", line 9, in <module>\n  |     main()\n'
        "  | ExceptionGroup: prefetch (1 sub-exception)\n"
        "  +-+---------------- 1 ----------------\n    | KeyError: 'mask'\n    +----------------\n"
    )
    assert "KeyError: 'mask'" in diagnosed(prefixed("[rank1]: ", group)).cause.evidence[0].text


def test_an_exception_may_quote_a_whole_traceback_on_its_one_line(diagnosed):
    error = r"KeyError: 'worker 1 caught KeyError:\nTraceback (most recent call last):\n  File ...'"
    assert diagnosed(traceback(error)).cause.evidence[0].text == error


def test_a_worker_s_last_line_may_be_its_complaint(diagnosed):
    logs = {"workerlog.0": steps(4) + traceback(PEER_LOST), "workerlog.1": steps(4) + "shard 7 has no samples\n"}
    cause = diagnosed(logs).cause
    assert (cause.ranks, cause.evidence[0].text) == ((1,), "shard 7 has no samples")


def test_last_words_are_put_to_the_rules(diagnosed):
    assert diagnosed(steps(4) + "sh: 1: ffprobe: not found\n" + verdict(0)).cause.rule == "command-not-found"


def test_an_indented_device_fault_belongs_to_the_rank_whose_error_block_holds_it(diagnosed):
    log = (
        "[ERROR] 2026-03-01-08:00:00 (PID:41, Device:1, RankID:9) ERR00100 PTA call acl api failed\n"
        "EZ9999: Inner Error!\n"
        "EZ9999: [PID: 41] 2026-03-01-08:00:00.000.000 rtStreamSynchronize failed\n"
        "        The error from device(chipId:1, dieId:0), serial number is 2, there is an aivec error exception,"
        " core id is 1, error code = 0x800000\n"
    )
    cause = diagnosed(log).cause
    assert (cause.category, cause.ranks) == ("kernel-fault", (9,))


def test_a_dead_engine_is_a_failure_though_its_server_answers_on(diagnosed):
    header = "(EngineCore_DP0 pid=41) ERROR 03-01 08:00:00 [core.py:7] "
    death = prefixed(header, "EngineCore encountered a fatal error.\n" + caught("KeyError: 'id'"))
    answers = '(APIServer pid=7) INFO:     127.0.0.1:5 - "POST /v1/completions HTTP/1.1" 500\n' * 15
    assert "KeyError" in diagnosed(death + answers).cause.evidence[0].text


def test_losing_a_peer_that_was_told_to_stop_is_part_of_the_stop(diagnosed):
    lost = traceback("RuntimeError: [/gloo/transport/tcp/pair.cc:584] TIMEOUT self_rank = 0 pair_rank = 1 peer_str = x")
    logs = {
        "workerlog.0": paddle_start(41) + steps(4) + lost + paddle_terminated(41),
        "workerlog.1": paddle_start(42) + steps(4) + paddle_terminated(42),
    }
    assert diagnosed(logs).cause.category == "stopped"


@pytest.mark.parametrize(("ending", "line"), [("\r", 1), ("\r\n", 15)])
def test_a_paste_with_other_line_ends_reads_the_same(diagnosed, ending, line):
    paste = "workerlog.0\n" + traceback(PEER_LOST) + "\nworkerlog.1\n" + traceback("KeyError: 'x'")
    cause = diagnosed(paste.replace("\n", ending).encode()).cause
    assert (cause.ranks, cause.evidence[0].line) == ((1,), line)


def test_plog_lines_pasted_from_grep_keep_their_process(diagnosed):
    line = "[ERROR] RUNTIME(41,python3):2026-03-01-08:00:00.000.000 [npu_driver.cc:1]41 halMemAlloc failed:size=4096\n"
    assert diagnosed("debug/plog/plog-41_20260301080000000.log:14:" + line).cause.processes[0].pid == 41


def test_a_pid_in_one_record_joins_the_next_to_its_rank(diagnosed):
    raised = "[2026-03-01 08:00:00 TP5] Scheduler hit an exception: " + caught("RuntimeError: error code is 507035")
    block = (
        "[ERROR] 2026-03-01-08:00:00 (PID:41, Device:5, RankID:-1) ERR00100 PTA call acl api failed\n"
        "EZ9999[PID: 41] 2026-03-01-08:00:00.000.000 (EZ9999):  The error from device(chipId:2, dieId:1), serial number"
        " is 2, there is an exception of aivec error, core id is 1, error code = 0x800000\n"
    )
    assert diagnosed(raised + block).cause.ranks == (5,)


def test_nccl_s_unwinding_is_no_sign_that_a_rank_outlived_its_warning(diagnosed):
    warning = "gpu-1:41:42 [1] ibvwrap.c:118 NCCL WARN Call to ibv_create_cq failed\n"
    unwinding = "gpu-1:41:42 [1] NCCL INFO transport/net.cc:210 -> 2\n" * 10
    error = "RuntimeError: NCCL error in: ProcessGroupNCCL.cpp:832, unhandled system error"
    cause = diagnosed(prefixed("1: ", warning + unwinding + traceback(error))).cause
    assert "ibv_create_cq" in cause.evidence[0].text


def test_a_worker_s_older_lines_under_the_launcher_s_verdict_are_of_that_launch(diagnosed):
    judged = (
        "LAUNCH ERROR 2026-03-01 08:00:09,000 Container failed !!!\nContainer rank 6 status failed cmd ['python']\n"
    )
    assert diagnosed(judged + paddle_start(41) + traceback("KeyError: 'x'")).cause.ranks == (6,)


@pytest.mark.parametrize("pieces", [("KeyError: ", "'x'"), ("KeyError", ": 'x'"), ("KeyError", ": ", "'x'")])
def test_an_exception_whose_pieces_were_each_tagged_is_joined(diagnosed, pieces):
    tag = "[1,2]<stderr>:"
    cause = diagnosed(prefixed(tag, traceback(tag.join(pieces)))).cause
    assert (cause.ranks, cause.evidence[0].text) == ((2,), f"{tag}KeyError: 'x'")


@pytest.mark.parametrize(("clock", "outcome"), [("08:01:05", "failed"), ("08:09:00", "no-failure")])
def test_an_exception_is_not_outlived_by_seconds_of_teardown(diagnosed, clock, outcome):
    log = chatter(1, clock="08:01:00") + caught(PEER_LOST)
    assert diagnosed(log + chatter(90, clock=clock)).outcome == outcome
    assert diagnosed(log + prints(400)).outcome == "no-failure"


def test_a_test_runner_that_reports_errors_has_lost_more_than_a_request(diagnosed):
    log = READY + caught("KeyError: 'name'")
    assert diagnosed(log).outcome == "no-failure"
    assert diagnosed(log + "Ran 1 test in 5.1s\n\nFAILED (errors=1)\n").cause.title.endswith("KeyError: 'name'")


@pytest.mark.parametrize(("ending", "outcome"), [(" (0:00:00 on hooks)", "failed"), ("", "no-failure")])
def test_a_closing_line_that_an_exception_prints_too_proves_no_end(diagnosed, ending, outcome):
    log = steps(9) + caught(OUT_OF_MEMORY) + f"Total training time: 0:00:15{ending}\n"
    assert diagnosed(log).outcome == outcome


@pytest.mark.parametrize(("said", "category"), [("invalid syntax", "environment"), ("'(' was never closed", "program")])
def test_source_that_no_python_parses_is_no_mismatch_of_versions(diagnosed, said, category):
    frame = '  File "/env/site-packages/tools/io.py", line 9\n    x = (\n'
    assert diagnosed(f"Traceback (most recent call last):\n{frame}SyntaxError: {said}\n").cause.category == category


def test_a_thread_that_trips_as_its_process_dies_is_not_the_cause(diagnosed):
    log = "Exception in thread Thread-1:\n" + caught("OSError: handle is closed") + traceback("RuntimeError: odd shape")
    assert diagnosed(log).cause.evidence[0].text == "RuntimeError: odd shape"


def test_an_actor_that_could_not_be_created_is_dead_however_much_the_others_print(diagnosed):
    died = "Exception raised in creation task: The actor died because of an error raised in its creation task, "
    frames = caught(OUT_OF_MEMORY).partition("last):\n")[2]
    log = prefixed("(Engine pid=7) ", f"{died}ray::Engine.__init__() (pid=7, ip=10.0.0.2)\n{frames}")
    assert diagnosed(log + "(Actor pid=8) one more setting\n" * 300).cause.category == "device-memory"


def test_the_rank_that_relays_a_checkpoints_errors_is_not_at_fault(diagnosed):
    outer = traceback(
        "torch.distributed.checkpoint.api.CheckpointException: CheckpointException ranks:dict_keys([1, 6])"
    )
    full = caught("OSError: [Errno 28] No space left on device").partition("last):\n")[2]
    inner = "".join(f"Traceback (most recent call last): (RANK {rank})\n{full}" for rank in (1, 6))
    assert diagnosed(prefixed("[rank7]: ", outer + inner)).cause.ranks == (1, 6)
