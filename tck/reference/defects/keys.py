"""Keys that reach the wrong flag."""

from __future__ import annotations

import posixpath
from urllib.parse import unquote, urlsplit

from tck.core.flags import Flag
from tck.reference.provider import ReferenceProvider


class KeyIsNotEscaped(ReferenceProvider):
    """Puts the key into a URL as it is."""

    def find(self, key: str) -> Flag:
        return super().find(unquote(posixpath.normpath(urlsplit(f"/{key}").path))[1:])


class KeyIsDecodedAsAForm(ReferenceProvider):
    """Reads a plus sign in the key as a space."""

    def find(self, key: str) -> Flag:
        return super().find(key.replace("+", " "))


class KeyInLowerCase(ReferenceProvider):
    """Lowers the case of the key."""

    def find(self, key: str) -> Flag:
        return super().find(key.lower())


class KeyIsMadeAnIdentifier(ReferenceProvider):
    """Turns all punctuation in the key into hyphens."""

    def find(self, key: str) -> Flag:
        return super().find("".join(c if c.isascii() and c.isalnum() else "-" for c in key))


class KeyIsAPath(ReferenceProvider):
    """Reads a dot in the key as a way into a flag."""

    def find(self, key: str) -> Flag:
        return super().find(key.partition(".")[0])


class KeyIsAPrefix(ReferenceProvider):
    """Takes the first flag whose key starts with the one asked for."""

    def find(self, key: str) -> Flag:
        return super().find(next((known for known in self.flags or () if known.startswith(key)), key))


class InheritedNamesAreFlags(ReferenceProvider):
    """Finds what every object has, as a JavaScript lookup would."""

    def find(self, key: str) -> Flag:
        return Flag(key, value={}) if key in ("constructor", "__proto__") else super().find(key)
