"""Tells a slip of the keyboard from another word."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable

_SEPARATORS = re.compile(r"[\s_-]")


class BadMember(ValueError):
    """A fault in parsed JSON. `names` lead from the outside to the member, so that a reader can find its line."""

    def __init__(self, message: str, *names: str) -> None:
        super().__init__(message)
        self.names = names


def folded(name: str) -> str:
    """Without case, spaces, hyphens and underscores."""
    return _SEPARATORS.sub("", name).casefold()


def meant_by(word: str, known: Iterable[str], closeness: float = 0.8) -> str | None:
    """The known word that this one is, or nearly is: in another case, with letters swapped, or with a few wrong."""
    word = folded(word)
    spellings = {folded(name): name for name in known}
    close = difflib.get_close_matches(word, spellings, n=1, cutoff=closeness)
    swapped = (name for name in spellings if name[:1] == word[:1] and sorted(name) == sorted(word))
    return next((spellings[name] for name in (*close, *swapped)), None)
