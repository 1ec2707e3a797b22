"""Keeps secrets, the base context's values and the private parts of URLs out of everything that is written."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote, quote_plus

from tck.core.opaque import HIDDEN, Opaque

REDACTED = "[redacted]"
# Anything shorter turns up inside other text, and as a flag's own number, by chance.
TELLING_LENGTH = 4
# The spec's reasons, error codes and statuses.
STANDARD_WORDS = frozenset(
    (
        *("STATIC", "DEFAULT", "TARGETING_MATCH", "SPLIT", "CACHED", "DISABLED", "UNKNOWN", "STALE", "ERROR"),
        *("PROVIDER_NOT_READY", "PROVIDER_FATAL", "FLAG_NOT_FOUND", "PARSE_ERROR", "TYPE_MISMATCH"),
        *("TARGETING_KEY_MISSING", "INVALID_CONTEXT", "GENERAL", "not-ready", "ready", "stale", "error", "fatal"),
    )
)

# A shorter word of the base context, such as "user", is no echo inside another, such as "userId".
_WORD_LENGTH = 8
_WORD_START = r"(?:(?<![A-Za-z])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))"
_CREDENTIALS = re.compile(r"://([^\s/\"<>]+)@")
_QUERY = re.compile(r"(?:://|\burl: /)[^\s?\"'<>]*(?:\?([^\s\"'<>]+))?")

Span = tuple[int, int]


class Redactor:
    """Replaces secrets, the values of a base context, and the credentials and query string of any URL.

    Whatever it changes holds "[redacted]" or is hidden, and is never called equal to anything. To redact twice is
    harmless. `base` has a name and a value for each of the base context's `leaves`.
    """

    def __init__(self, secrets: Iterable[str] = (), base: Iterable[tuple[str, Any]] = ()) -> None:
        self.secrets: tuple[str, ...] = ()
        self.base: tuple[tuple[str, str], ...] = ()
        self.learn(secrets, base)

    def learn(self, secrets: Iterable[str] = (), base: Iterable[tuple[str, Any]] = ()) -> None:
        self.secrets = tuple(dict.fromkeys([*self.secrets, *filter(None, secrets)]))
        written = ((name, text) for name, held in base for text in _written_forms(held) if text)
        self.base = tuple(dict.fromkeys([*self.base, *written]))
        telling = [text for _, text in self.base if len(text) >= TELLING_LENGTH]
        self._whole_secrets = {spelling for secret in self.secrets for spelling in _spellings(secret)}
        self._wholes = {*self.secrets, *telling}
        words = [text for text in telling if len(text) < _WORD_LENGTH and text.isalpha() and text.isascii()]
        anywhere = {*self.secrets, *(text for text in telling if text not in words)}
        self._needles = {spelling for text in anywhere for part in _parts(text) for spelling in _spellings(part)}
        # A short value is told from chance by the name before it, as in {'plan': 'on'} or plan=on.
        self._patterns = [
            re.compile(rf"(?<![^\W_]){re.escape(name)}[\\'\"]*\s?[:=]\s?[\\'\"\[]*({re.escape(text)})(?![^\W_])", re.I)
            for name, text in self.base
            if len(text) < TELLING_LENGTH
        ]
        if words:
            self._patterns.append(re.compile(rf"{_WORD_START}({'|'.join(words)})(?![A-Za-z])"))

    def finds_a_secret(self, text: str) -> bool:
        return any(spelling in text for spelling in self._whole_secrets)

    def may_change(self, text: str) -> bool:
        """False only if nothing in the text needs redacting, however it is escaped."""
        return bool(self.secrets or self.base) or _has_url(text)

    def text(self, text: str) -> str:
        """All is looked for in the text as it came, so that no replacement keeps another from being found."""
        if not self.may_change(text) or not (spans := list(self._spans(text))):
            return text
        pieces, done = [], 0
        for start, end in sorted([*spans, *_occurrences(REDACTED, text)]):
            if start >= done:
                pieces += [text[done:start], REDACTED]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def shortened(self, text: str, limit: int) -> str:
        """The one way to cut text short. It redacts first, for half a secret could not be found afterwards."""
        text = self.text(text)
        return text if len(text) <= limit else f"{text[: limit - 1]}…"

    def value(self, value: Any, own: Container[Any] = ()) -> Any:
        """A snapshot, redacted. `own` are words and numbers that it would hold anyway, such as those of the flags."""
        if isinstance(value, str):
            is_own = value in STANDARD_WORDS or value in own
            is_public = is_own and not _has_url(value) and not self._holds_a_telling_secret(value)
            return value if is_public else self.text(value)
        if isinstance(value, list):
            return [self.value(item, own) for item in value]
        if isinstance(value, dict):
            return members_apart((self.value(key, own), self.value(item, own)) for key, item in value.items())
        if isinstance(value, Opaque):
            is_ours = value.type == HIDDEN or not value.is_recorded
            return value if is_ours else Opaque(value.type, self.text(value.text))
        if self._wholes and isinstance(value, (int, float, datetime)) and value not in own:
            forms = [] if isinstance(value, bool) or is_small_number(value) else _written_forms(value)
            if not self._wholes.isdisjoint(forms):
                return Opaque(HIDDEN, "other" if isinstance(value, datetime) else "number")
        return value

    def _holds_a_telling_secret(self, text: str) -> bool:
        return any(len(secret) >= TELLING_LENGTH and secret in text for secret in self.secrets)

    def _spans(self, text: str) -> Iterator[Span]:
        for needle in self._needles:
            yield from _occurrences(needle, text)
        for pattern in [*self._patterns, _CREDENTIALS, _QUERY] if _has_url(text) else self._patterns:
            yield from (found.span(1) for found in pattern.finditer(text) if found[1])


def leaves(members: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each text, number and time at any depth, with the name of the member that holds it."""
    for name, member in members.items():
        pending = [member]
        while pending:
            item = pending.pop()
            if isinstance(item, (dict, list)):
                pending += [item[key] for key in sorted(item)] if isinstance(item, dict) else item
            elif item is not None and not isinstance(item, bool):
                yield name, item


