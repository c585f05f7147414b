"""Tell what a piece of text is by its content alone."""

from __future__ import annotations

import re
from collections.abc import Iterator

from firstfault.model.lazy import lazy_pattern
from firstfault.preflight.reading.node import Node

MINDIE_KEYS = frozenset(
    {
        *("ModelDeployConfig", "ModelDeployParam", "ScheduleConfig", "allowAllZeroIpListening", "maxLinkNum"),
        *("npuDeviceIds", "modelWeightPath", "npuMemSize", "maxSeqLen", "maxInputTokenLen", "maxPrefillTokens"),
        *("maxIterTimes", "cacheBlockSize"),
    }
)
RANK_TABLE_KEYS = frozenset({"server_list", "server_group_list", "server_count"})
DEEPSPEED_KEYS = frozenset({"zero_optimization", "train_micro_batch_size_per_gpu", "steps_per_print"})
MODEL_KEYS = frozenset({"architectures", "num_hidden_layers", "num_attention_heads", "max_position_embeddings"})
SIGNATURES = MINDIE_KEYS | RANK_TABLE_KEYS | DEEPSPEED_KEYS | MODEL_KEYS | {"train_batch_size", "text_config"}
SERVICES = lazy_pattern(r"^([^\S\n]*)services:[^\S\n]*(?:#.*)?$", re.MULTILINE)
COMPOSE_TOP = lazy_pattern(r"(?:version|name|networks|volumes|secrets|configs|include|x-[\w.-]*):")
COMPOSE_SERVICE = lazy_pattern(
    r"^[^\S\n]+(?:image|build|container_name|extends|shm_size|devices|command):", re.MULTILINE
)
API_VERSION = lazy_pattern(r"^([^\S\n]*)apiVersion:", re.MULTILINE)
CONTAINERS = lazy_pattern(r"^[^\S\n]+containers:", re.MULTILINE)
MANIFEST_TOP = lazy_pattern(r"(?:apiVersion|kind|metadata|spec|items|status):|---\s*$")


def may_hold_json_config(text: str) -> bool:
    return any(key in text for key in SIGNATURES)


def json_kind(root: Node) -> str | None:
    top = root.members.keys()
    if top & DEEPSPEED_KEYS or _is_plain_deepspeed(root):
        return "deepspeed"
    if "server_group_list" in top or ("server_list" in top and top & {"server_count", "status"}):
        return "rank-table"
    if any(name in MINDIE_KEYS for name, _ in root.walk()):
        return "mindie"
    if top & MODEL_KEYS or {"model_type", "text_config"} <= top:
        return "model"
    return None


def _is_plain_deepspeed(root: Node) -> bool:
    """Trainers' own state files have a train_batch_size too, but none of DeepSpeed's sections."""
    others = root.members.keys() - {"train_batch_size", "gradient_accumulation_steps"}
    sections = (root.get(name) for name in ("optimizer", "fp16", "bf16"))
    return "train_batch_size" in root.members and (not others or any(node and node.members for node in sections))


def is_manifest(root: Node) -> bool:
    return {"apiVersion", "kind"} <= root.members.keys()


def compose_blocks(text: str) -> Iterator[tuple[int, list[str]]]:
    """The first line's number and the lines of each Compose file amid other text."""
    return _blocks(text, SERVICES, COMPOSE_TOP, COMPOSE_SERVICE) if "services:" in text else iter(())


def manifest_blocks(text: str) -> Iterator[tuple[int, list[str]]]:
    return _blocks(text, API_VERSION, MANIFEST_TOP, CONTAINERS) if "apiVersion:" in text else iter(())


def _blocks(
    text: str, anchor: re.Pattern[str], top: re.Pattern[str], telling: re.Pattern[str]
) -> Iterator[tuple[int, list[str]]]:
    """The YAML around each `anchor` line, whose other `top` keys are known, if it holds a `telling` line."""
    lines, end = text.split("\n"), 0
    for number, line in enumerate(lines):
        if number < end or not (match := anchor.match(line)):
            continue
        indent, floor = len(match[1]), end
        start, end = number, number + 1
        while end < len(lines) and _belongs(lines[end], indent, top):
            end += 1
        for above in range(number - 1, floor - 1, -1):
            if not _belongs(lines[above], indent, top):
                break
            if top.match(lines[above], indent):
                start = above
        if telling.search("\n".join(lines[start:end])):
            yield start + 1, lines[start:end]


def _belongs(line: str, indent: int, top: re.Pattern[str]) -> bool:
    content = line.lstrip()
    return not content or content[0] == "#" or len(line) - len(content) > indent or bool(top.match(content))
