import pytest
from logs import OUT_OF_MEMORY, PEER_LOST, prefixed, traceback, verdict

from firstfault.job.hosts import other_spellings, short_host
from firstfault.job.roster import Roster
from firstfault.job.sightings import numbers_in
from firstfault.model.digest import Speaker

ERROR = traceback("KeyError: 1", 0)


def member(host, pid, rank, size=4):
    line = f"comm 0x55 rank {rank} nranks {size} cudaDev {rank % 2} nvmlDev 0 busId 7000 commId 0x91 - Init COMPLETE"
    return f"{host}:{pid}:{pid} [{rank % 2}] NCCL INFO {line}\n"


def spawned(nodes, node):
    workers = (f"process {18 + n} spawned with command: ['python', '--local_rank={n}']\n" for n in range(2))
    return f"nnodes={nodes}, num_local_procs=2, node_rank={node}\n" + "".join(workers)


def pids(roster):
    return {roster.rank_of(actor): actor.facts.pid for actor in roster.actors if actor.is_rank}


@pytest.mark.parametrize(("name", "pid", "rank"), [("a", 70, 2), ("rank2", 70, 2), ("rank3", 70, 3), ("a", 71, None)])
def test_a_line_is_of_its_log_s_one_member_unless_its_pid_or_the_file_s_name_differs(launches, name, pid, rank):
    [[part]] = launches({f"{name}.log": member("gpu-1", 70, 2) + f"gpu-1:{pid}:9 [0] NCCL WARN {OUT_OF_MEMORY}\n"})
    found = Roster([part])
    actor = found.find(part, Speaker(host="gpu-1", pid=pid))
    assert (actor.facts.rank, actor.facts.pid, actor in found.actors) == (rank, pid, True)


@pytest.mark.parametrize(("nodes", "node"), [(1, 0), (2, 0), (2, 1)])
def test_a_worker_known_by_pid_and_by_rank_is_one_process(roster, nodes, node):
    found = roster(spawned(nodes, node) + traceback(OUT_OF_MEMORY, 2 * node + 1))
    assert (len(found.actors), pids(found)) == (2, {2 * node: 18, 2 * node + 1: 19})
    assert found.whole == (nodes == 1)


def test_on_one_node_a_local_rank_is_the_rank(roster):
    found = roster(traceback(OUT_OF_MEMORY, 1) + verdict(1).partition("Traceback")[0])
    assert [actor.process.pid for actor in found.actors if actor.is_rank] == [101]


def test_on_two_nodes_a_local_rank_is_no_rank(roster):
    judged = verdict(1).partition("Traceback")[0]
    found = roster({"a.log": judged, "b.log": judged})
    assert (found.one_node, found.ranks_of(found.actors)) == (False, ())


def test_stopped_workers_are_numbered_by_their_pids(roster):
    assert pids(roster(verdict(1, stopped=[0, 2], offset=8))) == {8: 100, 9: 101, 10: 102}


@pytest.mark.parametrize("stopped", [[2], [50]])
def test_pids_with_gaps_number_nobody(roster, stopped):
    assert pids(roster(verdict(1, stopped=stopped))) == {1: 101}


def test_launchers_that_share_a_console_each_number_their_own(roster):
    first, second = verdict(0, stopped=[1]), verdict(1, stopped=[0], offset=2, host="gpu-2")
    second = second.replace(" 10", " 50").replace(" 7 ", " 8 ")
    found = roster(first + second)
    assert (pids(found), found.of_rank(2).host) == ({0: 100, 1: 101, 2: 500, 3: 501}, "gpu-2")
    found = roster(first.partition("Traceback")[0] + second.partition("Traceback")[0])
    assert found.ranks_of(found.actors) == ()


