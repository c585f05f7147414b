"""Any result as JSON, with its wording in one language."""

from __future__ import annotations

import re

import msgspec

from firstfault.model.text import Language
from firstfault.render.escape import STEERING

_STEERING = re.compile(f"[{STEERING}]")


def to_json(value: object, language: Language = "en", *, indent: int = 2) -> str:
    return json_bytes(value, language, indent=indent).decode()


def json_bytes(value: object, language: Language = "en", *, indent: int = 2) -> bytes:
    """JSON is also read in terminals, so what could steer one is written as an escape, which parsers undo."""
    encoded = msgspec.json.encode(value, enc_hook=lambda text: text.say(language))
    encoded = _STEERING.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded.decode()).encode()
    return msgspec.json.format(encoded, indent=indent)
