"""Each ground for naming a rank, on incidents that differ in one respect."""

import pytest
from logs import PEER_LOST, prefixed, steps, traceback
from msgspec.structs import replace

from firstfault.job.parts import Part
from firstfault.job.roster import Roster
from firstfault.knowledge.schema import Prose, Rule
from firstfault.model.digest import NOBODY, Digest, Event, Life, Speaker
from firstfault.reason.collectives import compare_collectives
from firstfault.reason.culprits import culprits_of, failed_by_verdict, suspects_of
from firstfault.reason.hangs import find_the_silent
from firstfault.reason.incidents import Incident, Insight


def log(name, ranks=()):
    speakers = [Speaker(rank=rank) for rank in ranks]
    return Part(Digest(name, name, NOBODY, []), 1, [], [], {}, speakers, Life(), Life(), None, None, None, None, False)


HERE, THERE = log("a.log", range(4)), log("b.log")
ROSTER = Roster([HERE, THERE])
RANK = ROSTER.of_rank


def incident(role, rank=None, *, about=(), values=None, form="uncaught", exception="Error", count=1, **fields):
    event = Event(9, "", "", "", NOBODY, form, 9, Life(), Life(), values=values or {}, exception=exception, count=count)
    known = {"part": HERE, "rule": None, "category": "program", "scope": "process", "lethal": True, "raised": True}
    known["actor"] = None if rank is None else RANK(rank)
    told = {"events": [event], "event": event, "insight": Insight.SPECIFIC, "role": role, "kind": role}
    return Incident(subjects=list(map(RANK, about)), **told | known | fields)


def verdict(*ranks, role="wrapper", **fields):
    return incident(role, about=ranks, **{"scope": "job", "category": "unknown", "exception": None} | fields)


def lost(rank=None, **fields):
    return incident("victim", rank, **{"category": "network"} | fields)


CAUSE = incident("cause")
REMARK = incident("cause", lethal=False, raised=False, form="plain", exception=None)
KERNEL = incident("cause", scope="host", lethal=False)
CRASH = incident("cause", form="fatal")
OTHER = incident("cause", exception="KeyError", kind="other")
STOPPED = verdict(3, role="aftermath")
PROCESS = ROSTER.find(THERE, Speaker(pid=77))

CULPRITS = {
    "its own rank": (incident("cause", 2), [verdict(1)], (2,)),
    "a stop is nobody's fault": (incident("cause", category="stopped"), [verdict(1)], ()),
    "the rank that died of the kernel's fault": (KERNEL, [incident("cause", 2), lost(0)], (2,)),
    "not one that only logged an error": (KERNEL, [incident("cause", 2, lethal=False)], ()),
    "not one that was a victim first": (KERNEL, [incident("cause", 2, follows=CAUSE)], ()),
    "not one that was stopped": (KERNEL, [incident("cause", 2, category="stopped")], ()),
    "not one that the kernel names elsewhere": (KERNEL, [verdict(2, role="cause", scope="host")], ()),
    "only those that died as the first did": (KERNEL, [incident("cause", 2), incident("cause", 3, rule="other")], (2,)),
    "the ranks that raised a remark": (REMARK, [incident("cause", 2), verdict(1)], (2,)),
    "not in another log": (REMARK, [incident("cause", 2, part=THERE), verdict(1)], (1,)),
    "not of another kind": (REMARK, [incident("cause", 2, category="storage"), verdict(1)], (1,)),
    "a death is its own process's": (CAUSE, [incident("cause", 2), verdict(1)], (1,)),
    "all, for as many deaths": (incident("cause", count=2), [verdict(1), STOPPED], (1, 3)),
    "not another console's workers": (
        incident("cause", count=2),
        [verdict(1), verdict(3, role="aftermath", part=THERE)],
        (1,),
    ),
    "the list less the victims": (CAUSE, [verdict(1, 2), lost(1)], (2,)),
    "a stopped rank is no victim": (CAUSE, [verdict(1, 2), lost(1, category="stopped")], (1, 2)),
    "nor one that fell afterwards": (CAUSE, [verdict(1, 2), lost(1, follows=CAUSE)], (1, 2)),
    "nor one that also died of its own": (CAUSE, [verdict(1, 2), lost(1), incident("cause", 1)], (1, 2)),
    "an unnamed victim spoils the list": (CAUSE, [verdict(1, 2), lost()], ()),
    "so does another unnamed error": (CAUSE, [verdict(1, 2), OTHER], ()),
    "but not one that was survived": (CAUSE, [verdict(1, 2), replace(OTHER, lethal=False)], (1, 2)),
    "nor a copy whose type was torn": (CAUSE, [verdict(1, 2), replace(OTHER, kind=CAUSE.kind)], (1, 2)),
    "nor a crash banner": (CAUSE, [verdict(1, 2), replace(OTHER, raised=False)], (1, 2)),
    "nor a wrapper": (CAUSE, [verdict(1, 2), replace(OTHER, role="wrapper")], (1, 2)),
    "nor the scheduler's word": (CAUSE, [verdict(1, 2), replace(OTHER, scope="job")], (1, 2)),
    "a crash goes with the signal that a shell saw": (CRASH, [verdict(1), verdict(2, scope="process")], (2,)),
    "an exception does not": (CAUSE, [verdict(1), verdict(2, scope="process")], (1, 2)),
    "the one that gave up": (REMARK, [incident("wrapper", 2), lost(0, part=THERE)], (2,)),
    "not of two that gave up": (REMARK, [incident("wrapper", 2), incident("wrapper", 3)], ()),
    "nor for a death": (CAUSE, [incident("wrapper", 2)], ()),
    "nor for another process's remark": (replace(REMARK, actor=PROCESS), [incident("wrapper", 2)], ()),
    "neither victim nor stopped": (CAUSE, [lost(0), lost(1), STOPPED], (2,)),
    "an aftermath of its own stops nobody": (CAUSE, [lost(0), lost(1), incident("aftermath", 3)], (2, 3)),
}


