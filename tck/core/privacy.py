"""Redacts and truncates answers and observations for storage, in a way that keeps them comparable."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from tck.core.answers import Answer
from tck.core.flags import Flag, is_numeral
from tck.core.observations import Call, Context, Evaluation, Observation
from tck.core.redaction import (
    HIDDEN,
    MIN_LENGTH,
    REDACTED,
    STANDARD_WORDS,
    TOO_LONG,
    Opaque,
    Redactor,
    has_credentials,
    is_small_number,
    leaves,
    shortened,
    with_unique_names,
)
from tck.core.values import encode, snapshot, type_of

_URL = re.compile(r"\b[A-Za-z][A-Za-z0-9+.-]{0,30}://[^\s\"<>]+")
_LIKE_A_LABEL = re.compile(r"\[(?:context\.|url )")
# Also one that is escaped for a URL, or was cut short.
_ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]+(?:@|%40)(?:[\w.-]*…|(?:[\w-]+\.)+[^\W\d_]{2,})")
# What `_url_label`, `bounded` and `bounded_name` leave of a text. Whoever guesses the text can confirm it.
_DIGEST = re.compile(r"(?<=\[url) [0-9a-f]{12}(?=\])| #[0-9a-f]{12}\b")
_KINDS_OF_UNRECORDED = {"str": "string", "int": "number", "list": "object", "dict": "object"}

Record = TypeVar("Record", bound=Observation)

_MAX_TEXT = 8000  # Room for an exception's message with a traceback in it.


def comparable(answer: Answer, context: Mapping[str, Any], redactor: Redactor, own: Container[Any] = ()) -> Answer:
    """Redacts an answer. A URL becomes a digest, and an echo, which is a value from the context, becomes a label.

    `own` are the words and numbers of the flag's definition, which are kept even if the context has them too.
    """
    labels = list(labels_of(context))
    # Longest first, or the rest of a value that holds another would be left.
    echoes = [(str(held), label) for _, label, held in sorted(labels, key=lambda one: (-len(str(one[2])), one[0]))]
    private = [*redactor.secrets, *(text for _, text in redactor.base)]

    def redact_text(text: str) -> str:
        is_own = text in own or text in STANDARD_WORDS or is_coincidence(text)
        if "[" in text:
            text = _LIKE_A_LABEL.sub(REDACTED, text)
        if redactor.finds_a_secret(text):
            text = redactor.value(text, own)
        if "://" in text:
            text = _URL.sub(lambda found: _url_label(found[0]), text)
        if is_own:
            return text
        for echo, label in [found for found in echoes if found[0] in text]:
            if any(echo in whole and echo != whole and whole in text for whole in private):
                text = redactor.text(text)
            if len(echo) >= MIN_LENGTH or (echo and echo == text):
                text = REDACTED.join(piece.replace(echo, label) for piece in text.split(REDACTED))
        return redactor.text(text)

    def redact(value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return redact_text(value)
        if isinstance(value, list):
            return [redact(item) for item in value]
        if isinstance(value, dict):
            return with_unique_names((redact_text(key), redact(item)) for key, item in value.items())
        if isinstance(value, Opaque):
            return value if is_hidden(value) or not value.is_recorded else Opaque(value.type, redact_text(value.text))
        if value in own or is_small_number(value):
            return value
        for _, label, held in labels:
            if held == value:
                return Opaque(kind_of(value), label if type(held) is type(value) else f"{label} as {type_of(value)}")
        return redactor.value(value)

    outcome, value, error_code, reason, variant, has_error_message, metadata = answer
    is_name = isinstance(variant, str) and is_coincidence(variant, is_variant=True)
    variant = variant if is_name and not redactor.finds_a_secret(variant) else redact(variant)
    return Answer(
        outcome, redact(value), redact(error_code), redact(reason), variant, has_error_message, redact(metadata)
    )


def is_coincidence(text: str, *, is_variant: bool = False) -> bool:
    """Whether the text is too common to be taken for an echo: a small number, or a variant's short name."""
    return len(text) < MIN_LENGTH and (is_variant or is_numeral(text))


