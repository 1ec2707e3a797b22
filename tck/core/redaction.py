"""Redacts secrets, the base context's values and the private parts of URLs in everything that is written."""

from __future__ import annotations

import functools
import html
import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

# The type of a value that was redacted whole. Its text is the kind of value that it was.
HIDDEN = "hidden"
# What is recorded in place of a value that cannot be. The Node.js driver writes the same texts.
TOO_LARGE, TOO_LONG = "too large to record", "too long to record"
TOO_DEEP, UNPRINTABLE = "circular or nested too deeply", "cannot be printed"
REDACTED = "[redacted]"
# A shorter value would match other text, or a flag's own number, by chance.
MIN_LENGTH = 4
# The spec's reasons, error codes and statuses.
STANDARD_WORDS = frozenset(
    (
        *("STATIC", "DEFAULT", "TARGETING_MATCH", "SPLIT", "CACHED", "DISABLED", "UNKNOWN", "STALE", "ERROR"),
        *("PROVIDER_NOT_READY", "PROVIDER_FATAL", "FLAG_NOT_FOUND", "PARSE_ERROR", "TYPE_MISMATCH"),
        *("TARGETING_KEY_MISSING", "INVALID_CONTEXT", "GENERAL", "not-ready", "ready", "stale", "error", "fatal"),
    )
)
# A shorter word of the base context, such as "user", is not redacted inside another, such as "userId".
_WORD_LENGTH = 8
_CREDENTIALS = re.compile(r"://([^\s/\"<>]+)@")
_CREDENTIAL_PARAMETER = re.compile(
    r"[?&]([\w.-]*(token|secret|password|signature|credential|api[_-]?key)|key|pwd|sig|auth)=", re.IGNORECASE
)
_QUERY = re.compile(r"(?:://|\burl: /)[^\s?\"'<>]*(?:\?([^\s\"'<>]+))?")
# One character in UTF-8, or else one byte, with each byte written as in a URL.
_BYTES = r"%[cd][\da-f]%[89ab][\da-f]|%e[\da-f](?:%[89ab][\da-f]){2}|%f[0-4](?:%[89ab][\da-f]){3}|%[\da-f]{2}"
_CODE_POINT = r"\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|\\(?-i:U)00(?:0[\da-f]|10)[\da-f]{4}|\\u[\da-f]{4}"
# One escaped character, by the sign that it starts with: in a URL, in HTML or XML, and in JSON or a string literal.
_ESCAPES = {
    "%": re.compile(_BYTES, re.I | re.A),
    "&": re.compile(r"&(?:[a-z][a-z\d]{1,31}|#\d{1,7}|#x[\da-f]{1,6});", re.I | re.A),
    "\\": re.compile("|".join([_CODE_POINT, _BYTES.replace("%", r"\\x"), r"\\(?-i:[abfnrtv\W_])"]), re.I | re.A),
}
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
# Enough for five layers of escaping, of any kinds in any order.
_MAX_DECODINGS = 64
Span = tuple[int, int]
# The steps that lead to a decoded text, the last one first: what was decoded, and by which of the patterns.
Layers = tuple[tuple[str, re.Pattern[str]], ...]


@dataclass(frozen=True)
class Opaque:
    """Stands for a value that is not plain data, such as bytes or a wire type."""

    type: str
    text: str

    @property
    def is_recorded(self) -> bool:
        """Whether `text` shows the value. If not, two different values may look the same."""
        return not self.text.startswith((TOO_LARGE, TOO_LONG, TOO_DEEP, UNPRINTABLE))


