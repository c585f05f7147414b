"""Making a quoted log line short enough to read, without losing its message."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from firstfault.model.evidence import Evidence
from firstfault.render.cells import ELLIPSIS, cell_width, clip, fold
from firstfault.render.escape import printable

# What loggers put before a message, by shape alone.
_HEADER = re.compile(
    r"""(?:
        [\s:|-]+
      | \d{1,3}%\|[^|]{0,400}\|\ *\d+/\d+\ (?=\[)  # a bar that the message was printed after
      | ^\d{1,6}:(?=\s)                                  # srun's label
      | \[(?!Errno)(?:[^][]|\[[^][]*\]){0,160}\]        # [rank3], [2025-01-02 03:04:05], [file.cc:12]
      | [\w-]*\([^()]{0,80}\d[^()]{0,80}\)(?::(?=\S))?(?=[\s:\d(\[])  # (Worker pid=7), RUNTIME(12,python)
      | \d+[:/-]\d[\d:./,TZ+-]*(?=[\s\[])                # dates and times
      | [A-Z]{1,2}\d{4,8}(?=:?\ ?\[|\ \d)                # a level or code before the stamp
      | (?<=\])\d+(?=\s) | \d+(?=\s+(?:\[|\S+:\d+\]))     # a pid, unlike a number that starts the message
      | (?<=\]\ )[\w:~]{1,80}(?:\(\))?\](?=\s)            # a function after its [file.cc:12]
      | (?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL|FATAL)\b
      | [\w./-]+\.\w{1,4}:\d+[\]:]?(?=\s)               # file.cc:12]
    )+""",
    re.VERBOSE,
)
_TRAILER = re.compile(r"(?:\[[A-Z]+:[^][]{0,80}\]){2,5}$")  # [FUNC:run][FILE:a.cc][LINE:12]
_SHORTEST_MESSAGE = 12
_SENTENCE_END = re.compile(r"(?<=\.) +(?=[A-Z])")
_PARTICULAR = re.compile(r"""\d|["`]|\B'|: """)  # a figure, a name or a reason, unlike a library's stock advice
_DATA = r"""(?:(?:"[^"]{0,200}"|'[^']{0,200}')[][{},:. \d]{1,16}){12,}"""  # a list of arguments, or a table as JSON
_LONG_ID = r"\b([\da-f]{8})[\da-f]{24,}\b"
_GUESSES = r"\b(?:reasons|causes)\b[^.:]{0,20}[.:] (?=\(?1\) )"  # then `1) this, or 2) that`
DATA_SHOWN = 120  # characters
LONG_MESSAGE = 300  # characters
FIRST_LINE_ROWS, FURTHER_ROWS, LAST_ROWS = 9, 5, 2  # of the first fault's message


class Line(NamedTuple):
    """`cited` tells the message from its neighbours. Its further lines have no number: others may stand between."""

    number: int | None
    text: str
    cited: bool


def place(evidence: Evidence) -> str:
    return f"{file_name(evidence.file)}:{evidence.line}"


def file_name(file: str) -> str:
    return "<stdin>" if file == "-" else printable(file)


def with_neighbours(evidence: Evidence) -> list[Line]:
    """The quoted message among the lines around it."""
    own = further_lines(evidence)
    rest = [Line(None, text, index < len(own)) for index, text in enumerate(evidence.rest)]
    before = enumerate(evidence.before, evidence.line - len(evidence.before))
    after = () if rest else enumerate(evidence.after, evidence.line + 1)
    return [
        *(Line(number, text, False) for number, text in before),
        Line(evidence.line, evidence.text, True),
        *rest,
        *(Line(number, text, False) for number, text in after),
    ]


def further_lines(evidence: Evidence) -> tuple[str, ...]:
    """Those that surely go on with the message: up to the last that is indented or follows a colon."""
    if evidence.text.rstrip().endswith(":"):
        return evidence.rest
    pairs = enumerate(zip((evidence.text, *evidence.rest), evidence.rest, strict=False), 1)
    ends = (count for count, (above, line) in pairs if line[:1].isspace() or above.rstrip().endswith(":"))
    return evidence.rest[: max(ends, default=0)]


def message_of(line: str) -> str:
    """The line without what the logger put around it."""
    line = _TRAILER.sub("", printable(line).strip()).rstrip()
    header = _HEADER.match(line)
    return line[header.end() :] if header and len(line) - header.end() >= _SHORTEST_MESSAGE else line


def shorten(line: str, width: int, rows: int) -> list[str]:
    """At most `rows` lines of `width`. The logger's header goes first, then the end of the message."""
    shown = _in_place_of(line, message_of(line), width)
    lines = fold(shown, width)
    if len(lines) > rows:
        for whole in lines[: rows - 1]:
            shown = shown.removeprefix(whole).lstrip()
        lines[rows - 1 :] = [clip(shown, width)]
    return lines


def telling_lines(evidence: Evidence) -> list[str]:
    """A message with its further lines. A long one loses its closing generalities and the bulk of its data."""
    message = message_of(evidence.text)
    sentences = (
        _SENTENCE_END.split(_without_bulk(_without_guesses(message))) if len(message) > LONG_MESSAGE else [message]
    )
    kept = max((count for count, each in enumerate(sentences, 1) if _PARTICULAR.search(each)), default=len(sentences))
    first = " ".join([*sentences[:kept], ELLIPSIS] if sentences[kept:] else sentences)
    return [first, *(printable(line).rstrip() for line in _before_advice(evidence) if _says_something(line))]


def _without_guesses(message: str) -> str:
    """Of a numbered list of what may be wrong, and what follows it, only sentences with a figure of their own stay."""
    if not (opening := re.search(_GUESSES, message)):
        return message
    sentences = _SENTENCE_END.split(message[opening.end() :])
    figures = (each for each in sentences if re.search(r"\d", each) and not re.search(r"\b\d\) ", each))
    return " ".join([message[: opening.end()] + ELLIPSIS, *figures])


def _without_bulk(message: str) -> str:
    def start_of(data: re.Match[str]) -> str:
        closing = data[0][len(data[0].rstrip("]},. ")) :]
        return clip(data[0].removesuffix(closing), DATA_SHOWN) + closing

    return re.sub(_LONG_ID, rf"\1{ELLIPSIS}", re.sub(_DATA, start_of, message))


def _before_advice(evidence: Evidence) -> tuple[str, ...]:
    """The further lines, up to a numbered list under a heading of its own: what a library tells everyone to try."""
    lines = further_lines(evidence)
    pairs = enumerate(pairwise(map(str.strip, lines)))
    return lines[: next((at for at, (above, line) in pairs if above.endswith(":") and line.startswith("1. ")), None)]


def _says_something(line: str) -> bool:
    return any(map(str.isalnum, line)) and not line.rstrip().endswith(": <N/A>")


def telling_rows(evidence: Evidence, width: int) -> list[str]:
    """The same in rows of `width`. Where there are very many, those in the middle go."""
    message, *further = telling_lines(evidence)
    first = _both_ends(fold(_in_place_of(evidence.text, message, width), width), FIRST_LINE_ROWS)
    return [*first, *_both_ends([row for line in further for row in fold(line, width)], FURTHER_ROWS)]


def _both_ends(rows: list[str], most: int) -> list[str]:
    return rows if len(rows) <= most else [*rows[: most - LAST_ROWS - 1], ELLIPSIS, *rows[-LAST_ROWS:]]


def _in_place_of(line: str, message: str, width: int) -> str:
    """The whole line if it fits, or else its message, with a sign of any header that went."""
    line = printable(line).strip()
    if cell_width(line) <= width:
        return line
    return message if line.startswith(message[:_SHORTEST_MESSAGE]) else f"{ELLIPSIS} {message}"


def path_within(path: str, width: int) -> str:
    """The path less as many of its first folders as it takes to fit. The file's name always stays."""
    path = printable(path)[-4096:]
    ends = [ELLIPSIS + path[slash.start() :] for slash in re.finditer(r"[/\\]", path) if slash.start()]
    return next((each for each in (path, *ends) if cell_width(each) <= width), ends[-1] if ends else path)
