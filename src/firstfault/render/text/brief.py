"""What the short report leaves to `-v`, however much room there is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from firstfault.model.evidence import Evidence
from firstfault.model.report import Cause, Code, Consequence
from firstfault.model.text import Secondary, Text
from firstfault.render.escape import printable
from firstfault.render.quotes import message_of

_CODE = r"\w{5,}"  # a shorter one may stand in a line by chance
_PATH_IN_BRACKETS = r" ?[(（]([^\s()（）`]*/[^\s()（）`]*)[)）]"


def foremost(texts: Iterable[Text]) -> list[Text]:
    return [text for text in texts if not isinstance(text, Secondary)]


def without_repeats(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Leaves out lines that only pass on the first one's message, or only head one, as `MemoryError:` does."""
    gist = message_of(evidence[0].text)[:60] if evidence else ""
    telling = (each for each in evidence[1:] if not each.text.strip().removesuffix(":").isidentifier())
    return [*evidence[:1], *(each for each in telling if gist not in printable(each.text))]


def own_codes(cause: Cause, consequences: Sequence[Consequence]) -> list[Code]:
    """Once a rule has explained the fault, its own code adds nothing, nor one that only a consequence prints."""

    def printed(code: Code, lines: Iterable[Evidence]) -> bool:
        return any(code.code in re.findall(_CODE, line.text) for line in lines)

    later = [each.evidence for each in consequences] if cause.rule else []
    codes = (code for code in cause.codes if not isinstance(code.meaning, Secondary))
    return [code for code in codes if printed(code, cause.evidence) or not printed(code, later)]


def without_paths_in(earlier: Sequence[Text], text: Text) -> Text:
    """Less each path in brackets that was given `earlier`."""
    given = {word.rstrip(".,;") for each in earlier for word in re.findall(r"[^\s()`]+", each)}

    def less(said: str) -> str:
        return re.sub(_PATH_IN_BRACKETS, lambda found: "" if found[1] in given else found[0], said)

    return Text(less(text), less(text.zh))


def telling_consequences(cause: Cause, consequences: Sequence[Consequence]) -> list[Consequence]:
    """What else failed. Failing that, one line of what came next; passing the fault on is nothing new."""
    victims = [each for each in consequences if each.role == "victim"]
    of_others = [each for each in consequences if not {*each.ranks} <= {*cause.ranks}]
    return victims or (of_others or [each for each in consequences if each.role != "wrapper"])[:1]
