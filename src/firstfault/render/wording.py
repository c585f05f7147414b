"""The words that every form of the report shares."""

from __future__ import annotations

from collections.abc import Iterable

from firstfault.model.course import Concern
from firstfault.model.phases import PHASE_NAMES
from firstfault.model.report import (
    Action,
    Category,
    Cause,
    Code,
    Confidence,
    Consequence,
    Frame,
    Launch,
    Phase,
    Report,
    Role,
)
from firstfault.model.text import Text, verbatim
from firstfault.render.cells import clip
from firstfault.render.escape import printable
from firstfault.render.quotes import file_name, path_within

FAILED = Text("FAILED", "作业失败")
WHERE = Text("Where", "位置")
WHEN = Text("When", "时间")
PHASE = Text("Phase", "阶段")
KIND = Text("Kind", "类别")
CODE = Text("Code", "代码")
EVIDENCE = Text("Evidence", "证据")
WHY = Text("What it means", "原因说明")
PROVEN = Text("The logs show", "日志表明")
LIKELY = Text("Likely, but not proven", "推测（日志未能证实）")
STEPS = Text("What to do", "处理建议")
OTHER_CAUSES = Text("Also failed, separately", "另有独立故障")
CONSEQUENCES = Text("Only consequences, not the cause", "以下只是连带报错，并非根因")
CONSEQUENCE = Text("Only a consequence", "连带报错，并非根因")
HARMLESS = Text("Messages that did not stop the job", "以下报错未导致作业失败")
NOTES = Text("Notes", "备注")
WARNINGS = Text("Warnings", "警告")
LAUNCHES = Text("Launches in these logs", "日志中的各次启动")
DIAGNOSED = Text("this report", "本报告")
VERSIONS = Text("Versions and hardware", "版本与硬件")
HOSTS = Text("Hosts", "主机")
SKIPPED = Text("Skipped files", "跳过的文件")
TIMELINE = Text("Timeline", "时间线")
PROGRESS = Text("Progress", "进度")
CONCERNS = Text("Also looks wrong", "其他异常迹象")
ALSO = Text("Also", "另外")
CHANGES = Text("What differs from the good run, likeliest cause first", "与正常运行的差异（最可疑的在前）")
NO_CHANGES = Text("No difference shows in these logs.", "这些日志中看不出差异。")
KNOWN_ISSUE = {True: Text("Known issue", "已知问题"), False: Text("May be a known issue", "可能是已知问题")}
INCOMPLETE = Text(
    "Incomplete: {count:,} {count:file|files} could not be read in full, and may hold an earlier fault.",
    "结论不完整：有 {count:,} 个文件未能完整读取，其中可能有更早的故障。",
)
BACKWARDS = Text(
    "Some times run backwards: a cause is put before its effects, even if it was logged later or by another clock.",
    "部分时间并非递增：原因总是排在其后果之前，即使它记录得更晚，或来自另一台主机的时钟。",
)
SOME_OF = Text("{shown} of {count}", "共 {count} 条，列出 {shown} 条")
MORE = Text("and {count} more", "另有 {count} 项")
COMMA = Text(", ", "，")
SEMICOLON = Text("; ", "；")
COLON = Text(": ", "：")

CATEGORIES: dict[Category, Text] = {
    "device-memory": Text("device memory", "显存"),
    "host-memory": Text("host memory", "主机内存"),
    "kernel-fault": Text("kernel fault", "算子执行异常"),
    "hardware": Text("hardware", "硬件"),
    "network": Text("network", "网络"),
    "hang": Text("hang", "卡死"),
    "environment": Text("environment", "软件环境"),
    "configuration": Text("configuration", "配置"),
    "storage": Text("storage", "存储"),
    "numeric": Text("numerics", "数值异常"),
    "program": Text("program error", "程序错误"),
    "stopped": Text("stopped from outside", "被外部终止"),
    "unknown": Text("cause unknown", "原因不明"),
}
CONFIDENCES: dict[Confidence, Text] = {
    "high": Text("high confidence", "置信度高"),
    "medium": Text("medium confidence", "置信度中"),
    "low": Text("low confidence", "置信度低"),
}
ACTIONS: dict[Action, Text] = {
    "retry": Text("a retry may work", "可直接重试"),
    "fix": Text("fix it before you retry", "需修复后再重试"),
    "replace-node": Text("take the node out of service", "需隔离或更换节点"),
    "investigate": Text("needs a closer look", "需进一步排查"),
}
ROLES: dict[Role, Text] = {
    "cause": Text("First fault", "首个故障"),
    "wrapper": Text("Passed on", "逐层上报"),
    "victim": Text("Brought down", "受到牵连"),
    "aftermath": Text("While exiting", "退出过程"),
    "noise": Text("Harmless", "无害信息"),
}

_LAST_PHASE = Text("last phase: {phase}", "最后所处阶段：{phase}")
_QUOTED = Text('"{text}"', "“{text}”")
_FRAME = Text("{path}:{line}, in {function}", "{path}:{line}，函数 {function}")
_READ = Text("Read {files} {files:file|files} ({size})", "已读取 {files} 个文件（{size}）")
_READ_NONE = Text("Read no logs", "未读取任何日志")
_SKIPPED = Text("skipped {count}", "跳过 {count} 个")