def labels_of(context: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Yields the attribute's name, the label and the value, for each value at any depth of the context."""
    for name, member in context.items():
        values = _distinct(member)
        for number, held in enumerate(values, 1):
            # A redacted value in a report's context is unknown, so it gets no label.
            if not (isinstance(held, str) and REDACTED in held):
                yield name, f"[context.{name}]" if len(values) == 1 else f"[context.{name}#{number}]", held


def _distinct(member: Any) -> list[Any]:
    return list(dict.fromkeys(reversed([held for _, held in leaves({"": member})])))


def _url_label(url: str) -> str:
    """Returns the label for a URL. One with a password gets no digest, from which the password could be guessed."""
    if has_credentials(url) or REDACTED in url:
        return f"[url {REDACTED}]"
    return f"[url {hashlib.sha256(url.encode(errors='backslashreplace')).hexdigest()[:12]}]"


def words_of(flags: Iterable[Flag]) -> frozenset[Any]:
    """Collects the variants' names, and every text and number in their values and the metadata."""
    return frozenset(word for flag in flags for word in (*flag.variants, *_words([flag.variants, flag.metadata])))


def words_in(value: Any) -> frozenset[Any]:
    """Collects every text, number and member's name in a snapshot."""
    return frozenset(_words(value, with_names=True))


def _words(value: Any, *, with_names: bool = False) -> Iterator[Any]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, Mapping):
            pending += [*item, *item.values()] if with_names else item.values()
        elif isinstance(item, list):
            pending += item
        elif item is not None and not isinstance(item, bool):
            yield item


def foreign_words(answer: Answer, own: Container[Any]) -> str:
    """Joins the parts of an answer that might be echoes. A context's value that is not in this text has no echo."""
    return "\n".join(
        item.text if isinstance(item, Opaque) else f"{item}.0" if isinstance(item, int) else str(item)
        for item in _words(list(answer[1:]), with_names=True)
        if item not in own and item not in STANDARD_WORDS
    )


def has_address(text: str) -> bool:
    return bool(_ADDRESS.search(text))


def addresses_in(text: str) -> list[str]:
    return list(dict.fromkeys(_ADDRESS.findall(text))) if "@" in text else []


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("[address]", text) if "@" in text or "%40" in text else text


def publishable(text: str) -> str:
    """Removes e-mail addresses, and the digests from which a guessed one could be confirmed."""
    return _DIGEST.sub("", without_addresses(text))


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """Applies `change` to each text in a snapshot or in JSON, also to the names of members."""
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    if isinstance(value, dict):
        return with_unique_names((change(name), map_text(item, change)) for name, item in value.items())
    return change(value) if isinstance(value, str) else value


def without_urls(text: str) -> str:
    return _URL.sub("[url]", text)


def redacted(answer: Answer) -> Answer:
    """Replaces the answer's value by its kind. A variant that is named after the value is hidden too."""
    value, variant = answer.value, answer.variant
    if value is None or is_hidden(value):
        return answer
    if variant is not None and str(variant).lower() == str(value).lower():
        variant = Opaque(HIDDEN, "string")
    return answer._replace(value=Opaque(HIDDEN, kind_of(value)), variant=variant)


def is_hidden(value: Any) -> bool:
    return isinstance(value, Opaque) and value.type == HIDDEN


def kind_of(value: Any) -> str:
    """Returns the kind that is recorded for a hidden value, such as "string" or "number"."""
    if is_hidden(value):
        return str(value.text)
    if isinstance(value, Opaque) and not value.is_recorded:
        return _KINDS_OF_UNRECORDED.get(value.type, "other")
    kind = type_of(value) or ("nothing" if value is None else "other")
    return "number" if kind in ("integer", "float") else kind


def redacted_observation(seen: Record, redactor: Redactor, own: frozenset[Any]) -> Record:
    """Redacts an observation, except for the flags' words in `own` and the words of its request."""
    if isinstance(seen, Evaluation):
        request = seen.request
        own |= words_in([request.flag, request.default, request.context and request.context.flat()])
    clean = partial(redactor.value, own=own)
    return cast(Record, _map_members(seen, clean, clean))


def bounded_observation(seen: Observation, limit: int) -> Observation:
    """Puts a placeholder in place of each member that is longer than `limit` or nested too deeply."""
    seen = _map_members(
        seen, lambda value: bounded(snapshot(value), limit), lambda text: bounded_name(text, min(limit, _MAX_TEXT))
    )
    return replace(seen, altered=_known_arguments(seen.altered)) if isinstance(seen, Evaluation) else seen


def bounded(value: Any, limit: int) -> Any:
    """Returns a redacted snapshot as it is, or a placeholder with its digest if its JSON is longer than `limit`."""
    text = json.dumps(encode(value), sort_keys=True)
    if len(text) <= limit:
        return value
    kind = shortened(value.type, 100) if isinstance(value, Opaque) else type(value).__name__
    return Opaque(kind, f"{TOO_LONG} #{hashlib.sha256(text.encode()).hexdigest()[:12]}")


def bounded_name(text: str, limit: int = 1000) -> str:
    """Truncates redacted text, and adds a digest so that texts with the same start stay distinct."""
    if len(text) <= limit:
        return text
    return f"{shortened(text, limit - 14)} #{hashlib.sha256(text.encode(errors='backslashreplace')).hexdigest()[:12]}"


def _known_arguments(altered: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in ("context", "default") if name in altered)


def _map_members(seen: Observation, value: Callable[[Any], Any], text: Callable[[str], str]) -> Observation:
    """Applies `value` or `text` to each member that a provider or a user's step may fill."""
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