def test_a_number_in_a_group_is_a_rank_only_if_the_group_holds_everyone(roster):
    pair = member("a", 10, 0, size=2) + member("a", 11, 1, size=2)
    assert (pids(roster(pair + ERROR)), roster(pair + ERROR).world) == ({0: 10, 1: 11}, 2)
    assert pids(roster("world size: 4\n" + pair + ERROR)) == {0: None}
    assert pids(roster(pair + member("a", 12, 0, size=2) + ERROR)) == {0: None}


def test_slurm_s_tasks_are_ranks_unless_each_holds_a_launcher(roster):
    assert pids(roster(prefixed("3: ", traceback(PEER_LOST)))) == {3: None}
    assert pids(roster(prefixed("3: ", traceback(PEER_LOST, 24)))) == {24: None}


def test_asking_changes_nothing(launches, roster):
    found = roster(ERROR)
    stranger = found.of_rank(7)
    assert (found.of_rank(7), stranger.node, found.ranks_of(found.actors)) == (stranger, None, (0,))
    assert found.of_rank(0).also(found.peers(None, {"peer_device": "3"})[0]).facts == Speaker(rank=0, device=3)
    assert found.of_rank(0).facts == Speaker(rank=0)


def test_a_host_s_short_and_full_names_are_one(roster):
    assert roster(member("gpu-1", 101, 1) + verdict(0, host="gpu-1.example.org")).hosts == ("gpu-1",)
    assert roster(verdict(0, host="gpu-1.example.org")).hosts == ("gpu-1.example.org",)


def test_hosts_of_one_name_in_two_domains_are_two(roster):
    assert len(roster({"a.log": verdict(0, host="w.one"), "b.log": verdict(0, offset=8, host="w.two")}).hosts) == 2


@pytest.mark.parametrize(
    ("name", "pid", "count"), [("06c0s1", 10, 1), ("9x3006c0s1", 10, 1), ("06c0s1", 11, 2), ("y3006c0s1", 10, 2)]
)
def test_a_torn_line_makes_no_host(roster, name, pid, count):
    torn = f"{name}:{pid}:{pid} [0] NCCL WARN the ring broke\n"
    assert len(roster(member("x3006c0s1", 10, 0) + torn + ERROR).hosts) == count


@pytest.mark.parametrize(
    ("names", "hosts"),
    [
        (("gpu-node-366.log", "gpu-node-367.log"), ("gpu-node-366", "gpu-node-367")),
        (("node12/train.log", "node13/train.log"), ("node12", "node13")),
        (("node3/10.0.0.1/a.log", "node3/10.0.0.2/a.log"), ("10.0.0.1", "10.0.0.2")),
        (("node3/a.log", "node3/b.log"), ()),
        (("gpu0.log", "gpu1.log"), ()),
        (("run_2node4.log", "run_2node8.log"), ()),
    ],
)
def test_a_file_or_folder_for_each_node_names_it(roster, names, hosts):
    assert roster({name: traceback(PEER_LOST, 8 * number) for number, name in enumerate(names)}).hosts == hosts


def test_a_node_s_own_word_outranks_its_file_s_name(roster):
    found = roster(
        {"node0.log": traceback(PEER_LOST, 1) + verdict(0, host="gpu-7"), "node1.log": traceback(PEER_LOST, 8)}
    )
    assert (found.hosts, found.of_rank(1).host) == (("gpu-7", "node1"), "gpu-7")


def test_names_and_lists():
    assert [short_host(name) for name in ("GPU-1.example.org", "10.0.0.1", "3fs.lab")] == ["gpu-1", "10.0.0.1", "3fs"]
    assert numbers_in("0, 2-4, 5-999999999") == [0, 2, 3, 4]


@pytest.mark.parametrize(
    ("line", "world"),
    [
        ("world size: 8\nworld_size=2\n", 8),
        ("world size: 12345678\n", None),
        (traceback("subprocess.CalledProcessError: Command '['python', '--local_rank=3']' died."), 4),
    ],
)  # fmt: skip
def test_the_world_is_the_largest_that_a_line_gives(roster, line, world):
    assert roster(line + ERROR).world == world


