"""Takes out of an answer what may not be stored, in such a way that two answers can still be compared."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Container, Iterator, Mapping
from typing import Any

from tck.model.answers import Answer
from tck.model.secrets import REDACTED, Scrubber
from tck.model.values import Opaque, type_of

HIDDEN = "hidden"

_URL = re.compile(r"\b[A-Za-z][A-Za-z0-9+.-]{0,30}://[^\s\"<>]+")
_CREDENTIALS = re.compile(r"(?<=://)[^/]+@")
_STANDARD_WORDS = frozenset(
    ("STATIC", "DEFAULT", "TARGETING_MATCH", "SPLIT", "CACHED", "DISABLED", "UNKNOWN", "STALE", "ERROR")
)
# Anything shorter turns up inside other text, and as a flag's own number, by chance.
_TELLING_LENGTH = 4


class Veil:
    """Secrets become "[redacted]", a URL becomes its digest, and an echo of the context names the attribute.

    The other side may have no `base` context, so an echo of that is hidden like a secret.
    """

    def __init__(self, scrubber: Scrubber | None = None, base: Mapping[str, Any] | None = None) -> None:
        self._scrubber = scrubber or Scrubber()
        self._base = Scrubber(str(held) for _, held in leaves(base or {}) if len(str(held)) >= _TELLING_LENGTH)

    def over(self, answer: Answer, context: Mapping[str, Any], own: Container[Any] = ()) -> Answer:
        """`own` are the words and numbers of the flag's definition, which are no echo even if a context has them."""

        def cover(value: Any, *, exact: bool = True) -> Any:
            if value is None or isinstance(value, bool):
                return value
            if isinstance(value, str):
                return self._text(value, None if value in own or value in _STANDARD_WORDS else context, exact)
            if isinstance(value, list):
                return [cover(item, exact=exact) for item in value]
            if isinstance(value, dict):
                return {cover(key): cover(item, exact=exact) for key, item in value.items()}
            if isinstance(value, Opaque):
                return Opaque(value.type, cover(value.text, exact=exact))
            if value in own or (isinstance(value, (int, float)) and abs(value) < 10 ** (_TELLING_LENGTH - 1)):
                return value
            name = next((name for name, held in leaves(context) if held == value), None)
            return value if name is None else Opaque(kind_of(value), f"[context.{name}]")

        outcome, value, error_code, reason, variant, has_error_message, metadata = answer
        # An address in metadata tells where the answer came from, and hosts may differ.
        metadata = cover(metadata, exact=False)
        return Answer(
            outcome, cover(value), cover(error_code), cover(reason), cover(variant), has_error_message, metadata
        )

    def _text(self, text: str, context: Mapping[str, Any] | None, exact: bool) -> str:
        if "://" in text:
            text = _URL.sub(lambda found: self._digest(found[0]) if exact else "[url]", text)
        if self._scrubber.secrets:
            text = self._scrubber.text(text)
        if context is None:
            return text
        echoes = [(name, str(held)) for name, held in leaves(context) if str(held) in text]
        for name, echo in sorted(echoes, key=lambda found: (-len(found[1]), found[0])):
            if len(echo) >= _TELLING_LENGTH or (echo and echo == text):
                text = text.replace(echo, f"[context.{name}]")
        return self._base.text(text) if self._base.secrets else text

    def _digest(self, url: str) -> str:
        """A password could be guessed from a digest, so none goes into it."""
        if self._scrubber.finds_a_secret(url) or _CREDENTIALS.search(url) or REDACTED in url:
            return f"[url {REDACTED}]"
        return f"[url {hashlib.sha256(url.encode(errors='backslashreplace')).hexdigest()[:12]}]"


def leaves(members: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each text, number and time at any depth, with the name of the member that holds it."""
    for name, member in members.items():
        pending = [member]
        while pending:
            item = pending.pop()
            if isinstance(item, (dict, list)):
                pending += item.values() if isinstance(item, dict) else item
            elif item is not None and not isinstance(item, bool):
                yield name, item


def foreign_words(answer: Answer, own: Container[Any]) -> str:
    """All of an answer that might be an echo. If no value of a context is in this text, none is in the answer."""
    words, pending = [], list(answer[1:])
    while pending:
        item = pending.pop()
        if isinstance(item, (dict, list)):
            pending += [*item, *item.values()] if isinstance(item, dict) else item
        elif item is not None and not isinstance(item, bool) and item not in own and item not in _STANDARD_WORDS:
            words.append(item.text if isinstance(item, Opaque) else f"{item}.0" if isinstance(item, int) else str(item))
    return "\n".join(words)


def without_urls(text: str) -> str:
    return _URL.sub("[url]", text)


def redacted(answer: Answer) -> Answer:
    """Only the value's type is left. Some vendors name a variant after its value, and then that goes too."""
    value, variant = answer.value, answer.variant
    if value is None or is_hidden(value):
        return answer
    if variant is not None and str(variant).lower() == str(value).lower():
        variant = Opaque(HIDDEN, "string")
    return answer._replace(value=Opaque(HIDDEN, kind_of(value)), variant=variant)


def is_hidden(value: Any) -> bool:
    return isinstance(value, Opaque) and value.type == HIDDEN


def kind_of(value: Any) -> str:
    """What is left of a value when it is hidden."""
    if is_hidden(value):
        return str(value.text)
    kind = type_of(value) or ("nothing" if value is None else "other")
    return "number" if kind in ("integer", "float") else kind
