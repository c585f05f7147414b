"""What one message states, by the forms in `knowledge/formats/facts.toml`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import re2
from msgspec import Struct

from firstfault.knowledge.patterns import pattern_set
from firstfault.knowledge.schema import LineFormat
from firstfault.model.facts import FactKind, holds_flags
from firstfault.model.lazy import lazy_pattern
from firstfault.parse.pairs import Found, pairs_in, unquoted

MENTION_REACH = 200  # characters; further on, a long dump may well quote a prompt that sounds like advice
LONGEST_STATEMENT = 4000
LONGEST_LEAD = 3  # words before a line's only pair; with more, it is a sentence that mentions one
SENTENCE = 12  # words around each pair

# What is left of a logger's prefix that no format knows, a tag, or a bullet.
_LEAD = lazy_pattern(
    r"(?:(?:[\w./:\[\]-]+ +(?:[-|]|>>) |\[[^\]=']{1,60}\]:? |[\w.]+\[[\w:]+\] |(?:\w+ )?INFO:? ) *){1,4}|[-*>|]+ +"
)
_PLAIN = lazy_pattern(r"""(\s*)['"]?([a-z]\w*)(?: \.\.+ |=|['" ]?: )([-\w./'"][^\s,=:(){}]*),?""", re.ASCII)
_NESTED = lazy_pattern(r"\[?(?:[\w.]+ ?)?[({].*[=:]|\w+=\S+ \w+=")


class Item(Struct, frozen=True):
    key: str
    value: str
    text: str
    kind: FactKind | None = None


class Statement(Struct, frozen=True):
    column: int
    items: tuple[Item, ...] = ()
    opens: tuple[tuple[int, str], ...] = ()  # keys that the lines indented below belong to, each with its column


class Statements:
    def __init__(self, formats: Sequence[LineFormat]) -> None:
        self._forms = [(form, pattern) for form in formats if form.kind == "statement" for pattern in form.patterns]
        self._mentions = [(form, pattern) for form in formats if form.kind == "mention" for pattern in form.patterns]
        self.read = lru_cache(maxsize=4096)(self._read)

    def _read(self, message: str) -> Statement:
        body = message.lstrip()
        if lead := _LEAD.match(body):
            body = body[lead.end() :]
        column = len(message) - len(body)
        data = body.encode(errors="replace")
        form, captures = self._fit(data) if len(body) <= LONGEST_STATEMENT else (None, {})
        if form is None and not ("=" in body or ":" in body or "--" in body):
            return Statement(column)
        if not (form and form.states) and self._only_mentions(data[:MENTION_REACH]):
            return Statement(column)
        if form is None:
            found = pairs_in(body)
            return _nested(found, body, column) if _is_a_list(found, body) else Statement(column)
        key, value = captures.pop("key", ""), captures.pop("value", None)
        if key and value is None and not captures and not form.states:
            return Statement(column, opens=((column, key),))
        if key and value and not form.states and _NESTED.match(value) and (found := pairs_in(value)).pairs:
            return _nested(found, value, column, key)
        items = [Item(name, unquoted(text), body, form.states) for name, text in captures.items()]
        if key:
            items.append(Item(key, "set" if value is None else unquoted(value), body, form.states))
        return Statement(column, (*items, *(inner for item in items for inner in _within(item))))

    def _fit(self, body: bytes) -> tuple[LineFormat | None, dict[str, str]]:
        for index in sorted(self._all_forms.Match(body) or ()):
            form, pattern = self._forms[index]
            if not _is_excepted(form, body):
                expression, names = _compiled(pattern)
                groups = zip(names, expression.match(body).groups(), strict=True)
                return form, {name: text.decode(errors="replace") for name, text in groups if name and text is not None}
        return None, {}

    def _only_mentions(self, body: bytes) -> bool:
        return any(not _is_excepted(self._mentions[index][0], body) for index in self._all_mentions.Match(body) or ())

    @cached_property
    def _all_forms(self) -> Any:
        return pattern_set(tuple(pattern for _, pattern in self._forms), anchored=True)

    @cached_property
    def _all_mentions(self) -> Any:
        return pattern_set(tuple(pattern for _, pattern in self._mentions), anchored=False)


def _is_excepted(form: LineFormat, body: bytes) -> bool:
    return bool(form.unless and _compiled("|".join(form.unless))[0].search(body))


@cache
def _compiled(pattern: str) -> tuple[Any, list[str]]:
    """With the name of each group. On bytes, RE2 is spared converting offsets."""
    expression = re2.compile(pattern.encode())
    names = {group: name.decode() for name, group in expression.groupindex.items()}
    return expression, [names.get(group + 1, "") for group in range(expression.groups)]


def plain_statement(message: str) -> Statement | None:
    """Most lines of most dumps hold one plain key and one word, which needs no format and a tenth of the time."""
    if found := _PLAIN.fullmatch(message):
        column, key, value = found.end(1), found[2], found[3]
        return Statement(column, (Item(key, unquoted(value), message[column : found.end(3)]),))
    return None


def _is_a_list(found: Found, body: str) -> bool:
    if not found.pairs:
        return bool(found.unclosed)
    if len(found.pairs) == 1:
        _, _, start, end = found.pairs[0]
        return len(body[:start].split()) <= LONGEST_LEAD and len(body[end:].split()) <= 1
    return body.count(" ") < SENTENCE * len(found.pairs)


def _nested(found: Found, text: str, column: int, under: str = "") -> Statement:
    path = f"{under}." if under and " " not in under else ""
    items = tuple(Item(path + key, value, text[start:end]) for key, value, start, end in found.pairs)
    return Statement(column, items, tuple((column + start, name) for start, name in found.unclosed))


def _within(item: Item) -> Iterator[Item]:
    """A command holds settings, and so does a variable that collects its flags."""
    if item.kind == "command" or holds_flags(item.value):
        text = item.value.lstrip("(")
        yield from (Item(key, value, text[start:end]) for key, value, start, end in pairs_in(text).pairs)
