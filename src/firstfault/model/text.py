"""Wording in both of the product's languages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Literal

Language = Literal["en", "zh"]

FORMS = r"\{(\w+):([^{}|]*)\|([^{}|]*)\}"
_FORMS = re.compile(FORMS)
_SEVERAL = re.compile(r"ranks |(?!1$)\d|[^,]*,")


class Text(str):
    """An English string that carries its Chinese translation in `zh`."""

    zh: str

    def __new__(cls, en: str, zh: str) -> Text:
        text = super().__new__(cls, en)
        text.zh = zh
        return text

    def __reduce__(self) -> tuple[type[Text], tuple[str, str]]:
        return type(self), (self.say("en"), self.zh)

    def say(self, language: Language) -> str:
        return self.zh if language == "zh" else str.__str__(self)

    def fill(self, **values: object) -> Text:
        """Put values into the `{placeholders}`; a value that is itself a Text goes in translated."""
        chinese = {name: value.zh if isinstance(value, Text) else value for name, value in values.items()}
        return Text(_agreeing(self, values).format(**values), _agreeing(self.zh, values).format(**chinese))

    def join_texts(self, parts: Iterable[Text]) -> Text:
        listed = list(parts)
        return Text(self.join(listed), self.zh.join(part.zh for part in listed))


class Secondary(Text):
    """A remark or step that is true, but that the short report can do without."""


def secondary(text: Text) -> Text:
    return Secondary(text, text.zh)


def verbatim(value: object) -> Text:
    """Something that reads the same in both languages, such as a name or a quotation."""
    return Text(str(value), str(value))


def _agreeing(template: str, values: Mapping[str, object]) -> str:
    """Chooses the form in `{count:rank|ranks}` or `{who:it|they}`: the second for a list, or any count but one."""
    if "|" not in template:
        return template
    return _FORMS.sub(lambda forms: forms[3 if _SEVERAL.match(str(values.get(forms[1]))) else 2], template)
