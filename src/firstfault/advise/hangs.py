"""Words what comparing the ranks of a hung job showed."""

from __future__ import annotations

from firstfault.advise.values import inert
from firstfault.model.text import Text
from firstfault.privacy.secrets import redact
from firstfault.reason.findings import Finding, Ground

REASONS: dict[Ground, Text] = {
    "end-of-waits": Text(
        "Following who waited for whom ends at {who}, which waited for nobody.",
        "沿等待关系追踪，终点是 {who}，它没有在等待任何人。",
    ),
    "never-issued": Text(
        "The counters show that {who} never issued collective #{seq}, which the others were waiting in.",
        "计数器显示 {who} 从未发起第 {seq} 次集合通信，而其他 rank 正在其中等待。",
    ),
    "other-collective": Text(
        "The other ranks were all in {usual}, but {who} was in {odd}.",
        "其他 rank 都在执行 {usual}，而 {who} 在执行 {odd}。",
    ),
    "never-finished": Text(
        "{who} never finished a collective that the rest of the group completed, which suggests a stuck device there.",
        "{who} 始终没有完成同组其他 rank 已经完成的集合通信，其设备可能已卡住。",
    ),
    "came-late": Text(
        "All ranks timed out, but {who} did so {seconds} s after the rest: it reached the collective that much later.",
        "所有 rank 都超时了，但 {who} 比其他 rank 晚 {seconds} 秒：它到达该集合通信的时间也晚了这么久。",
    ),
    "silent": Text(
        "{count} {count:rank|ranks} reported the timeout. The output of {who} is here too, and reports none.",
        "{count} 个 rank 报告了超时。{who} 的输出也在日志中，但没有报告超时。",
    ),
    "silent-among": Text(
        "{count} {count:rank|ranks} reported the timeout. The same logs would hold a report from {who}, and hold none.",
        "{count} 个 rank 报告了超时。{who} 的输出本应出现在同一批日志中，但其中没有超时报告。",
    ),
    "unheard": Text(
        "There is no word from {count} of the ranks, and their silence proves nothing while their logs are missing.",
        "有 {count} 个 rank 没有任何记录；在缺少其日志的情况下，不能据此下结论。",
    ),
    "all-arrived": Text(
        "All {count} ranks had issued the collective, so none is to blame: suspect the network or a stuck device.",
        "全部 {count} 个 rank 都已发起该集合通信，因此不是某个 rank 的问题：应怀疑网络或某个设备卡住。",
    ),
    "unlinked": Text(
        "Both ends of each link were waiting for it, so none was late: suspect the network, or settings that differ.",
        "每条链路的两端都在等待建链，因此不是某个 rank 迟到：应怀疑网络不通，或两端设置不一致。",
    ),
    "split-collective": Text(
        "Some of these ranks were in {usual}, and as many in {odd}. The logs do not show which are right.",
        "这些 rank 中，一部分在执行 {usual}，同样多的另一部分在执行 {odd}；日志无法判断哪一方是对的。",
    ),
    "not-waiting": Text(
        "By their stacks, {count} {count:process was|processes were} waiting, while {who} {who:was|were} at {odd}.",
        "调用栈显示，{count} 个进程在等待其他进程，而 {who} 位于 {odd}。",
    ),
    "other-place": Text(
        "By their stacks, {count} {count:process was|processes were} at {usual}, but {who} {who:was|were} at {odd}.",
        "调用栈显示，{count} 个进程位于 {usual}，而 {who} 位于 {odd}。",
    ),
    "one-place": Text(
        "All {count} stacks are at one line, {usual}: look for what that line waits for.",
        "全部 {count} 个调用栈都停在同一行：{usual}。请排查这一行在等待什么。",
    ),
}


def reason_for(finding: Finding, who: Text) -> Text:
    details = {name: inert(redact(str(value))) for name, value in finding.details.items()}
    return REASONS[finding.ground].fill(who=who, **details)
