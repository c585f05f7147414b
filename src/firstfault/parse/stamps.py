"""Reads the time stamps that line formats capture."""

from __future__ import annotations

import re
from datetime import datetime, timezone
from functools import lru_cache

from firstfault.model.time import LEAP_YEAR, Stamp

MILLION = 1_000_000
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
IN_UTC = ("Z", "+00:00", "+0000", " UTC")
_CLOCK = re.compile(r"([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(?:[.,](\d+(?:\.\d+)?))?")
_EPOCH = re.compile(r"(?:0000 00:00:)?(\d{10})(?:\.?(\d+))?")
_NUMBER = re.compile(r"\d+")


@lru_cache(maxsize=256)
def read_stamp(text: str) -> Stamp | None:
    """None for a time of day alone, or a date that cannot be."""
    second, _, fraction = text.replace(",", ".").partition(".")
    fraction = fraction.replace(".", "", 1)
    if second[-3:-2] == ":" and fraction.isdecimal():  # a job's ranks share their seconds
        whole = _read(second)
        return whole and Stamp((whole.seconds * MILLION + int(fraction[:6].ljust(6, "0"))) / MILLION, whole.year)
    return _read(text)


@lru_cache(maxsize=2048)
def _read(text: str) -> Stamp | None:
    if epoch := _EPOCH.fullmatch(text):
        return Stamp.of(datetime.fromtimestamp(float(f"{epoch[1]}.{epoch[2] or 0}"), timezone.utc), utc=True)
    clock = _CLOCK.search(text)
    if not clock or not (day := _midnight(text[: clock.start()], text[clock.end() :])):
        return None
    seconds = day.seconds + int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
    micros = int((clock[4] or "").replace(".", "")[:6].ljust(6, "0"))
    return Stamp((seconds * MILLION + micros) / MILLION, day.year, text.endswith(IN_UTC))


@lru_cache(maxsize=256)
def _midnight(before: str, after: str) -> Stamp | None:
    try:
        year, month, day = _date(before, after)
        return Stamp.of(datetime(year or LEAP_YEAR, month, day), dated=bool(year))
    except (ValueError, IndexError, OverflowError):
        return None


def _date(before: str, after: str) -> tuple[int | None, int, int]:
    parts = _NUMBER.findall(before)
    numbers = [int(part) for part in parts]
    if named := [number for number, name in enumerate(MONTHS, 1) if name in before]:
        return (int(after[-4:]) if after[-4:].isdecimal() else None), named[0], numbers[0]
    if len(parts) == 1:  # glog: [year] month day, run together
        return numbers[0] // 10000 or None, numbers[0] // 100 % 100, numbers[0] % 100
    if len(parts[0]) == 4:
        return numbers[0], numbers[1], numbers[2]
    if len(parts) == 2 or len(parts[2]) == 4:
        month, day = numbers[:2] if numbers[0] <= 12 else numbers[1::-1]
        return (numbers[2] if len(parts) > 2 else None), month, day
    raise ValueError("three two-digit numbers could be in any order")
