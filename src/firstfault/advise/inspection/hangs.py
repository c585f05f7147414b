"""Words a job that stands still."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from firstfault.advise.fingerprints import fingerprint_of_place
from firstfault.advise.inspection.blocks import LOADER, block_of
from firstfault.advise.inspection.words import call_of, cite, name_shown, place_named, ranks_of, who
from firstfault.advise.naming import sentence
from firstfault.advise.progress import duration
from firstfault.model.report import Cause, Frame, Lane, Moment
from firstfault.model.text import Text
from firstfault.privacy.secrets import redact
from firstfault.reason.inspection.stuck import Ground, Standstill, blocker_of, by_place, has_lasted
from firstfault.reason.inspection.views import WAITS, View

MOST_PLACES = 6

STUCK_AT = Text("{who} {who:is|are} stuck at {place}, {doing}", "{who} 卡在 {place}，{doing}")
STUCK = Text("{who} {who:is|are} stuck, {doing}", "{who} 已卡住，{doing}")
STUCK_IN_LOADER = Text(
    "{who} {who:waits|wait} for a data loader worker, which is stuck at {place}",
    "{who} 在等待数据加载进程，而该进程卡在 {place}",
)
TITLES: dict[Ground, Text] = {
    "suspended": Text("{who} {who:is|are} {doing}, and the job is stuck", "{who} {doing}，作业因此卡住"),
    "other-collective": Text(
        "{who} {who:is|are} in another collective than the rest: {call}", "{who} 所在的集合通信与其他 rank 不同：{call}"
    ),
    "split": Text("The ranks wait for each other in different places", "各 rank 在不同的位置互相等待"),
    "all-waiting": Text("Every rank that was seen waits in {call}", "观察到的所有 rank 都在等待 {call}"),
}
WAITED_FOR = Text(
    "A collective ends only when every member has called it. The others have, and wait for {who}.",
    "集合通信须全体成员都调用后才能完成。其他 rank 已经调用，正在等待 {who}。",
)
EXPLANATIONS: dict[Ground, Text] = {
    "suspended": Text(
        "A suspended process does nothing until it is resumed, and no collective can end without it.",
        "被挂起的进程在恢复之前不会做任何事，缺少它的集合通信也无法完成。",
    ),
    "outside": WAITED_FOR,
    "asleep": Text(
        "There are no stacks, so this rests on the kernel's word: {who} slept in another way than ranks that wait in"
        " a collective do.",
        "由于没有调用栈，此结论仅依据内核状态：{who} 的休眠方式与在集合通信中等待的 rank 不同。",
    ),
    "other-collective": Text(
        "Ranks must call the same collectives in the same order. These did not, so each side waits for the other.",
        "各 rank 必须按相同顺序调用相同的集合通信。这里并非如此，因此双方都在等待对方。",
    ),
    "split": Text(
        "Every rank that was seen waits, but not in the same call, and none stands out as the one that strayed.",
        "观察到的每个 rank 都在等待，但所在的调用不同，且看不出是哪一方走错了。",
    ),
    "all-waiting": Text(
        "None of these ranks is late. They wait for a rank that was not seen, for the network, or for a device.",
        "这些 rank 都没有迟到。它们在等待某个未被观察到的 rank、网络或某个设备。",
    ),
    "none-waiting": Text(
        "No rank that was seen is in a collective, so they do not wait for each other.",
        "观察到的 rank 都不在集合通信中，因此它们并非在互相等待。",
    ),
}
WAITS_IN = Text("{who} {who:waits|wait} in {call}.", "{who} 正在等待 {call}。")
IS_AT = Text("{who} {who:is|are} at {place}, {doing}.", "{who} 位于 {place}，{doing}。")
CHILD_AT = Text(
    "Its child, process {pid} ({name}), is at {place}, {doing}.", "其子进程 {pid}（{name}）位于 {place}，{doing}。"
)
CHILD = Text("Its child, process {pid} ({name}), is {doing}.", "其子进程 {pid}（{name}）{doing}。")
MAY_BE_LONG = Text(
    "It was watched for {duration} only, and one long pause looks the same. Inspect again to be sure.",
    "本次仅观察了 {duration}，一次较长的停顿看起来也是如此。可再次执行 inspect 加以确认。",
)
SAME_ORDER = Text(
    "Make every rank call the same collectives in the same order: look at {call} for a condition that holds on some"
    " ranks only, such as logging, saving or a data set that ends early.",
    "请让每个 rank 按相同顺序调用相同的集合通信：检查 {call} 是否处于只对部分 rank 成立的条件之下，"
    "例如打印日志、保存或数据集提前结束。",
)
LEAVING = Text(
    "{who} {who:is|are} already shutting down. Look for data that ended early there, or for an exception: one that"
    " passes through a `finally` block is printed only after that block.",
    "{who} 已在退出过程中。请检查其数据是否提前结束，或是否抛出了异常：经过 `finally` 块的异常要等该块执行完才会打印。",
)
COMPARE_COUNTS = Text(
    "Stacks do not show which collective a device is in. With NCCL 2.24 or later, save the output of `ncclras -v` and"
    " give it to `firstfault diagnose`; or rerun with `TORCH_DISTRIBUTED_DEBUG=DETAIL`.",
    "调用栈看不出设备正在执行哪一次集合通信。若使用 NCCL 2.24 及以上版本，可保存 `ncclras -v` 的输出并交给"
    " `firstfault diagnose`；或设置 `TORCH_DISTRIBUTED_DEBUG=DETAIL` 重新运行。",
)
CHECK_LINKS = Text(
    "Look in each node's `dmesg -T` for a device or a link that went down.",
    "在各节点的 `dmesg -T` 中查找设备或链路故障。",
)


def hang_of(still: Standstill, *, whole: bool) -> Cause:
    """The job is `whole` if all its ranks were seen."""
    named = still.culprits or still.others
    lead = by_place(named)[0][0]
    blocker = blocker_of(lead)
    frame = blocker.place or lead.place
    cited = [lead, blocker, *(group[0] for views in (named, still.others) for group in by_place(views)[:MOST_PLACES])]
    is_sure = still.confidence == "high" or has_lasted(named) or still.ground == "other-collective"
    return Cause(
        category="hang",
        rule=None,
        title=sentence(_title(still, by_place(named)[0] if still.ground == "none-waiting" else named, lead)),
        confidence=still.confidence,
        action="fix" if still.ground == "other-collective" else "investigate",
        ranks=ranks_of(still.culprits),
        processes=tuple(view.identity for view in still.culprits),
        evidence=tuple(map(cite, dict.fromkeys(cited))),
        explanation=EXPLANATIONS[still.ground].fill(who=who(named)),
        notes=tuple(map(sentence, (*_child(lead, blocker), *where_they_stand([*still.culprits, *still.others])))),
        hypotheses=() if is_sure else (MAY_BE_LONG.fill(duration=duration(lead.record.inspection.seconds)),),
        next_steps=tuple(dict.fromkeys(_steps(still, lead, blocker, whole))),
        frame=frame and Frame(redact(frame.path), frame.line, redact(frame.function), redact(frame.code)),
        fingerprint=fingerprint_of_place(still.ground, frame),
    )


def where_they_stand(views: Sequence[View]) -> Iterator[Text]:
    for group in by_place([view for view in dict.fromkeys(views) if view.spots])[:MOST_PLACES]:
        if group[0].kinds & WAITS and not group[0].is_suspended:
            yield WAITS_IN.fill(who=who(group), call=call_of(group[0]))
        else:
            yield IS_AT.fill(who=who(group), place=place_named(group[0].place), doing=block_of(group[0]).doing)


def lanes_of(still: Standstill, cause: Cause) -> tuple[Lane, ...]:
    moment = Moment(kind="cause", title=cause.title, order=0, time=None, evidence=cause.evidence[0])
    lanes = [Lane(state="culprit", label=who(still.culprits), processes=cause.processes, moments=(moment,))]
    culprits = set(still.culprits)
    for group in by_place([view for view in still.others if view not in culprits]):
        wait = replace(moment, kind="victim", title=call_of(group[0]), order=len(lanes), evidence=cite(group[0]))
        processes = tuple(view.identity for view in group)
        lanes.append(Lane(state="victim", label=who(group), processes=processes, moments=(wait,)))
    return tuple(lane for lane in lanes if lane.processes)


def _title(still: Standstill, named: Sequence[View], lead: View) -> Text:
    blocker = blocker_of(lead)
    if still.ground in TITLES:
        return TITLES[still.ground].fill(who=who(named), call=call_of(lead), doing=block_of(lead).doing)
    if "input" in lead.kinds and blocker is not lead and blocker.place:
        return STUCK_IN_LOADER.fill(who=who(named), place=place_named(blocker.place))
    wording = STUCK_AT if lead.place else STUCK
    return wording.fill(who=who(named), place=place_named(lead.place), doing=block_of(lead).doing)


def _child(lead: View, blocker: View) -> Iterator[Text]:
    if blocker is not lead:
        process, doing = blocker.process, block_of(blocker, is_helper=True).doing
        wording = CHILD_AT if blocker.place else CHILD
        yield wording.fill(
            pid=process.pid, name=name_shown(process.name), place=place_named(blocker.place), doing=doing
        )


def _steps(still: Standstill, lead: View, blocker: View, whole: bool) -> Iterator[Text]:
    if leaving := [view for view in still.culprits or still.others if "leaving" in view.kinds]:
        yield sentence(LEAVING.fill(who=who(leaving)))
    if still.ground == "other-collective":
        yield SAME_ORDER.fill(call=call_of(lead))
    elif still.ground in ("split", "all-waiting"):
        in_collectives = [group[0] for group in by_place(still.others) if "collective" in group[0].kinds]
        if still.ground == "split" and in_collectives and "pipeline" not in lead.kinds:
            yield SAME_ORDER.fill(call=call_of(min(in_collectives[::-1], key=_is_not_a_barrier)))
        if whole:
            yield from (COMPARE_COUNTS, CHECK_LINKS)
    else:
        if blocker.spots or blocker is lead or "child" not in lead.kinds:
            yield block_of(blocker, is_helper=blocker is not lead).step
        else:
            yield block_of(lead).step
        if "input" in lead.kinds and not blocker.is_suspended:
            yield LOADER.step


def _is_not_a_barrier(view: View) -> bool:
    """Of two sides, the one in a barrier is likelier to have strayed."""
    return "barrier" not in call_of(view)
