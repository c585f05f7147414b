"""Makes a rule's wording and one job's values ready for `Text.fill`.

`{port}` stands for a value and `{half(batch)}` for a calculation. `[[ on port {port}]]` is dropped where a value is
unknown; elsewhere an unknown value shows as `PORT`. Between backticks a value is part of a command, and is quoted for
the shell.
"""

from __future__ import annotations

import re
import shlex

from firstfault.knowledge.calculations import TERM, Trusted, Values, names_in, value_of
from firstfault.knowledge.schema import Prose
from firstfault.model.lazy import lazy_pattern
from firstfault.model.text import FORMS, Text

ANY_JOB = {"who": Text("a process", "某进程")}
LONGEST_VALUE = 200

_PLACEHOLDER = re.compile(rf"(?<![$%])\{{({TERM})\}}")
_BRACES = re.compile(rf"{_PLACEHOLDER.pattern}|{FORMS}|[{{}}]")
_OPTIONAL = re.compile(r"\[\[(.*?)\]\]")
_PLURALS = {"was": "were", "is": "are", "has": "have", "does": "do", "its": "their", "it needs": "they need"}
_PLURALS |= {verb: verb[:-1] for verb in ("needs", "lacks", "sees", "uses")}
_OWN_VERB = re.compile(rf"(?:^|that |than )\{{who\}} ({'|'.join(_PLURALS)})\b")
_PRONOUN = re.compile(r" (its|it needs)\b")
_GAP = lazy_pattern(r"(?<=[^\x00-\u2fff]) (?=[^\x00-\u2fff])")
_UNSAFE = re.compile(r"[`\x00-\x1f\x7f-\x9f]")


def terms(template: str) -> list[str]:
    return _PLACEHOLDER.findall(template)


def placeholders(template: str) -> set[str]:
    return {name for term in terms(template) for name in names_in(term)}


def expand(prose: Prose, values: Values) -> Text:
    slots: dict[str, object] = {}
    english, chinese = _with_forms(prose.en), prose.zh or prose.en
    text = Text(_template(english, values, slots), _template(chinese, values, slots)).fill(**slots)
    english = text.strip()
    if prose.en.startswith("{who}"):
        english = english[:1].upper() + english[1:]
    return Text(english, close_gaps(text.zh.strip()))


def outline(prose: Prose) -> Text:
    """The wording with no job in mind."""
    return expand(prose, ANY_JOB)


def close_gaps(chinese: str) -> str:
    """A template leaves a space beside a value, which Chinese wants only if the value is Latin."""
    return _GAP.sub("", chinese) if not chinese.isascii() else chinese


def _with_forms(template: str) -> str:
    """Where `{who}` is the subject, the commonest plurals need not be spelled out."""

    def with_both(found: re.Match[str]) -> str:
        return f"{found[0].removesuffix(found[1])}{{who:{found[1]}|{_PLURALS[found[1]]}}}"

    return _OWN_VERB.sub(with_both, _PRONOUN.sub(with_both, template) if template.startswith("{who} ") else template)


def _template(wording: str, values: Values, slots: dict[str, object]) -> str:
    """The wording as `Text.fill` takes it. Each value gets a slot of its own, since its place decides its quoting."""

    def if_known(part: re.Match[str]) -> str:
        return part[1] if all(value_of(term, values) is not None for term in terms(part[1])) else ""

    kept = _OPTIONAL.sub(if_known, wording)

    def as_field(found: re.Match[str]) -> str:
        term, counted, singular, plural = found.groups()
        if not term and not counted:
            return found[0] * 2
        slot = f"_{len(slots)}"
        slots[slot] = _safe(term, values, kept[: found.start()]) if term else values.get(counted)
        return f"{{{slot}}}" if term else f"{{{slot}:{singular}|{plural}}}"

    return _BRACES.sub(as_field, kept)


def _safe(term: str, values: Values, before: str) -> str:
    name = (*names_in(term), term)[0]
    if (value := value_of(term, values)) is None:
        return name.upper()
    if isinstance(value, Trusted):
        return value

    def inert(text: str) -> str:
        text = _UNSAFE.sub("", text)[:LONGEST_VALUE]
        return _for_shell(text, before.rpartition("`")[2], name) if before.count("`") % 2 else text

    return Text(inert(value), inert(value.zh)) if isinstance(value, Text) else inert(value)


def _for_shell(text: str, command_so_far: str, name: str) -> str:
    quoted = shlex.quote(text)
    inside_quotes = command_so_far.count("'") % 2 or command_so_far.count('"') % 2
    reads_as_option = text.startswith("-") and not text[1:].isdigit()
    return name.upper() if reads_as_option or (inside_quotes and quoted != text) else quoted
