"""What a stuck process is blocked on, and what to do about that."""

from __future__ import annotations

from typing import NamedTuple

from firstfault.advise.inspection.words import name_shown, place_named
from firstfault.knowledge.stacks import KindName
from firstfault.model.text import Text
from firstfault.reason.inspection.views import View


class Block(NamedTuple):
    doing: Text
    step: Text


SUSPENDED = Block(
    Text("suspended by a signal", "被信号挂起"),
    Text(
        "Resume it with `kill -CONT {pid}` on {host}, and find what stopped it: Ctrl-Z, a debugger or a scheduler.",
        "在 {host} 上执行 `kill -CONT {pid}` 使其继续运行，并查明是谁挂起了它：Ctrl-Z、调试器或调度器。",
    ),
)
TRACED = Block(
    Text("held by a debugger", "被调试器暂停"),
    Text(
        "Detach the debugger: `grep TracerPid /proc/{pid}/status` on {host} names it.",
        "请断开调试器：在 {host} 上执行 `grep TracerPid /proc/{pid}/status` 可查到它。",
    ),
)
FILE_LOCK = Block(
    Text("waiting for a file lock that process {holder} holds", "正在等待进程 {holder} 持有的文件锁"),
    Text(
        "See why process {holder} keeps the lock: `lslocks -p {holder}` on {host}. A rank must not enter a"
        " collective while it holds one.",
        "查明进程 {holder} 为何不释放锁：在 {host} 上执行 `lslocks -p {holder}`。rank 持锁期间不得进入集合通信。",
    ),
)
IN_KERNEL = Block(
    Text("in an uninterruptible wait in the kernel ({wait})", "处于内核中的不可中断等待（{wait}）"),
    Text(
        "A file system or a driver on {host} does not answer. `cat /proc/{pid}/stack` as root and `dmesg -T` show"
        " which; for NFS or Lustre, check the server.",
        "{host} 上的某个文件系统或驱动没有响应。以 root 执行 `cat /proc/{pid}/stack` 并查看 `dmesg -T` 可确定是哪一个；"
        "若是 NFS 或 Lustre，请检查服务端。",
    ),
)
OUTPUT = Block(
    Text("blocked writing to {file}", "阻塞在向 {file} 的写入上"),
    Text(
        "Nothing reads its output. Resume the terminal (Ctrl-Q, or leave tmux's copy mode), or the program at the"
        " pipe's other end; better, send the output to a file.",
        "它的输出无人读取。请恢复终端（按 Ctrl-Q 或退出 tmux 的复制模式）或管道另一端的程序；最好把输出重定向到文件。",
    ),
)
PROMPT = Block(
    Text("waiting for someone to type", "正在等待键盘输入"),
    Text(
        "Remove the breakpoint or the question that {place} reaches: nobody can answer it in a distributed job.",
        "请去掉 {place}触发的断点或交互式提问：分布式作业中无人能够应答。",
    ),
)
FILE = Block(
    Text("blocked on {file}", "阻塞在 {file} 上"),
    Text(
        "Find why {file} on {host} gives no answer: its file system, or the process at its other end.",
        "查明 {host} 上的 {file} 为何没有响应：检查其所在文件系统或另一端的进程。",
    ),
)
LOOP = Block(
    Text("running without getting further", "持续运行却没有进展"),
    Text(
        "Look at {place} for a loop that never ends. If that line uses a device, the device may be the one that hangs.",
        "检查 {place}是否存在死循环。若该行会使用加速卡，也可能是卡本身卡住了。",
    ),
)
ASLEEP = Block(
    Text("blocked", "处于阻塞状态"),
    Text(
        "Find what {place} waits for. `py-spy dump --native --pid {pid}` on {host} shows the native frames too.",
        "排查 {place}在等待什么。在 {host} 上执行 `py-spy dump --native --pid {pid}` 可同时看到原生调用栈。",
    ),
)
LOADER = Block(
    Text("waiting for its data loader", "正在等待数据加载器"),
    Text(
        "Find the sample, file or lock on which the data loader blocks, by rerunning with `num_workers=0` if need be,"
        " and give the loader a `timeout`.",
        "找出使数据加载器阻塞的样本、文件或锁（必要时用 `num_workers=0` 重跑），并为加载器设置 `timeout`。",
    ),
)
BY_KIND: dict[KindName, Block] = {
    "debugger": PROMPT,
    "network": Block(
        Text("waiting for the network", "正在等待网络响应"),
        Text(
            "See whom it talks to, with `ss -tnp | grep pid={pid},` on {host}, and give the call at {place} a timeout.",
            "在 {host} 上执行 `ss -tnp | grep pid={pid},` 查看对端是谁，并为 {place}的调用设置超时。",
        ),
    ),
    "child": Block(
        Text("waiting for a child process", "正在等待子进程"),
        Text(
            "Find why the process that {place} started does not end, and give the call a timeout.",
            "查明 {place}启动的进程为何不退出，并为该调用设置超时。",
        ),
    ),
    "queue": Block(
        Text("waiting on a queue", "正在等待队列"),
        Text(
            "Find the thread or process at the queue's other end, which may have died: `py-spy dump --pid {pid}` on"
            " {host} shows every thread.",
            "查找队列另一端的线程或进程，它可能已经退出：在 {host} 上执行 `py-spy dump --pid {pid}` 可看到所有线程。",
        ),
    ),
    "lock": Block(
        Text("waiting for a lock or an event", "正在等待锁或事件"),
        Text(
            "Find who holds what {place} waits for: `py-spy dump --pid {pid}` on {host} shows every thread. A lock"
            " that was held during a fork, or a lock file that a killed job left, is never released.",
            "查明 {place}等待的对象由谁持有：在 {host} 上执行 `py-spy dump --pid {pid}` 可看到所有线程。"
            "fork 时被持有的锁，以及被杀作业遗留的锁文件，永远不会被释放。",
        ),
    ),
    "sleep": Block(
        Text("sleeping", "正在休眠"),
        Text(
            "Find what the sleep at {place} waits for, and why that has not happened here.",
            "查明 {place}的休眠在等待什么条件，以及该条件为何在此进程中始终未满足。",
        ),
    ),
}


def block_of(view: View, *, is_helper: bool = False) -> Block:
    process = view.process
    values = {
        "pid": process.pid or "PID",
        "host": name_shown(view.record.inspection.host) or Text("its node", "其所在节点"),
        "place": place_named(view.place),
        "holder": process.holder,
        "file": name_shown(process.file),
        "wait": name_shown(process.kernel_wait) or "D",
    }
    return Block(*(text.fill(**values) for text in _block(view, is_helper)))


def _block(view: View, is_helper: bool) -> Block:
    process = view.process
    if view.is_suspended:
        return SUSPENDED if process.state == "T" else TRACED
    if process.holder is not None:
        return FILE_LOCK
    if process.state == "D":
        return IN_KERNEL
    if stream := {"stdin": PROMPT, "stdout": OUTPUT, "stderr": OUTPUT}.get(process.file.partition(" ")[0]):
        return stream
    # A loader that has no workers reads the samples in the rank itself, and then the job's own line tells more.
    if "input" in view.kinds and not is_helper and view.kinds & {"queue", "lock"}:
        return LOADER
    if known := next((block for kind, block in BY_KIND.items() if kind in view.kinds), None):
        return known
    return FILE if process.file else LOOP if view.is_busy else ASLEEP
