"""Makes an observation fit to be written: redacted, and no larger than a reader accepts."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from tck.model.observations import Call, Context, Evaluation, Observation
from tck.model.opaque import TOO_LONG, Opaque
from tck.model.privacy import words_in
from tck.model.secrets import Redactor, shortened
from tck.model.values import encode, snapshot

Record = TypeVar("Record", bound=Observation)

_MAX_TEXT = 8000


def redacted_observation(seen: Record, redactor: Redactor, own: frozenset[Any]) -> Record:
    """`own` are the flags' words. The request's are the scenario's own too, and so no echo of a base context."""
    if isinstance(seen, Evaluation):
        request = seen.request
        own |= words_in([request.flag, request.default, request.context and request.context.flat()])
    clean = partial(redactor.value, own=own)
    return cast(Record, _changed(seen, clean, clean))


def bounded_observation(seen: Observation, limit: int) -> Observation:
    """No member is left that is longer than `limit`, or nested deeply."""
    seen = _changed(
        seen, lambda value: bounded(snapshot(value), limit), lambda text: bounded_name(text, min(limit, _MAX_TEXT))
    )
    return replace(seen, altered=_known_arguments(seen.altered)) if isinstance(seen, Evaluation) else seen


def bounded(value: Any, limit: int) -> Any:
    """A redacted snapshot, or if its JSON is longer than `limit`, a stand-in with its digest."""
    text = json.dumps(encode(value), sort_keys=True)
    if len(text) <= limit:
        return value
    kind = shortened(value.type, 100) if isinstance(value, Opaque) else type(value).__name__
    return Opaque(kind, f"{TOO_LONG} #{hashlib.sha256(text.encode()).hexdigest()[:12]}")


def bounded_name(text: str, limit: int = 1000) -> str:
    """Redacted text. If it must be cut, a digest keeps it apart from others that begin alike."""
    if len(text) <= limit:
        return text
    return f"{shortened(text, limit - 14)} #{hashlib.sha256(text.encode(errors='backslashreplace')).hexdigest()[:12]}"


def _known_arguments(altered: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in ("context", "default") if name in altered)


def _changed(seen: Observation, value: Callable[[Any], Any], text: Callable[[str], str]) -> Observation:
    """Every member that a provider or a step of the user's may have filled, and none that gives the record its form."""
    if isinstance(seen, Call):
        raised, code = (member and text(member) for member in (seen.raised, seen.error_code))
        return replace(seen, result=value(seen.result), raised=raised, error_code=code)
    if not isinstance(seen, Evaluation):
        members = ("flags_changed", "message", "error_code", "metadata")
        return replace(seen, **{name: value(getattr(seen, name)) for name in members})
    request, context = seen.request, seen.request.context
    if context is not None:
        attributes = value(context.attributes)
        attributes = attributes if isinstance(attributes, dict) else {"…": attributes}
        context = Context(context.targeting_key and text(context.targeting_key), attributes)
    answer = ("value", "variant", "reason", "error_code", "error_message", "metadata")
    return replace(
        seen,
        request=replace(request, default=value(request.default), context=context),
        raised=seen.raised and text(seen.raised),
        **{name: value(getattr(seen, name)) for name in answer},
    )
