"""The families of codes, in the order in which they tell most."""

from __future__ import annotations

from msgspec import Struct

from firstfault.model.text import Text


class Family(Struct, frozen=True):
    """`id` names its table. `words` may precede a code in a query; `finders` capture a code or name in a log line.

    `probe` is a line that holds a code, to ask the rules for their advice; `advice` stands in where they have none.
    """

    id: str
    title: Text
    source: str
    words: tuple[str, ...]
    finders: tuple[str, ...]
    probe: str = ""
    advice: str = "diagnose"


# "error code" leads three numberings: `error code = 0x..` is a core's mask, `error code=0x..` the task scheduler's
# result, and six decimal digits are ACL's. Newer chips print a short decimal index in place of the mask; none fits it.
FAMILIES = (
    Family(
        "aicore-mask",
        Text("AI Core error mask", "AI Core 错误掩码"),
        "hicann/runtime src/runtime/core/src/device/device_error_core_proc.cc",
        ("mask", "aicore", "aivec", "掩码"),
        (r"error code = (0x[0-9a-fA-F]{1,16})\b", r"(?:coreId\( *\d+\): +|errcode:\()(0x[0-9a-fA-F]{1,16})\b"),
        "The error from device(D-die, chipId=0), aicore, core id is 0, error code = {code}",
        "plog",
    ),
    Family(
        "xid",
        Text("NVIDIA Xid", "NVIDIA Xid"),
        "docs.nvidia.com/deploy/xid-errors",
        ("xid",),
        (r"\bXid \([^)]*\): (\d{1,3})\b",),
    ),
    Family(
        "acl",
        Text("CANN result code", "CANN 返回码"),
        "hicann/runtime include/external/acl/",
        ("acl", "aclnn", "cann"),
        (r"(?i:error code(?: is)?|runtime result|errcode|ret(?:code)?|error)\s?[:=\[]?\s?([1235]\d{5})\b",),
        "error code is {code}",
        "plog",
    ),
    Family(
        "cann",
        Text("CANN error message", "CANN 错误码"),
        "hicann/runtime src/dfx/error_manager/error_code.json",
        ("cann", "hccl"),
        # Not the date that opens a glog line, such as E20260105.
        (r"\b([EW][1-9A-Z]\d{4})(?::|\[PID|[)\]'])",),
        "{code}: ",
        "plog",
    ),
    Family(
        "task-scheduler",
        Text("NPU task scheduler's retCode", "NPU 任务调度器的 retCode"),
        "hicann/runtime src/runtime/core/inc/task_scheduler_error.h",
        ("retcode", "ts"),
        (r"(?:retCode|error code)=(0x[0-9a-fA-F]{1,3})\b",),
        "Kernel task happen error, retCode={code}",
        "plog",
    ),
    Family(
        "cuda",
        Text("CUDA runtime error", "CUDA runtime 错误码"),
        "the CUDA toolkit's driver_types.h",
        ("cuda",),
        (r"\b(cudaError[A-Z]\w+)", r"(?:Cuda failure |CUDA error\(|cudaGetDeviceCount\(\).*Error )(\d{1,3})\b"),
        advice="cuda",
    ),
    Family(
        "nccl",
        Text("NCCL result", "NCCL 返回码"),
        "NVIDIA/nccl src/nccl.h.in",
        ("nccl",),
        (r"\b(nccl[A-Z]\w+):",),
        advice="nccl",
    ),
    Family(
        "hccl",
        Text("HCCL result", "HCCL 返回码"),
        "Ascend/pytorch third_party/hccl/inc/hccl/hccl_types.h",
        ("hccl", "hcclret"),
        (
            r"(?:hcclRet -> |HcclResult:|CommInitClusterInfo ERROR|HcclCommInit\w+ fail, error:)(\d{1,2})\b",
            r"HCCL function error:.*error code is (\d{1,2})\b",
        ),
        advice="plog",
    ),
    Family(
        "mindie",
        Text("MindIE error code", "MindIE 错误码"),
        "Ascend/MindIE-LLM mindie_llm/utils/log/error_code.py and src/utils/log/logger_def.h",
        ("mindie",),
        (r"\b(MIE\d\d[IWEC][0-9A-F]{6})\b",),
        "[{code}]",
        "mindie",
    ),
    Family(
        "paddle",
        Text("Paddle error type", "Paddle 错误类型"),
        "PaddlePaddle/Paddle paddle/common/errors.h",
        ("paddle",),
        (r"Error: \(([A-Z][A-Za-z]+)\) ",),
        advice="paddle",
    ),
    Family(
        "torch-npu",
        Text("torch_npu error tag", "torch_npu 错误码"),
        "Ascend/pytorch torch_npu/utils/_error_code.py",
        ("torch_npu", "torch-npu", "pta"),
        (r"\b(ERR\d{5})\b",),
        "(PID:1, Device:-1, RankID:-1) {code}",
    ),
    Family(
        "exit",
        Text("Exit status", "退出码"),
        "the conventions of POSIX shells and of Python's subprocess module",
        ("exit", "exitcode", "exited", "returncode", "return", "退出码"),
        # 0 and 1 are left out: they would be in every report, and say nothing.
        (r"(?i:exit ?(?:code|status)|return ?code|exited with (?:code|status))\s*[:=]?\s*(-\d{1,2}|[2-9]|\d{3})\b",),
    ),
    Family(
        "signal",
        Text("Linux signal", "Linux 信号"),
        "signal(7)",
        ("signal", "sig", "kill", "信号"),
        (r"\b(SIG[A-Z]{3,4}[12]?)\b", r"\b(?i:signal):? ?\[?(\d{1,2})\b"),
    ),
)