def headline(report: Report) -> Text:
    return report.cause.title if report.cause else report.summary


def kind(cause: Cause) -> Text:
    return COMMA.join_texts([CATEGORIES[cause.category], CONFIDENCES[cause.confidence], ACTIONS[cause.action]])


def next_steps(report: Report) -> list[Text]:
    """For what the headline names: the cause, or else the worst concern."""
    named = report.cause or headline_concern(report)
    return list(dict.fromkeys((*(named.next_steps if named else ()), *report.next_steps)))


def headline_concern(report: Report) -> Concern | None:
    named = report.concerns and not report.cause and not report.files_incomplete
    return report.concerns[0] if named else None


def other_concerns(report: Report) -> list[Concern]:
    """Those that the headline does not tell of. A hang's silence is the hang itself."""
    if not report.cause:
        return [concern for concern in report.concerns if concern is not headline_concern(report)]
    told = report.cause.evidence
    return [each for each in report.concerns if not (each.evidence and all(line in told for line in each.evidence))]


def is_all_well(report: Report) -> bool:
    return bool(report.ended) and not (report.cause or report.concerns or report.files_incomplete)


def incomplete(report: Report) -> Text | None:
    """For under a cause's title. With no cause, the summary says it."""
    count = report.files_incomplete
    return INCOMPLETE.fill(count=count) if count and report.cause else None


def progress(report: Report) -> Text | None:
    if not (report.progress and report.progress.summary):
        return None
    saved = report.progress.last_checkpoint
    return with_path_cut(report.progress.summary, saved.path if saved else None)


def with_path_cut(text: Text, path: str | None, longest: int = 400) -> Text:
    if not path:
        return text
    short = path_within(path, longest)
    return Text(text.replace(path, short), text.zh.replace(path, short))


def phase_worth_saying(report: Report) -> Phase | None:
    return None if report.last_phase == "training" and progress(report) else report.last_phase


def is_web_address(link: str) -> bool:
    return link.startswith(("https://", "http://")) and link.isprintable() and not {*link} & {*" <>`"}


def counted(heading: Text, shown: int | None, count: int) -> Text:
    """Says so where some of the items under it are left out."""
    return heading if shown is None or count <= shown else with_aside(heading, SOME_OF.fill(shown=shown, count=count))


def with_aside(text: Text, aside: Text) -> Text:
    return Text("{text} ({aside})", "{text}（{aside}）").fill(text=text, aside=aside) if aside else text


def labelled(label: str, value: str) -> Text:
    return Text("{label}: {value}", "{label}：{value}").fill(label=label, value=value)


def is_quotation(consequence: Consequence) -> bool:
    """One that no rule words has the log's own line for a title."""
    title = consequence.title
    return title == title.zh and title[:20] in " ".join(consequence.evidence.text.split())


def effect(consequence: Consequence, width: int = 400) -> Text:
    """Its title, within `width`."""
    title = consequence.title
    if not is_quotation(consequence):
        return Text(clip(printable(title), width), clip(printable(title.zh), width))
    return _QUOTED.fill(text=clip(printable(title), width - len('""')))


def clock(time: str) -> str:
    """A report's ISO time as people write it."""
    return time.removeprefix("--").replace("T", " ")


def run_backwards(times: Iterable[str | None]) -> bool:
    """To the second, and without the year, which some logs lack."""
    known = [(day[-5:], hour[:8]) for day, _, hour in (time.partition("T") for time in times if time)]
    return known != sorted(known)


def when(time: str | None, phase: Phase | None) -> Text:
    parts = [verbatim(clock(time))] if time else []
    return COMMA.join_texts([*parts, _LAST_PHASE.fill(phase=PHASE_NAMES[phase])] if phase else parts)


def when_row(time: str | None, phase: Phase | None) -> tuple[Text, Text]:
    """The same with its label."""
    return (PHASE, PHASE_NAMES[phase]) if phase and not time else (WHEN, when(time, phase))


def frame(place: Frame) -> Text:
    return _FRAME.fill(path=place.path, line=place.line, function=place.function)


def launch_details(launch: Launch) -> Text:
    parts = [verbatim(f"{file_name(launch.file)}:{launch.line}"), verbatim(clock(launch.started or ""))]
    return COMMA.join_texts(filter(None, [*parts, DIAGNOSED if launch.diagnosed else None]))


def code_label(code: Code) -> str:
    """A small number means nothing without its family."""
    return f"{code.family} {code.code}" if len(code.code) < 4 and code.code.lstrip("-").isdecimal() else code.code


def decoded(code: Code) -> Text:
    """What an error code stands for: its name, its meaning or both."""
    parts = [verbatim(code.name)] if code.name else []
    return COLON.join_texts([*parts, code.meaning] if code.meaning else parts)


def what_was_read(report: Report) -> Text:
    read = _READ.fill(files=report.files_read, size=_size(report.bytes_read)) if report.files_read else _READ_NONE
    return COMMA.join_texts([read, _SKIPPED.fill(count=len(report.skipped))] if report.skipped else [read])


def _size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"
