"""What a file's first bytes say."""

from __future__ import annotations

import re

from firstfault.model.lazy import lazy_pattern
from firstfault.model.text import Text
from firstfault.sources import reasons

_SAMPLE = 1024
_CONTROLS = bytes(set(range(1, 32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_UTF16 = lazy_pattern(rb"(?:[\t-~]\0){12}")
_BINARY = lazy_pattern(
    rb"\x7fELF|\x89PNG|\xff\xd8\xff|GIF8[79]a|%PDF-|\x93NUMPY|\x89HDF|PAR1\x15|ARROW1\0|GGUF.\0|SQLite format 3\0"
    rb"|\x80[\x02-\x05]|\0\x05\x16\x07|\0\0\0\x01Bud1|....\0\0\0\0\{\"",
    re.DOTALL,
)
_FOREIGN_ARCHIVE = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\x04\x22\x4d\x18", b"\x1f\x9d", b"\x89LZO")
_FIRST_IN_ZIP = (
    (lazy_pattern(rb"(?:[^/]*/)?(?:data\.pkl|byteorder|\.format_version|\.data/.*|data/\d+)"), reasons.CHECKPOINT),
    (lazy_pattern(rb".*\.npy"), reasons.DATA),
    (lazy_pattern(rb"\[Content_Types\]\.xml|mimetype|(?:_rels|docProps|word|xl|ppt)/.*"), reasons.DOCUMENT),
)
_DUMP_KEY = lazy_pattern(rb"pg_config|entries")
_JSON_DUMP_KEY = lazy_pattern(rb'"(?:pg_config|collective_seq_id|profiling_name)"\s*:')
_RECORD_KEY = lazy_pattern(rb'[{,]\s*"firstfault_inspection"\s*:')
_LISTING = lazy_pattern(rb"rank [\d, -]+, innermost first\r?\n")
_RAS_TEXT = lazy_pattern(rb"Job summary\s+={11}\s+Nodes|Communicators\.\.\. \([\d.]+s\)\s+={13}")
_RAS_JSON = lazy_pattern(rb'\s*\{\s*"nccl_version"[^][]*"communicators"')
_RECORD_TEXT = lazy_pattern(rb'"(?:log|msg|message|event|textPayload)"\s*:\s*"', re.IGNORECASE)
_RECORD_FRAME = lazy_pattern(
    rb'"(?:level|levelname|severity|priority|stream|time|asctime|ts|[@_a-z]*timestamp)"\s*:', re.IGNORECASE
)
_STEP = lazy_pattern(rb'"\w*(?:steps?|iter|iteration|epoch)"\s*:\s*"?\d')
_LOSS = lazy_pattern(rb'"[^"]{0,40}loss[^"]{0,40}"\s*:\s*"?(?:[-\d]|nan|inf)', re.IGNORECASE)
_JSON_REPORT = lazy_pattern(rb'\{\s*"schema":\s*\d+,\s*"(?:outcome|job|jobs)"')
_REPORT_START = tuple(start.encode() for start in ("FAILED: ", "NO FAILURE: ", "作业失败：", "未发现故障：", "## "))
_TELLING_STARTS = (b"#", b"<!", b"<h", b"<H", b"%PDF", b"GIF8", b"BZh", b"(\xb5", *_REPORT_START)
_REPORT_END = lazy_pattern(
    r"Read (?:\d+ files? \(|no logs)|已读取 \d+ 个文件|未读取任何日志|\*(?:Written by|由) firstfault ".encode()
)


def is_ordinary(head: bytes) -> bool:
    """A quick yes for most logs: text that none of the closer looks below would find anything in."""
    sample = head[:_SAMPLE]
    if not b"!" <= sample[:1] <= b"z" or sample.startswith(_TELLING_STARTS) or is_inspection(sample):
        return False
    return 0 not in sample and sample.translate(None, _CONTROLS) == sample


def archive_of(head: bytes) -> str | None:
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    return "tar" if head.startswith((b"ustar\0", b"ustar  \0"), 257) else None


def why_not_zip(head: bytes) -> Text | None:
    """Checkpoints, arrays and office documents are zip files too."""
    if head.startswith(b"PK\x05\x06"):
        return reasons.EMPTY
    first = head[30 : 30 + int.from_bytes(head[26:28], "little")]
    return next((reason for pattern, reason in _FIRST_IN_ZIP if pattern.fullmatch(first)), None)


def is_dump(head: bytes) -> bool:
    if head.startswith(b"\x80\x02}"):
        return bool(_DUMP_KEY.search(head, 0, _SAMPLE))
    return head.startswith(b"{") and bool(_JSON_DUMP_KEY.search(head, 0, 16 * _SAMPLE))


def is_inspection(head: bytes) -> bool:
    """A record of live processes, the stacks that `run` listed, or NCCL's own status."""
    is_record = head[:_SAMPLE].lstrip().startswith(b"{") and _RECORD_KEY.search(head, 0, 16 * _SAMPLE)
    return bool(is_record or _LISTING.match(head, 0, _SAMPLE)) or is_ras_status(head)


def is_ras_status(head: bytes) -> bool:
    """The text may follow the command that asked for it."""
    is_text = b"=====" in head[:_SAMPLE] and _RAS_TEXT.search(head, 0, _SAMPLE)
    return bool(is_text or _RAS_JSON.match(head, 0, _SAMPLE))


def why_not_text(head: bytes) -> Text | None:
    """Formats that say plainly what they are."""
    if head.startswith(_FOREIGN_ARCHIVE):
        return reasons.UNSUPPORTED
    return reasons.BINARY if _BINARY.match(head) else None


def why_not_plain(head: bytes) -> Text | None:
    """Random bytes are one tenth control characters. Runs of NUL bytes do not count: real logs have them."""
    sample = head[:_SAMPLE]
    if b"\0" in sample:
        if _UTF16.search(sample) and sample.count(0) * 3 > len(sample):
            return reasons.UNMARKED_UTF16
        sample = sample.replace(b"\0", b"")
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    return reasons.BINARY if controls * 25 > len(sample) else None


def is_json_log(head: bytes) -> bool:
    """Whether the first lines are a logger's records, and not a data set's."""
    lines = head[: 32 * _SAMPLE].split(b"\n", 8)[:8]
    return any(line.startswith(b"{") and _RECORD_TEXT.search(line) and _RECORD_FRAME.search(line) for line in lines)


def is_trainer_log(head: bytes) -> bool:
    """Whether several of the first lines tell a step and a loss. MMCV's very first holds the whole configuration."""
    lines = head[: 256 * _SAMPLE].split(b"\n", 16)[:16]
    records = [line for line in lines if line.startswith(b"{") and len(line) < 16 * _SAMPLE]
    return sum(bool(_STEP.search(record) and _LOSS.search(record)) for record in records) > 1


def is_web_page(head: bytes) -> bool:
    """What a URL gives for a folder, or in place of a log that needs a login."""
    return head[:14].lower().startswith((b"<!doctype html", b"<html"))


def is_report(head: bytes) -> bool:
    """One of ours, saved beside the logs. The lines that it quotes would be found a second time."""
    if head.startswith(_REPORT_START):
        return bool(_REPORT_END.match(head.rstrip().rpartition(b"\n")[2]))
    return bool(_JSON_REPORT.match(head))
