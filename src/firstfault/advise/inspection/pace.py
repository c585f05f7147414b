"""Words what slows a job that moves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import median

from firstfault.advise.inspection.words import cite, cite_source, name_shown, place_named, ranks_of, who
from firstfault.advise.naming import ranks_named, sentence
from firstfault.advise.progress import duration
from firstfault.knowledge.stacks import KindName
from firstfault.model.course import Concern
from firstfault.model.digest import Digest
from firstfault.model.evidence import Evidence
from firstfault.model.text import Text
from firstfault.reason.inspection import slow
from firstfault.reason.inspection.arrivals import latecomer_in
from firstfault.reason.inspection.views import WAITS, View

MOST_CITED = 3

HOLDS_UP = Text(
    "{who} {who:is|are} slow: the others wait for {who:it|them} {loss:.0%} of the time, above all at {place}",
    "{who} 偏慢：其他 rank 有 {loss:.0%} 的时间在等待它，差距最大的位置是 {place}",
)
WITHIN = Text("{inner}, called from {place}", "{place}调用的 {inner}")
LOOK_AT_LINE = Text(
    "Find why {place} takes {here:.0%} of the time on {who}, and {there:.0%} on the others: more or longer samples,"
    " a branch that only {who:it takes|they take}, or slower storage on {host}.",
    "查明 {place}为何在 {who} 上占 {here:.0%} 的时间，而在其他 rank 上只占 {there:.0%}："
    "可能是样本更多或更长、只有它才会进入的分支，或 {host} 的存储较慢。",
)
LOOK_AT_INPUT = Text(
    "It waits for its data loader. Compare its share of the data with the others', and the storage and free cores"
    " of {host}.",
    "它在等待数据加载器。请对比它与其他 rank 分到的数据，并检查 {host} 的存储和空闲 CPU 核。",
)
LOOK_AT_DEVICE = Text(
    "It waits for its own device, or computes gradients. Check that card's clock and temperature, and whether its"
    " batches are larger.",
    "它在等待自己的设备或在计算梯度。请检查该卡的频率和温度，以及它的 batch 是否更大。",
)
LOOK_AT_CORES = Text(
    "It was ready to run with no core free for {share:.0%} of the time. See `taskset -cp {pid}` on {host}, and what"
    " else runs on those cores.",
    "它有 {share:.0%} 的时间处于就绪状态却没有空闲的 CPU 核。请在 {host} 上查看 `taskset -cp {pid}`，"
    "以及这些核上还在运行什么。",
)
COMES_LATE = Text(
    "{who} issues its collectives {delay} after the others, which is {share:.0%} of the time",
    "{who} 发起集合通信比其他 rank 晚 {delay}，占总时间的 {share:.0%}",
)
INSPECT_IT = Text(
    "Run `firstfault inspect` on the node of {who} while the job runs, to see the line. First make sure that its clock"
    " is not simply {delay} ahead.",
    "作业运行时在 {who} 所在节点执行 `firstfault inspect`，可看到具体的代码行。请先确认该节点的时钟没有快 {delay}。",
)
INPUT_BOUND = Text(
    "The ranks wait for input {share:.0%} of the time, at {place}",
    "各 rank 有 {share:.0%} 的时间在等待输入数据，位置为 {place}",
)
FEED_FASTER = Text(
    "Raise the data loader's `num_workers` if there are cores to spare; otherwise prepare the samples beforehand, or"
    " read them from a local disk.",
    "若还有空闲的 CPU 核，请调大数据加载器的 `num_workers`；否则请预先处理样本，或改从本地磁盘读取。",
)
THROTTLED = Text(
    "{device} on {host} is throttled by heat or power: it runs at {clock} MHz, of {usual} MHz",
    "{host} 上的 {device} 因过热或供电问题被降频：当前 {clock} MHz，额定 {usual} MHz",
)
LOW_CLOCK = Text(
    "{device} on {host} runs at {clock} MHz, and the others at {usual} MHz",
    "{host} 上的 {device} 运行在 {clock} MHz，其他卡为 {usual} MHz",
)
CHECK_CARD = Text(
    "Have the cooling, power supply and clock limits of {device} on {host} checked, and run without it meanwhile.",
    "请检查 {host} 上 {device} 的散热、供电和频率限制，在此期间避开该卡。",
)
TIME_SPENT = Text("Where a typical rank's time went: {shares}.", "典型 rank 的时间分布：{shares}。")
PARTS: dict[KindName, Text] = {
    "backward": Text("the backward pass {share:.0%}", "反向传播 {share:.0%}"),
    "collective": Text("collectives {share:.0%}", "集合通信 {share:.0%}"),
    "device": Text("waiting for the device {share:.0%}", "等待设备 {share:.0%}"),
    "input": Text("input {share:.0%}", "读取数据 {share:.0%}"),
}
BUSIEST = Text("{place} {share:.0%}", "{place}占 {share:.0%}")
COMMA = Text(", ", "，")
BY_DESIGN = Text(
    "These ranks are a pipeline's stages or a server's workers, whose waits differ by design, so none is called slow."
    " {who} waited least: {least:.0%} of the time, against {usual:.0%}.",
    "这些 rank 是流水线的各级或推理服务的 worker，等待时间本就不同，因此不判定谁偏慢。"
    "等待最少的是 {who}：占 {least:.0%} 的时间，其他 rank 一般为 {usual:.0%}。",
)
HOST_ONLY = Text(
    "Stacks show the host only. A slow card or link makes every rank wait alike, and does not stand out here.",
    "调用栈只能反映主机侧的情况。某张卡或某条链路偏慢时，所有 rank 的等待看起来都一样，在这里无法区分。",
)


def concerns_of(views: Sequence[View]) -> Iterator[Concern]:
    yield from map(_slow_device, slow.slow_devices(views))
    if laggards := slow.laggards_of(views):
        yield _slow_rank(laggards)
    elif share := slow.input_share(views):
        view = slow.sampled(views)[0]
        place = next(spot.place for spot in view.spots if "input" in spot.kinds)
        title = INPUT_BOUND.fill(share=share, place=place_named(place))
        yield Concern(kind="slow-input", title=title, evidence=(cite_source(place),), next_steps=(FEED_FASTER,))


def late_ranks_in(digests: Sequence[Digest]) -> Iterator[Concern]:
    if late := latecomer_in(digests):
        values = {"who": ranks_named([late.rank]), "delay": duration(late.seconds), "share": late.share}
        line = (
            f"Flight Recorder: group {name_shown(late.group)} issued {late.collectives} times {late.seconds:.3f} s late"
        )
        yield Concern(
            kind="slow-rank",
            title=sentence(COMES_LATE.fill(**values)),
            ranks=(late.rank,),
            evidence=(Evidence(late.file, 1, line),),
            next_steps=(INSPECT_IT.fill(**values),),
        )


def notes_on_pace(views: Sequence[View]) -> Iterator[Text]:
    if not (views := slow.sampled(views)):
        return
    typical = sorted(views, key=lambda view: view.share(WAITS))[len(views) // 2]
    parts = [(typical.share((kind,)), wording) for kind, wording in PARTS.items()]
    places = sorted(typical.places(PARTS).items(), key=lambda item: -item[1])[:2]
    shares = [(share, wording.fill(share=share)) for share, wording in parts]
    shares += [(share, BUSIEST.fill(place=place_named(place), share=share)) for place, share in places]
    if listed := [text for share, text in sorted(shares, key=lambda pair: -pair[0]) if share >= 0.02]:
        yield TIME_SPENT.fill(shares=COMMA.join_texts(listed))
    if len(views) > 1 and slow.differ_by_design(views):
        waits = {view: view.share((*WAITS, "serving")) for view in views}
        least = min(waits, key=waits.__getitem__)
        yield BY_DESIGN.fill(who=sentence(who([least])), least=waits[least], usual=median(waits.values()))
    yield HOST_ONLY


def _slow_rank(laggards: list[slow.Laggard]) -> Concern:
    worst, views = laggards[0], [laggard.view for laggard in laggards]
    process, place = worst.view.process, place_named(worst.excess.place)
    line = WITHIN.fill(place=place, inner=place_named(worst.within)) if worst.within else place
    values = {"who": who([worst.view]), "place": place, "host": name_shown(worst.view.record.inspection.host)}
    steps = [LOOK_AT_CORES.fill(share=process.starved, pid=process.pid, **values)] if worst.starved else []
    if worst.kinds & WAITS:
        steps.append(LOOK_AT_DEVICE)
    elif "input" in worst.kinds:
        steps.append(LOOK_AT_INPUT.fill(**values))
    steps.append(LOOK_AT_LINE.fill(here=worst.excess.here, there=worst.excess.there, **values))
    places = dict.fromkeys(laggard.excess.place for laggard in laggards)
    return Concern(
        kind="slow-rank",
        title=sentence(HOLDS_UP.fill(who=who(views), loss=worst.loss, place=line)),
        ranks=ranks_of(views),
        evidence=(*map(cite_source, list(places)[:MOST_CITED]), cite(worst.view)),
        next_steps=tuple(steps),
    )


def _slow_device(found: slow.SlowDevice) -> Concern:
    device, record = found.device, found.record
    values = {
        "device": name_shown(device.name),
        "host": name_shown(record.inspection.host),
        "clock": device.clock,
        "usual": found.usual_clock,
    }
    heat = "" if device.temperature is None else f", {device.temperature} °C"
    return Concern(
        kind="slow-rank",
        title=(THROTTLED if device.throttled else LOW_CLOCK).fill(**values),
        ranks=ranks_of(found.users),
        evidence=(Evidence(record.file, record.line, f"{values['device']}: {device.clock}/{device.rated} MHz{heat}"),),
        next_steps=(CHECK_CARD.fill(**values),),
    )