@pytest.mark.parametrize("name", CULPRITS)
def test_culprits(name):
    chosen, others, ranks = CULPRITS[name]
    assert ROSTER.ranks_of(culprits_of(chosen, [chosen], [chosen, *others], ROSTER).actors) == ranks


def test_a_process_known_by_pid_gains_the_rank_that_the_launcher_blames_or_stays_as_it_is():
    chosen = replace(CAUSE, actor=PROCESS)
    [actor], inferred, _ = culprits_of(chosen, [chosen], [chosen, verdict(1)], ROSTER)
    assert (actor.facts, inferred) == (Speaker(rank=1, pid=77), True)
    assert culprits_of(chosen, [chosen], [chosen], ROSTER) == ([PROCESS], False, False)


def test_a_worker_that_the_launcher_knows_only_by_pid_is_named():
    judged = replace(verdict(1), subjects=[PROCESS])
    assert culprits_of(CAUSE, [CAUSE], [CAUSE, judged], ROSTER) == ([PROCESS], True, False)


@pytest.mark.parametrize(
    ("report", "counts"),
    [
        (verdict(1), True),
        (verdict(1, role="cause"), True),
        (STOPPED, False),
        (verdict(), False),
        (verdict(1, scope="host"), False),
        (verdict(1, follows=CAUSE), False),
    ],
)
def test_a_verdict_is_a_launcher_s_word_on_a_worker_that_ended_by_itself(report, counts):
    assert bool(failed_by_verdict([report])) == counts


PARENT = verdict(1, scope="process", lethal=False)
SUSPECTS = {
    "the one that a signal from outside ended": ([verdict(2, role="victim"), verdict(1)], (2,)),
    "unless that came later": ([verdict(2, role="victim", follows=CAUSE), verdict(1)], (1,)),
    "a victim is no suspect": ([lost(1), verdict(1, 2)], (2,)),
    "unless it fell only afterwards": ([lost(0), lost(1, follows=CAUSE), verdict(1)], (1,)),
    "an unnamed victim may be the one judged": ([lost(follows=CAUSE), verdict(1)], ()),
    "but not a parent's child": ([lost(), PARENT], (1,)),
    "one that gave up": ([lost(0), incident("wrapper", 0), incident("wrapper", 2), incident("aftermath", 3)], (2,)),
    "the one absentee": ([lost(0), lost(1), lost(3)], (2,)),
    "not beside an unnamed victim": ([lost(0), lost(1), lost(3), lost()], ()),
    "nor with no victim at all": ([incident("aftermath", rank) for rank in (0, 1, 3)], ()),
}


@pytest.mark.parametrize("name", SUSPECTS)
def test_suspects(name):
    live, ranks = SUSPECTS[name]
    assert ROSTER.ranks_of(suspects_of(live[0], live, [], ROSTER)) == ranks


def test_a_silent_worker_is_suspected_only_if_its_fellows_spoke(diagnosed):
    logs = {"rank0.log": traceback(PEER_LOST), "rank1.log": steps(3)}
    assert diagnosed(logs).cause.ranks == (1,)
    assert diagnosed({"all.log": traceback(PEER_LOST), "rank1.log": steps(3)}).cause.ranks == ()


def waits(rank, seq, **values):
    return incident("victim", rank, values={"seq": str(seq), "group": "g", "op": "sum"} | values)


def idle(rank, issued, group="g"):
    return incident("aftermath", rank, values={"group": group, "enqueued": str(issued), "completed": str(issued)})