@pytest.mark.parametrize(
    ("speakers", "spellings"),
    [
        ([Speaker(host="x3006c0", pid=7), Speaker(host="06c0", pid=7)], {}),
        ([Speaker(rank=0, host="x3006c0"), Speaker(host="06c0")], {}),
        ([Speaker(rank=0, host="x3006c0", pid=7), Speaker(rank=8, host="06c0", pid=7)], {}),
        ([Speaker(rank=0, host="x3006c0", pid=7), Speaker(host="06c0", pid=7), Speaker(pid=7)], {"06c0": "x3006c0"}),
        ([Speaker(host="w"), Speaker(host="w.one"), Speaker(host="w.two")], {}),
    ],
)
def test_a_name_is_replaced_only_on_evidence(speakers, spellings):
    assert other_spellings(speakers) == spellings


def test_a_host_that_a_scheduler_names_is_listed(roster):
    assert roster("srun: error: Node failure on gpu-2\n").hosts == ("gpu-2",)


def test_a_folder_named_like_a_known_host_names_it(roster):
    logs = {"alder/a.log": verdict(0, host="alder"), "alder/rank5.log": ERROR.replace("rank0", "rank5")}
    logs["birch/a.log"] = verdict(0, offset=8, host="birch")
    assert roster(logs).of_rank(5).host == "alder"


def test_a_file_that_shows_two_hosts_names_none(roster):
    both = member("a", 10, 0) + member("b", 11, 1) + traceback(PEER_LOST, 2)
    assert roster({"node0.log": both, "node1.log": traceback(PEER_LOST, 3)}).of_rank(2).host is None


def test_a_peer_s_device_is_on_the_waiter_s_host_unless_the_line_says(roster):
    found = roster(member("a", 10, 0) + member("a", 11, 1) + member("b", 13, 3) + verdict(0, host="a.lab"))
    waiter = found.of_rank(0)
    assert found.ranks_of(found.peers(waiter, {"peer_device": "1"})) == (1,)
    assert found.ranks_of(found.peers(waiter, {"peer_device": "1", "peer_host": "b"})) == (3,)
    assert found.ranks_of(found.peers(None, {"peer_device": "1", "peer_host": "a.lab"})) == (1,)
    assert found.peers(waiter, {"peer_host": "b"}) == []


def test_a_speaker_that_no_line_had_is_found_by_its_parts(launches):
    [parts] = launches(member("a", 10, 0) + ERROR)
    found = Roster(parts)
    assert found.find(parts[0], Speaker(pid=10, device=5)) is found.of_rank(0)
    assert found.find(parts[0], Speaker(pid=99)) is found.find(parts[0], Speaker(pid=99)) not in found.actors
    assert found.find(parts[0], Speaker(device=5)) is None


@pytest.mark.parametrize(
    ("log", "one"),
    [
        (verdict(0), True),
        (verdict(0, offset=8), False),
        (spawned(2, 0), False),
        (verdict(0) + "\n" * 5 + verdict(1, host="gpu-2").replace(" 7 ", " 8 "), False),
    ],
)
def test_one_node_is_assumed_until_a_line_shows_another(roster, log, one):
    assert roster(log).one_node == one


def test_a_task_is_a_rank_where_the_ranks_that_speak_agree(roster):
    agreeing, other = prefixed("1: ", traceback(PEER_LOST, 1)), prefixed("3: ", traceback(PEER_LOST))
    assert set(pids(roster(agreeing + other))) == {1, 3}
    assert set(pids(roster(prefixed("1: ", traceback(PEER_LOST, 8)) + other))) == {8}


def test_workers_of_two_consoles_are_not_on_one_node(roster):
    logs = {f"{name}.log": verdict(rank).partition("Traceback")[0] for rank, name in enumerate("ab")}
    assert not roster(logs).one_node
