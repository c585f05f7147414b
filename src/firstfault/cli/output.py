"""Where results and complaints go, and how they may look there."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import click

from firstfault.model.errors import InputError
from firstfault.model.text import Language, Text
from firstfault.render.escape import printable

CANNOT_WRITE = Text("cannot write {path}: {reason}", "无法写入 {path}：{reason}")
STANDARD_OUTPUT = Text("standard output", "标准输出")
IS_INPUT = Text(
    "{path} is one of the inputs, and would be overwritten; give --output another name",
    "{path} 是输入文件之一，写入会将其覆盖；请为 --output 另取名称",
)
PLAIN_WIDTH, WIDEST = 80, 120


def wants_colour(stream: TextIO | None) -> bool:
    return bool(stream and stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb")


def width_of(stream: TextIO | None) -> int:
    """Output that is not for a terminal is the same everywhere."""
    if not (stream and stream.isatty()):
        return PLAIN_WIDTH
    return min(os.get_terminal_size(stream.fileno()).columns or PLAIN_WIDTH, WIDEST)


def screen(output: Path | None) -> TextIO | None:
    """The stream that a result goes to, unless it goes to a file."""
    return None if output else sys.stdout


def spare_inputs(output: Path | None, paths: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse to write over one of these files, under whatever name."""
    for path in paths if output and output.is_file() else ():
        with suppress(OSError, ValueError):
            if output and os.path.samestat(output.stat(), os.stat(0 if path == "-" else path)):  # noqa: PTH116
                raise InputError(IS_INPUT.fill(path=output))


def spare_logs(output: Path | None, paths: Iterable[str]) -> None:
    """Nor over what a search of these folders would read. An earlier report is not read, and may be replaced."""
    if not (output and output.is_file() and any(Path(path).resolve() in output.resolve().parents for path in paths)):
        return
    from firstfault.sources import limits, names, sniff

    with output.open("rb") as file:
        head = file.read(limits.SMALL_FILE)
    if head and not (names.why_not_file(output.name) or sniff.is_report(head) or sniff.is_web_page(head)):
        raise InputError(IS_INPUT.fill(path=output))


def deliver(text: str | bytes, output: Path | None = None) -> None:
    """Write a result as UTF-8, whatever the locale says. A reader that stops early, such as `head`, is no error."""
    data = text if isinstance(text, bytes) else text.rstrip("\n").encode(errors="replace")
    try:
        if output:
            with output.open("wb") as file:
                file.writelines((data, b"\n"))
        elif sys.stdout:
            click.echo(data, nl=False)
            click.echo(b"")  # apart, since the JSON of a large job is too long to copy
        else:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    except OSError as error:
        if sys.stdout and not output:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails too
        if not isinstance(error, BrokenPipeError):
            raise InputError(CANNOT_WRITE.fill(path=output or STANDARD_OUTPUT, reason=error.strerror)) from None


def complain(message: Text, language: Language) -> None:
    """Write to standard error. Messages hold file names, so they are escaped, and later lines are indented."""
    lines = map(printable, message.say(language).split("\n"))
    with suppress(OSError):
        click.echo(("firstfault: " + "\n  ".join(lines)).encode(), err=True)