def members_apart(members: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Names that were redacted to the same text are numbered, so that no member is lost."""
    apart: dict[str, Any] = {}
    for name, member in members:
        apart[f"{name} #{len(apart) + 1}" if name in apart else name] = member
    return apart


def is_small_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and abs(value) < 10 ** (TELLING_LENGTH - 1)


def _has_url(text: str) -> bool:
    return "://" in text or "url: /" in text


def _occurrences(needle: str, text: str) -> Iterator[Span]:
    start = text.find(needle)
    while start >= 0:
        yield start, start + len(needle)
        start = text.find(needle, start + 1)


def _written_forms(held: Any) -> list[str]:
    if isinstance(held, datetime):
        naive = held.replace(tzinfo=None)
        return [str(naive), naive.isoformat(), repr(naive).removesuffix(")")]
    if isinstance(held, float) and held.is_integer():
        held = int(held)
    return [held.text if isinstance(held, Opaque) else str(held)]


def _parts(secret: str) -> set[str]:
    """Logs are cut, indented and prefixed line by line, so each line of a secret is one too."""
    parts = {" ".join(secret.split()), *map(str.strip, secret.splitlines())}
    return {secret, *(part for part in parts if len(part) >= TELLING_LENGTH)}


def _spellings(secret: str) -> set[str]:
    """A secret as it looks in a URL, in JSON and in a repr, and in one of the last two inside another."""
    in_urls = {quote(secret, safe, errors="replace") for safe in ("", "/", "!*'()")} | {
        quote_plus(secret, errors="replace")
    }
    return in_urls | {twice for once in _escapings(secret) for twice in _escapings(once)}


def _escapings(text: str) -> set[str]:
    return {
        text,
        json.dumps(text)[1:-1],
        json.dumps(text, ensure_ascii=False)[1:-1],
        repr(text)[1:-1],
        repr(f'"{text}')[2:-1],  # Beside a double quote, a single one is escaped.
        repr(text.encode(errors="replace"))[2:-1],
    }


# This process's. A worker teaches it the secrets and base contexts of its target.
REDACTOR = Redactor()
shortened = REDACTOR.shortened
