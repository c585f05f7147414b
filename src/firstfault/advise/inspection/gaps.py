"""Words what an inspection could not see, and how to see it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from firstfault.advise.inspection.words import name_shown, ranks_of, who
from firstfault.advise.naming import sentence
from firstfault.model.inspection import NO_LEAVE, NO_PY_SPY, NOT_PYTHON
from firstfault.model.text import Text
from firstfault.reason.inspection.views import View, world_of

NO_STACKS = Text(
    "No stacks of {who}, only the kernel's view of {who:it|them}: {reason}.",
    "未能获取 {who} 的调用栈，只有内核层面的状态：{reason}。",
)
INSTALL = Text(
    "To see where each rank is, install py-spy (`pip install py-spy`) and inspect again. The job need not restart.",
    "要查看各 rank 所在的位置，请安装 py-spy（`pip install py-spy`）后再次执行 inspect，无需重启作业。",
)
GET_LEAVE = Text(
    "Reading stacks needs leave to trace: inspect as root, or have `kernel.yama.ptrace_scope` set to 0. For a container"
    " without SYS_PTRACE, inspect from its host.",
    "读取调用栈需要 ptrace 权限：请以 root 身份执行 inspect，或请管理员把 `kernel.yama.ptrace_scope` 设为 0。"
    "若容器没有 SYS_PTRACE 权限，请在宿主机上执行。",
)
OBSTACLES = {
    NO_PY_SPY: (Text("py-spy is not installed", "未安装 py-spy"), INSTALL),
    NO_LEAVE: (Text("the kernel gives no leave to trace", "内核不允许跟踪这些进程"), GET_LEAVE),
    NOT_PYTHON: (Text("only Python's stacks can be read", "只能读取 Python 的调用栈"), None),
}
ENDED = Text("{who} ended during the watch.", "{who} 在观察期间已退出。")
READ_LOGS = Text("Give the job's logs to `firstfault diagnose`.", "请用 `firstfault diagnose` 诊断该作业的日志。")
PARTLY_SEEN = Text(
    "Only {count} of the job's {world} ranks {count:was|were} seen.", "作业共有 {world} 个 rank，仅观察到 {count} 个。"
)
SEE_THE_REST = Text(
    "Inspect the other nodes too: `--slurm-job ID` reaches them all; or run `firstfault inspect -o NODE.jsonl` on each,"
    " and give the files to `firstfault diagnose`. If there are no others, the missing ranks have ended.",
    "请同时检查其他节点：`--slurm-job ID` 可覆盖全部节点；或在每个节点上执行 `firstfault inspect -o NODE.jsonl`，"
    "再把这些文件交给 `firstfault diagnose`。若没有其他节点，则缺少的 rank 已经退出。",
)


def gaps_in(views: Sequence[View]) -> Iterator[tuple[Text, Text | None]]:
    """Each warning, with the step that closes the gap."""
    if ended := [view for view in views if view.process.ended]:
        yield sentence(ENDED.fill(who=who(ended))), READ_LOGS
    if ranks_of(views) and len(views) < world_of(views):
        yield PARTLY_SEEN.fill(count=len(views), world=world_of(views)), SEE_THE_REST
    refused: dict[str, list[View]] = {}
    for view in views:
        if view.process.refusal and not view.process.ended:
            refused.setdefault(view.process.refusal, []).append(view)
    for reason, group in refused.items():
        said, step = OBSTACLES.get(reason, (name_shown(reason).rstrip("."), None))
        yield NO_STACKS.fill(who=who(group), reason=said), step
