"""Writes observations as the lines that a baseline stores.

The lines are a stored format, though they look like prose. A change to their spelling, or to the limits below, would
show as a change of behaviour in every user's gate.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import groupby
from typing import Any, Literal

from tck.core.observations import Call, Evaluation, Event, Observation
from tck.core.redaction import HIDDEN, REDACTED
from tck.core.values import Opaque, encode
from tck.suite.scenarios import digest

# What a failed scenario got: a wrong answer, a specific error, or none (a general error, an exception or a hang).
Response = Literal["wrong", "error", "none", "unknown"]

_MAX_LINES = 8
_MAX_VALUE = 60


def behaviour(observations: Iterable[Observation]) -> list[str]:
    """Returns a line for each observation. Repeats are counted, and a long list ends with a digest of the rest."""
    lines = []
    for line, repeats in groupby(map(_line, observations)):
        count = sum(1 for _ in repeats)
        lines.append(line if count == 1 else f"{line} ({count} times)")
    rest = lines[_MAX_LINES:]
    return lines if len(rest) < 2 else [*lines[:_MAX_LINES], f"and {len(rest)} more #{digest(rest, 8)}"]


def is_partly_hidden(lines: Iterable[str]) -> bool:
    return any(REDACTED in line or _value(Opaque(HIDDEN, "")) in line for line in lines)


def _line(seen: Observation) -> str:
    if isinstance(seen, Evaluation):
        return _evaluation(seen)
    return _event(seen) if isinstance(seen, Event) else _call(seen)


def _evaluation(seen: Evaluation) -> str:
    asked = f"{seen.request.type} {seen.request.flag}"
    if seen.raised:
        return f"{asked} raised"
    return f"{asked} = {_value(seen.value)}" + _details(
        variant=seen.variant,
        reason=seen.reason,
        error=seen.error_code,
        message="present" if seen.error_message else None,
        # Its values may be times, hosts and request ids.
        metadata=_names(seen.metadata),
        altered=_names(list(seen.altered)),
    )


def _event(seen: Event) -> str:
    return f"{seen.kind} event" + _details(flags=_names(seen.flags_changed), error=seen.error_code)


def _call(seen: Call) -> str:
    if seen.raised:
        return f"{seen.name} raised" + _details(error=seen.error_code)
    return f"{seen.name} = {_value(seen.result)}" if seen.has_steady_result else f"{seen.name} returned"


def _details(**details: Any) -> str:
    return "".join(
        f", {name} {_short(detail) if isinstance(detail, str) and detail else _value(detail)}"
        for name, detail in details.items()
        if detail is not None
    )


def _names(collection: Any) -> str | None:
    if not isinstance(collection, (dict, list)):
        return None if collection is None else "malformed"
    return "+".join(sorted(name if isinstance(name, str) else _value(name) for name in collection)) or None


def _value(value: Any) -> str:
    """Writes a value so that True, 1 and 1.0 differ, with single quotes, which need no escapes in the file."""
    text = json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"), default=_unusual)
    return _short(text if "'" in text else text.replace('"', "'"))


def _unusual(value: Any) -> Any:
    if not isinstance(value, Opaque):
        return encode(value)
    # What was too long to record has a digest, which is as steady as the value.
    _, mark, value_digest = value.text.partition(" #")
    return {"$opaque": value.type if value.is_recorded else f"{value.type}{mark}{value_digest}"}


def _short(text: str) -> str:
    return text if len(text) <= _MAX_VALUE else f"{text[: _MAX_VALUE - 10]}…#{digest(text, 8)}"
