"""Keeps secrets out of everything that is written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

from tck.model.values import Opaque

REDACTED = "[redacted]"

_CREDENTIALS = re.compile(r"(?<=://)[^\s/\"<>]+@")
_QUERY = re.compile(r"((?:://|\burl: /)[^\s?\"'<>]{0,2000})\?[^\s\"'<>]+")


class Scrubber:
    """Removes the given secrets, and the credentials and query string of any URL."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = tuple(secret for secret in secrets if secret)
        spellings = {spelling for secret in self.secrets for spelling in _spellings(secret)}
        longest_first = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first))) if spellings else None

    def finds_a_secret(self, text: str) -> bool:
        return bool(self._pattern and self._pattern.search(text))

    def may_change(self, text: str) -> bool:
        """False only if nothing in the text needs scrubbing, however it is escaped."""
        return bool(self._pattern) or _has_url(text)

    def text(self, text: str) -> str:
        if self._pattern:
            text = self._pattern.sub(REDACTED, text)
        if _has_url(text):
            text = _QUERY.sub(rf"\1?{REDACTED}", _CREDENTIALS.sub(f"{REDACTED}@", text))
        return text

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        return Opaque(value.type, self.text(value.text)) if isinstance(value, Opaque) else value


def _has_url(text: str) -> bool:
    return "://" in text or "url: /" in text


def _spellings(secret: str) -> set[str]:
    """A secret as it looks in a URL, in JSON and in a repr."""
    return {
        secret,
        quote(secret, safe="", errors="replace"),
        quote_plus(secret, errors="replace"),
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        repr(secret)[1:-1],
        repr(secret.encode(errors="replace"))[2:-1],
    }
