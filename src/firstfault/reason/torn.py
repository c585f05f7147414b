"""Ranks that raise together cut into each other's lines, and a launcher's buffer may cut one short."""

from __future__ import annotations

import re
from bisect import bisect_right
from operator import attrgetter

from msgspec.structs import replace

from firstfault.reason.incidents import Incident

RUN_INTO = re.compile(r"[\w.]*Error(?:[A-Za-z]|:   )")
_CODE = attrgetter("code")


def with_torn_marked(incidents: list[Incident]) -> list[Incident]:
    """A line is torn where a whole copy exists. It is then of that copy's kind."""
    raised = {incident.event.message: incident for incident in incidents if incident.event.exception}
    garbled = {message for message, piece in raised.items() if _is_garbled(piece)}
    whole = {message: copy for message, copy in raised.items() if not (copy.outlived or message in garbled)}
    messages, types = sorted(whole), {copy.event.exception or "": copy for copy in whole.values()}
    kinds = {}
    for message, piece in raised.items():
        if message in garbled:
            copies = [copy for name, copy in types.items() if name in message]
        else:
            place = bisect_right(messages, message)
            copies = [whole[longer] for longer in messages[place : place + 1] if longer.startswith(message)]
        if copies and copies[0].insight >= piece.insight:
            kinds[message] = copies[0].kind
    if not kinds:
        return incidents
    return [replace(i, torn=True, kind=kinds[i.event.message]) if i.event.message in kinds else i for i in incidents]


def _is_garbled(incident: Incident) -> bool:
    """Another rank's source or type stands before, in or after it."""
    message, name = incident.event.message, incident.event.exception or ""
    endings = (name, *filter(None, map(_CODE, incident.event.stack)))
    stray = ": : " in message or '  File "' in message or "Traceback (" in message or RUN_INTO.match(message)
    return bool(stray) or not message.startswith(name) or message.rstrip(":").endswith(endings)