class Redactor:
    """Replaces secrets, the values of a base context, and the credentials and query string of any URL.

    A changed value holds "[redacted]" or is hidden, and comparisons never report it as equal. Redacting twice is
    harmless. `base` has a name and a value for each of the base context's `leaves`.
    """

    def __init__(self, secrets: Iterable[str] = (), base: Iterable[tuple[str, Any]] = ()) -> None:
        self.secrets: tuple[str, ...] = ()
        self.base: tuple[tuple[str, str], ...] = ()
        # Called after each `learn`.
        self.listeners: list[Callable[[], object]] = []
        self.learn(secrets, base)

    def learn(self, secrets: Iterable[str] = (), base: Iterable[tuple[str, Any]] = ()) -> None:
        self.secrets = tuple(dict.fromkeys([*self.secrets, *filter(None, secrets)]))
        written = ((name, text) for name, held in base for text in _written_forms(held) if text)
        self.base = tuple(dict.fromkeys([*self.base, *written]))
        long_enough = [text for _, text in self.base if len(text) >= MIN_LENGTH]
        self._whole_secrets = {spelling for secret in self.secrets for spelling in _spellings(secret)}
        self._whole_values = {*self.secrets, *long_enough}
        words = [text for text in long_enough if len(text) < _WORD_LENGTH and text.isalpha() and text.isascii()]
        anywhere = {*self.secrets, *(text for text in long_enough if text not in words)}
        self._needles = {spelling for text in anywhere for part in _parts(text) for spelling in _spellings(part)}
        # A short value is redacted only after its name, as in {'plan': 'on'} or plan=on.
        self._patterns = [
            re.compile(rf"(?<![^\W_]){re.escape(name)}[\\'\"]*\s?[:=]\s?[\\'\"\[]*({re.escape(text)})(?![^\W_])", re.I)
            for name, text in self.base
            if len(text) < MIN_LENGTH
        ]
        if words:
            self._patterns.append(re.compile(rf"(?<![A-Za-z])({'|'.join(words)})(?![A-Za-z])"))
        for listener in self.listeners:
            listener()

    def finds_a_secret(self, text: str) -> bool:
        secrets = self._whole_secrets
        return bool(secrets) and any(secret in decoded for decoded, _ in _decodings(text) for secret in secrets)

    def may_change(self, text: str) -> bool:
        """A quick test that is false only if nothing in the text needs redacting, however it is escaped."""
        return bool(self.secrets or self.base) or _has_url(text)

    def text(self, text: str) -> str:
        """Redacts the text. All matches are found first, so that no replacement hides another match."""
        if not self.may_change(text) or not (spans := list(self._spans(text))):
            return text
        pieces, done = [], 0
        for start, end in sorted([*spans, *_occurrences(REDACTED, text)]):
            if start >= done:
                pieces += [text[done:start], REDACTED]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def authors_text(self, text: str) -> str:
        """Redacts text that was written to be published, such as a deviation's summary.

        A link keeps its query string, unless the text holds a secret or credentials.
        """
        is_private = self.finds_a_secret(text) or has_credentials(text) or _CREDENTIAL_PARAMETER.search(text)
        return Redactor(self.secrets).text(text) if is_private else text

    def authors_uri(self, uri: str) -> str:
        """Like `authors_text`, and the result is still a valid URI."""
        return self.authors_text(uri).replace(f"{REDACTED}@", "").replace(REDACTED, "redacted")

    def shortened(self, text: str, limit: int) -> str:
        """Redacts the text and then truncates it. In the other order, half a secret could remain."""
        text = self.text(text)
        return text if len(text) <= limit else f"{text[: limit - 1]}…"

    def value(self, value: Any, own: Container[Any] = ()) -> Any:
        """Redacts a snapshot, except for the words and numbers in `own`, such as those of the flags."""
        if isinstance(value, str):
            is_own = value in STANDARD_WORDS or value in own
            is_public = is_own and not _has_url(value) and not self._holds_a_long_secret(value)
            return value if is_public else self.text(value)
        if isinstance(value, list):
            return [self.value(item, own) for item in value]
        if isinstance(value, dict):
            return with_unique_names((self.value(key, own), self.value(item, own)) for key, item in value.items())
        if isinstance(value, Opaque):
            is_ours = value.type == HIDDEN or not value.is_recorded
            return value if is_ours else Opaque(value.type, self.text(value.text))
        if self._whole_values and isinstance(value, (int, float, datetime)) and value not in own:
            forms = [] if isinstance(value, bool) or is_small_number(value) else _written_forms(value)
            if not self._whole_values.isdisjoint(forms):
                return Opaque(HIDDEN, "other" if isinstance(value, datetime) else "number")
        return value

    def _holds_a_long_secret(self, text: str) -> bool:
        return any(len(secret) >= MIN_LENGTH and secret in text for secret in self.secrets)

    def _spans(self, text: str) -> Iterator[Span]:
        for decoded, layers in _decodings(text) if self.secrets or self.base else ():
            spans = [span for needle in self._needles for span in _occurrences(needle, decoded)]
            spans += _matches(self._patterns, decoded)
            for source, escape in layers if spans else ():
                spans = _spans_in_source(spans, source, escape)
            yield from spans
        if _has_url(text):
            yield from _matches([_CREDENTIALS, _QUERY], text)