def bare(rank, **values):
    return incident("victim", rank, values=values)


POSITIONS = {
    "behind in its own group": ([waits(0, 9), idle(1, 8)], "never-issued", (1,)),
    "not by another group's count": ([waits(0, 9), idle(1, 8, "h")], None, ()),
    "by the oldest that is pending": ([waits(0, 9), waits(2, 8), waits(3, 8), idle(1, 8)], "other-collective", (0,)),
    "a count with no group fits any": ([bare(0, seq="9"), idle(1, 8)], "never-issued", (1,)),
    "but not beside named ones": ([bare(0, seq="9"), waits(2, 5), idle(1, 8, "h")], None, ()),
    "sends are counted by each": ([bare(0, group="g-p2p", enqueued="9"), idle(1, 8, "g-p2p")], None, ()),
    "and are not compared": ([waits(rank, rank, group="g-p2p") for rank in range(2)], None, ()),
    "one that the rest have left": ([waits(0, 8), waits(1, 9)], "never-finished", (0,)),
    "unless it is ahead elsewhere": (
        [waits(0, 8), waits(1, 9), waits(0, 4, group="h"), waits(1, 3, group="h")],
        None,
        (),
    ),
    "bare counts tell too little": ([bare(rank, seq=str(rank), group="g") for rank in range(2)], None, ()),
    "a count that is no number": ([waits(0, "x"), waits(1, 9)], None, ()),
    "two against two": (
        [waits(0, 9), waits(1, 9), waits(2, 9, op="max"), waits(3, 9, op="max")],
        "split-collective",
        (0, 1, 2, 3),
    ),
    "three camps": ([waits(0, 9), waits(1, 9), waits(2, 9, op="max"), waits(3, 9, op="min")], None, ()),
    "a group named before any operation": ([bare(0, group="g"), waits(1, 9)], None, ()),
}


@pytest.mark.parametrize("name", POSITIONS)
def test_collectives(name):
    live, ground, ranks = POSITIONS[name]
    finding = compare_collectives(live, {one.actor for one in live if one.role == "victim"}, ROSTER)
    assert (finding and finding.ground, ROSTER.ranks_of(finding.culprits if finding else ())) == (ground, ranks)


def test_a_scheduler_s_word_with_no_rank_ill_infers_nothing():
    assert culprits_of(KERNEL, [KERNEL], [KERNEL], ROSTER) == ([], False, False)


def test_a_warning_of_a_lost_peer_makes_no_victim():
    hint = Rule(id="lost", patterns=("x",), matches=("x",), role="victim", title=Prose("x"), fatal="hint")
    live = [lost(0), lost(1, rule=hint, lethal=False), verdict(1)]
    assert suspects_of(live[0], live, [], ROSTER) == [RANK(1)]


def test_stopped_ranks_stay_suspects_while_there_are_reports_enough():
    chosen = incident("cause", count=2)
    assert ROSTER.ranks_of(culprits_of(chosen, [chosen], [chosen, lost(0), lost(1), STOPPED], ROSTER).actors) == (2, 3)


def test_a_device_that_nobody_else_places_is_named_as_it_is():
    finding = find_the_silent([incident("victim", category="hang", values={"peer_device": "5"})], ROSTER)
    assert [actor.facts for actor in finding.culprits] == [Speaker(device=5)]


@pytest.mark.parametrize("label", ["[1,mpirank:{},algo-1]<stderr>:", "[{}] "])
def test_a_launchers_label_names_the_rank(diagnosed, label):
    log = "".join(prefixed(label.format(rank), steps(2)) for rank in range(4))
    assert diagnosed(log + prefixed(label.format(3), traceback("KeyError: 1"))).cause.ranks == (3,)


@pytest.mark.parametrize("name", ["std_log_process_0{}.txt", "train_parallel{}/log", "RANK_{}.log"])
def test_a_launchers_file_name_names_the_rank(diagnosed, name):
    logs = {name.format(rank): steps(2) + traceback("KeyError: 1") * (rank == 3) for rank in range(4)}
    assert diagnosed(logs).cause.ranks == (3,)


@pytest.mark.parametrize("word", ["Global rank 3 (PID 99) exited with code 1", "Process 3 exit with status code 1."])
def test_a_launchers_word_names_the_rank(diagnosed, word):
    assert diagnosed(traceback("KeyError: 1") + word + "\n").cause.ranks == (3,)


def test_the_rank_of_a_node_is_no_process_of_the_job(diagnosed):
    log = prefixed("(worker1, rank=1, pid=99, ip=10.0.0.2) ", traceback("KeyError: 1", 11))
    assert [(process.rank, process.host) for process in diagnosed(log).cause.processes] == [(11, "10.0.0.2")]
