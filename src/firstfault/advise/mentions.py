"""The job's own values for the settings that an error, or the check that failed, speaks of."""

from __future__ import annotations

import re

from firstfault.advise.values import shown
from firstfault.job.facts import Facts
from firstfault.model.lazy import lazy_pattern
from firstfault.model.text import Text

MOST_SETTINGS = 3
LONGEST_READ = 2000  # characters

IS = Text("{key} is {value}", "{key} 为 {value}")

# An option, or a name of several words; one plain word would find too many settings.
_NAME = lazy_pattern(r"--[a-z][\w-]+|\b[A-Za-z][A-Za-z\d]*(?:_[A-Za-z\d]+)+\b|\b[a-z]+(?:[A-Z][a-z]+)+\b")


def settings_named(text: str, facts: Facts) -> Text | None:
    """Those whose value the text does not give itself."""
    text = text[:LONGEST_READ]
    names = (name for name in _NAME.findall(text) if not re.search(rf"{name}=\d", text))
    found = {fact.key: fact for name in names if (fact := facts.get(name))}
    news = [
        IS.fill(key=shown(fact.key), value=shown(fact.value))
        for fact in found.values()
        if fact.kind in ("setting", "variable") and not re.search(rf"(?<!\w){re.escape(fact.value)}(?!\w)", text)
    ]
    return Text(", ", "，").join_texts(news[:MOST_SETTINGS]) if news else None
