"""The settings in a config file or a pasted post, for `diagnose` to name in its advice. Cheap to import."""

from __future__ import annotations

from collections.abc import Iterator

from firstfault.model.findings import Finding, Setting
from firstfault.model.lazy import lazy_pattern
from firstfault.preflight.reading.kinds import compose_blocks, json_kind, may_hold_json_config
from firstfault.preflight.reading.node import Source

YAML_SETTING = lazy_pattern(r"""\s*(?:-\s+["']?(?P<variable>\w+)=|(?:-\s+)?(?P<key>[\w.-]+):\s)(?P<value>.*)""")


def find_settings(text: str) -> list[Setting]:
    """Every value of the MindIE, DeepSpeed, model, rank-table and Compose configs in `text`, in order."""
    text = text.removeprefix("\ufeff")
    return sorted([*_json_settings(text), *_compose_settings(text)], key=lambda setting: setting.line)


def check_text(text: str, name: str) -> list[Finding]:
    """The findings that need neither the host nor another file, with lines counted in `text`."""
    from firstfault.preflight.checkup import check_source

    return check_source(Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n")))


def _json_settings(text: str) -> Iterator[Setting]:
    if not may_hold_json_config(text):
        return
    from firstfault.preflight.reading.jsontext import json_blocks

    for block in json_blocks(Source(text=text)):
        if json_kind(block.root):
            for name, node in block.root.walk():
                if (written := node.written) is not None:
                    yield Setting(name, node.value if isinstance(node.value, str) else written, node.line)


def _compose_settings(text: str) -> Iterator[Setting]:
    for first, lines in compose_blocks(text):
        for number, line in enumerate(lines, first):
            if match := YAML_SETTING.match(line):
                value = match["value"].partition(" #")[0].strip()
                if value.strip("|>+-"):
                    yield Setting(match["key"] or match["variable"], value.strip("\"'"), number)
