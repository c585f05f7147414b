"""Tells a log from the other things that lie in a job's folder."""

from __future__ import annotations

import io
import re
from codecs import BOM_UTF8

from firstfault.model.report import Skipped
from firstfault.model.text import Text
from firstfault.sources import limits, reasons, sniff
from firstfault.sources.encoding import as_utf8, narrow, needs_recoding
from firstfault.sources.glance import may_be_export
from firstfault.sources.items import Dump, Form, Inspected, Item, Log, Loss, Paper
from firstfault.sources.names import NOTEBOOK, TABLES, is_script, suffix_of, why_not_file
from firstfault.sources.stream import Stream

_CONFIG = ("json", "yaml", "yml")
_RECORDS = ("jsonl", "ndjson")
_STRUCTURED = (*_CONFIG, *_RECORDS, *TABLES, NOTEBOOK)
_SHEBANG = re.compile(rb"#![^\n]{0,80}sh\b")
_BLANK = b"\0 \t\r\n"


def needs_closer_look(name: str) -> bool:
    return not name.endswith(".log") and (suffix_of(name) in _STRUCTURED or is_script(name))


def ordinary_log(name: str, data: bytes, encoding: str) -> Log | None:
    """What `classify` would make of a whole small file that needs no closer look, where that is plain at a glance."""
    if not sniff.is_ordinary(data) or narrow(encoding) != encoding or may_be_export(data):
        return None
    return Log(name, io.BytesIO(data), encoding, data)


def classify(name: str, stream: Stream, encoding: str, named: bool) -> Item:
    """`stream` is neither compressed nor an archive."""
    head = stream.peek(limits.SMALL_FILE + 1)
    if codec := needs_recoding(head, encoding):
        stream, encoding = as_utf8(stream, codec), "utf-8"
        head = stream.peek(limits.SMALL_FILE + 1)
    if sniff.is_inspection(head.removeprefix(BOM_UTF8)):
        data = stream.read(limits.DUMP + 1).removeprefix(BOM_UTF8)
        return Inspected(name, data) if len(data) <= limits.DUMP else Loss(name, reasons.LARGE_RECORD)
    if sniff.is_dump(head):
        data = stream.read(limits.DUMP + 1)
        return Dump(name, data) if len(data) <= limits.DUMP else Loss(name, reasons.LARGE_DUMP)
    if reason := sniff.why_not_text(head):
        return (Loss if reason is reasons.UNSUPPORTED else Skipped)(name, reason)
    while head.startswith(b"\0"):
        if stream.tell() > limits.LEADING_NULS:
            return Loss(name, reasons.ONLY_NULS)
        stream.read(len(head) if head == bytes(len(head)) else len(head) - len(head.lstrip(b"\0")))
        head = stream.peek(limits.SMALL_FILE + 1)
    small = len(head) <= limits.SMALL_FILE
    if small and not head.lstrip(_BLANK):
        return Skipped(name, reasons.EMPTY)

    suffix, encoding = suffix_of(name), narrow(encoding)
    if not named and (is_script(name) or (not suffix and _SHEBANG.match(head))):
        reason = why_not_file(name.rpartition("/")[2]) or reasons.CODE
        return Paper(name, reason, head, encoding) if len(head) <= limits.SCRIPT else Skipped(name, reason)
    doubt = sniff.why_not_plain(head)
    form = None if doubt else _export_form(head, suffix, encoding, named)
    if not doubt and not form:
        doubt = _why_not_log(head, suffix, small)
    if doubt is reasons.UNMARKED_UTF16:
        return Loss(name, doubt)
    if doubt and doubt is not reasons.CONFIG and not named:
        return Skipped(name, doubt)
    if not small:
        return Log(name, stream, encoding, doubt=doubt, start=head, form=form)
    return Log(name, io.BytesIO(head), encoding, head, doubt is reasons.CONFIG, doubt, form=form)


def _export_form(head: bytes, suffix: str, encoding: str, named: bool) -> Form | None:
    if suffix not in TABLES and not may_be_export(head):
        return None
    from firstfault.sources.exports.forms import export_form

    return export_form(head.decode(encoding, "replace"), may_be_data=suffix in _STRUCTURED and not named)


def _why_not_log(head: bytes, suffix: str, small: bool) -> Text | None:
    if not suffix and head.startswith(b"#!"):
        return reasons.CODE
    if sniff.is_web_page(head):
        return reasons.WEB_PAGE
    if sniff.is_report(head):
        return reasons.REPORT
    if suffix not in _STRUCTURED or sniff.is_json_log(head) or sniff.is_trainer_log(head):
        return None
    if suffix == NOTEBOOK:
        return reasons.CODE
    return reasons.CONFIG if small and suffix in _CONFIG else reasons.DATA
