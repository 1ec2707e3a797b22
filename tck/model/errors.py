"""What can go wrong, sorted by whose fault it is, and the exit status that follows."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    HOLDS = 0
    PROBLEM = 1
    UNUSABLE = 2
    CANNOT_TELL = 3

    @classmethod
    def worst(cls, statuses: Iterable[Exit]) -> Exit:
        order = (cls.HOLDS, cls.CANNOT_TELL, cls.PROBLEM, cls.UNUSABLE)
        return max(statuses, key=order.index, default=cls.CANNOT_TELL)


class SetupError(Exception):
    """The input or the set-up is unusable. It is never the provider's fault.

    `message` names the file or option and the cause, `hint` the way out, and `detail` holds a log tail or the
    traceback of the user's own code.
    """

    def __init__(self, message: str, hint: str | None = None, detail: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.detail = detail

    def __str__(self) -> str:
        return "\n".join(part for part in (self.message, self.detail, self.hint) if part)


class AdoptionError(SetupError, ValueError):
    """An adoption says something that cannot be honoured."""


class ProviderFault(AssertionError):
    """The provider did something wrong. It fails the scenario, and the run goes on."""


class Hang(ProviderFault):
    """A call did not return in time."""

    def __init__(self, what: str, seconds: float) -> None:
        super().__init__(f"{what} did not return within {seconds:g} s")
        self.what = what
        self.seconds = seconds


def nearest(word: str, known: Iterable[str], closeness: float = 0.6) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(word.lower(), sorted(known), n=1, cutoff=closeness)), None)


def suggest(word: str, known: Iterable[str], closeness: float = 0.6) -> str:
    """A sentence that offers the nearest known word, with a space before it, or nothing."""
    found = nearest(word, known, closeness)
    return "" if found is None else f" Did you mean {found}?"