def leaves(members: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yields each text, number and time at any depth, with the name of the member that holds it."""
    for name, member in members.items():
        pending = [member]
        while pending:
            item = pending.pop()
            if isinstance(item, (dict, list)):
                pending += [item[key] for key in sorted(item)] if isinstance(item, dict) else item
            elif item is not None and not isinstance(item, bool):
                yield name, item


def with_unique_names(members: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Builds a dict. Names that were redacted to the same text are numbered, so that none is lost."""
    unique: dict[str, Any] = {}
    for name, member in members:
        unique[f"{name} #{len(unique) + 1}" if name in unique else name] = member
    return unique


def is_small_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and abs(value) < 10 ** (MIN_LENGTH - 1)


def has_credentials(text: str) -> bool:
    """Whether the text holds a URL with a user name or a password."""
    return bool(_CREDENTIALS.search(text))


def _has_url(text: str) -> bool:
    return "://" in text or "url: /" in text


def _occurrences(needle: str, text: str) -> Iterator[Span]:
    start = text.find(needle)
    while start >= 0:
        yield start, start + len(needle)
        start = text.find(needle, start + 1)


def _matches(patterns: Iterable[re.Pattern[str]], text: str) -> list[Span]:
    return [found.span(1) for pattern in patterns for found in pattern.finditer(text) if found[1]]


def _written_forms(held: Any) -> list[str]:
    if isinstance(held, datetime):
        naive = held.replace(tzinfo=None)
        return [str(naive), naive.isoformat(), repr(naive).removesuffix(")")]
    if isinstance(held, float) and held.is_integer():
        held = int(held)
    return [held.text if isinstance(held, Opaque) else str(held)]


def _parts(secret: str) -> set[str]:
    """Returns the secret and each of its lines, since logs are cut, indented and prefixed line by line."""
    parts = {" ".join(secret.split()), *map(str.strip, secret.splitlines())}
    return {secret, *(part for part in parts if len(part) >= MIN_LENGTH)}


def _spellings(secret: str) -> set[str]:
    """Returns the forms that a secret can have in decoded text: with "+" for a space, or with its own "%41" decoded."""
    decoded = {text for text, _ in _decodings(secret) if len(text) >= MIN_LENGTH}
    texts = {secret, secret.encode(errors="replace").decode(), *decoded}
    return texts | {text.replace(" ", "+") for text in texts}


def _decodings(text: str) -> Iterator[tuple[str, Layers]]:
    """Yields the text, and each text that results from removing layers of escaping.

    Encoders differ on which characters they escape and how, so a secret's escaped forms are too many to list.
    """
    found: list[tuple[str, Layers]] = [(text, ())]
    for source, layers in found:
        yield source, layers
        for mark, escape in _ESCAPES.items():
            if mark in source and len(found) < _MAX_DECODINGS:
                decoded = escape.sub(lambda match: _unescaped(match[0]), source)
                if all(decoded != known for known, _ in found):
                    found.append((decoded, ((source, escape), *layers)))


@functools.lru_cache(1024)
def _unescaped(escape: str) -> str:
    if escape.startswith("&#"):  # html.unescape would drop control characters, or take them for Windows-1252.
        return chr(min(int(escape[3:-1], 16) if escape[2] in "xX" else int(escape[2:-1]), sys.maxunicode))
    if escape[0] == "&":
        return html.unescape(escape)
    if len(escape) == 2:
        return _CONTROLS.get(escape[1], escape[1])
    data = bytes.fromhex(re.sub(r"%|\\.", "", escape))
    if escape[1] in "uU":
        return data.decode("utf-32-be" if escape.count("\\") == 1 and len(data) == 4 else "utf-16-be", "surrogatepass")
    return chr(data[0]) if len(data) == 1 else data.decode(errors="replace")


def _spans_in_source(spans: list[Span], source: str, escape: re.Pattern[str]) -> list[Span]:
    """Maps spans of a decoded text to their positions in its source."""
    ends, shifts = [0], [0]
    for match in escape.finditer(source):
        shifts.append(shifts[-1] + len(match[0]) - len(_unescaped(match[0])))
        ends.append(match.end() - shifts[-1])

    def moved(position: int) -> int:
        return position + shifts[bisect_right(ends, position) - 1]

    return [(moved(start), moved(end)) for start, end in spans]


# This process's redactor. It learns a target's secrets during the import, and its base contexts afterwards.
REDACTOR = Redactor()
shortened = REDACTOR.shortened
