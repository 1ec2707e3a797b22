"""Defines the exit statuses, the exceptions that say whose fault an error is, and helpers for error messages."""

from __future__ import annotations

import difflib
import re
import traceback
from collections.abc import Iterable, Mapping
from enum import IntEnum, StrEnum
from pathlib import Path

from tck.core.symptoms import Symptom

_SEPARATORS = re.compile(r"[\s_-]")
_LONGEST_WORD = 1000  # difflib indexes every character, and nothing this long is a typo of a name.
_OUR_PACKAGES = ("tck.", "behave.", "importlib.", "_frozen_importlib", "runpy")


class Exit(IntEnum):
    HOLDS = 0
    PROBLEM = 1
    UNUSABLE = 2
    INCONCLUSIVE = 3

    @classmethod
    def worst(cls, statuses: Iterable[Exit]) -> Exit:
        order = (cls.HOLDS, cls.INCONCLUSIVE, cls.PROBLEM, cls.UNUSABLE)
        return max(statuses, key=order.index, default=cls.INCONCLUSIVE)


class SetupError(Exception):
    """Raised if the input or the set-up is unusable. It is never the provider's fault.

    `message` names the file or option and the cause. `hint` says how to fix it. `detail` is the end of a log, or the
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
    """Raised for an invalid adoption."""


class ScenarioError(SetupError):
    """Raised for a mistake in a scenario."""


class NoWitness(SetupError):
    """Raised if nothing shows that a step's question was really put to the provider.

    In a scenario, the outcome is "not tested" and the run goes on. `hint` says which setting to change.
    """


class Limit(StrEnum):
    """A part of the set-up that can rule a question out."""

    DRIVER = "driver"
    SDK = "SDK"
    BACKEND = "backend"


class OutOfReach(NoWitness):
    """Raised if a part of the set-up can never put the question. That leaves no doubt about the others."""

    def __init__(self, limit: Limit, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.limit = limit


class MissingFeatures(OutOfReach):
    """Raised if the provider's driver lacks features that a question needs. It takes what each would let it do."""

    def __init__(self, abilities: Mapping[str, str]) -> None:
        lacks = ", or ".join(f'{ability} (the feature "{name}")' for name, ability in abilities.items())
        super().__init__(Limit.DRIVER, f"The driver cannot {lacks}.", "`tck driver check` lists its features.")
        self.features = sorted(abilities)


class Overloaded(NoWitness):
    """Raised if the machine was measured to be too slow for a step to decide. The scenario is repeated alone."""


class CallFailed(SetupError):
    """The backend or a driver answered a call with an error. It is still running."""


class FlagsRefused(SetupError):
    """The backend did not accept a generated scenario's flags. `tck explore` skips that scenario."""


class ProviderFault(AssertionError):
    """Raised if the provider did something wrong. It fails the scenario, and the run goes on.

    The arguments after `message` become members of the `Failure`. By default the symptom is a crash.
    """

    frames: tuple[str, ...] = ()

    def __init__(self, message: str, symptom: Symptom = Symptom.CRASH, subject: str = "", said: str = "") -> None:
        super().__init__(message)
        self.symptom, self.subject = symptom, subject
        self.said = said or (message.partition("\n")[0] if symptom is Symptom.CRASH else "")


class Hang(ProviderFault):
    """Raised if a call does not return in time."""

    def __init__(self, what: str, seconds: float) -> None:
        super().__init__(f"{what} did not return within {seconds:g} s", Symptom.HANG, what[:1].lower() + what[1:])
        self.what = what
        self.seconds = seconds


def nearest(word: str, known: Iterable[str], closeness: float = 0.6) -> str | None:
    close = difflib.get_close_matches(word[:_LONGEST_WORD].lower(), sorted(known), n=1, cutoff=closeness)
    return next(iter(close), None)


def suggest(word: str, known: Iterable[str], closeness: float = 0.6) -> str:
    """Returns " Did you mean …?" for the nearest known word, or an empty string."""
    found = nearest(word, known, closeness)
    return "" if found is None else f" Did you mean {found}?"


class BadMember(ValueError):
    """Raised for an invalid member of parsed JSON. `names` are its path, so that a reader can find its line."""

    def __init__(self, message: str, *names: str) -> None:
        super().__init__(message)
        self.names = names


def folded(name: str) -> str:
    """Removes case, spaces, hyphens and underscores from a name, for loose comparison."""
    return _SEPARATORS.sub("", name).casefold()


def meant_by(word: str, known: Iterable[str], closeness: float = 0.8) -> str | None:
    """Returns the known word that this one probably means, allowing for case, swapped letters and small typos."""
    word = folded(word[:_LONGEST_WORD])
    spellings = {folded(name): name for name in known}
    close = difflib.get_close_matches(word, spellings, n=1, cutoff=closeness)
    swapped = (name for name in spellings if name[:1] == word[:1] and sorted(name) == sorted(word))
    return next((spellings[name] for name in (*close, *swapped)), None)


def message_of(error: BaseException) -> str:
    try:
        # The SDK's errors keep their text in an attribute, and may print as nothing.
        return str(getattr(error, "error_message", None) or error)
    except Exception:
        return "(its message cannot be printed)"


def describe(error: BaseException) -> str:
    message = message_of(error)
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def users_traceback(error: BaseException, *, file_names_only: bool = False) -> str:
    """Formats the traceback without our own frames. Use `file_names_only` for text that may be published."""
    walked = traceback.walk_tb(error.__traceback__)
    theirs = [(f, line) for f, line in walked if not str(f.f_globals.get("__name__")).startswith(_OUR_PACKAGES)]
    frames = traceback.StackSummary.extract(iter(theirs))
    if file_names_only:
        frames = traceback.StackSummary.from_list([(Path(f.filename).name, f.lineno or 0, f.name, "") for f in frames])
    last = describe(error)
    if isinstance(error, SyntaxError) and error.filename:
        # The line is not quoted: the secrets of a file that does not parse are unknown.
        place = f'  File "{error.filename}", line {error.lineno}, column {error.offset}'
        last = f"{place}\n{type(error).__name__}: {error.msg}"
    return ("".join(frames.format()) + last).rstrip()
