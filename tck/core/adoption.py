"""An adoption: what a provider's author writes to run the suite on it."""

from __future__ import annotations

import copy
import inspect
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field
from pathlib import Path
from typing import Any

from tck.core.capabilities import RESERVED, Capability, Selection, as_source
from tck.core.endpoint import Endpoint
from tck.core.errors import AdoptionError

_SAFE_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?")
# Windows keeps the device names, and a run keeps the endings for streams that have no envelope.
_TAKEN_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*\.(partial|unfinished.*)", re.IGNORECASE)
URI_PATTERN = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:[A-Za-z0-9._~:/?#\[\]@!$&'()*+,;=%-]+")


@dataclass(frozen=True)
class Timeouts:
    """Time limits in seconds. `TCK_TIMEOUT_SCALE` multiplies them all.

    `event` bounds the wait for an event or a new value, `ready` the initialisation, and `call` every other call into
    the provider. `quiet` is how long a scenario watches to see that nothing more happens.
    """

    event: float = 12.0
    ready: float = 30.0
    call: float = 15.0
    quiet: float = 0.2

    def __post_init__(self) -> None:
        for name, seconds in asdict(self).items():
            if isinstance(seconds, bool) or not isinstance(seconds, (int, float)) or not 0 < seconds < math.inf:
                raise AdoptionError(f"Timeouts({name}={seconds!r}) is not a positive number of seconds.")

    def scaled(self, factor: float) -> Timeouts:
        return Timeouts(**{name: seconds * factor for name, seconds in asdict(self).items()})


@dataclass(frozen=True)
class KnownDeviation:
    """A defect that the author knows of.

    `scenarios` are ids or globs; each one that runs is expected to fail, unless it is `intermittent`. With a
    `capability` and no scenarios, the capability is withheld because of a bug and not by choice.
    """

    summary: str
    issue: str | None = None
    capability: str | None = None
    scenarios: Sequence[str] = ()
    intermittent: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.summary, str) or not self.summary.strip():
            raise AdoptionError(
                "A KnownDeviation needs a summary.", "Say in one sentence what the provider gets wrong."
            )
        _check_uri("issue", self.issue)
        object.__setattr__(self, "scenarios", _strings("scenarios", self.scenarios))
        if self.capability is not None:
            object.__setattr__(self, "capability", str(self.capability))
        if self.capability in RESERVED:
            raise AdoptionError(
                f"{self.capability} is reserved, so the deviation {self.summary!r} cannot name it.",
                "Leave out its capability=.",
            )


@dataclass(frozen=True, eq=False)
class Adoption:
    """One configuration of a provider, and what it claims. Relative paths start at the file that creates it."""

    name: str
    backend: Any
    provider: Callable[[Endpoint], Any] | Any
    _: KW_ONLY
    capabilities: Iterable[str] = field(default_factory=Capability.declarable)
    known_deviations: Sequence[KnownDeviation] = ()
    unavailable_provider: Callable[[Endpoint], Any] | Any | None = None
    timeouts: Timeouts = field(default_factory=Timeouts)
    context: Any = None
    extensions: str | os.PathLike[str] | None = None
    secrets: Sequence[str] = field(default=(), repr=False)
    version: str | None = None
    repository: str | None = None
    folder: Path = field(init=False, repr=False, default_factory=lambda: _callers_folder())

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not _SAFE_NAME.fullmatch(self.name) or _TAKEN_NAME.fullmatch(self.name):
            raise AdoptionError(
                f"The name {self.name!r} is not a safe file name, and the report is named after it.",
                'Use up to 100 letters, digits, ".", "_" and "-", with a letter or digit at each end.',
            )
        object.__setattr__(self, "capabilities", _checked_capabilities(self))
        object.__setattr__(self, "secrets", _strings("secrets", self.secrets))
        deviations = self.known_deviations
        deviations = (deviations,) if isinstance(deviations, (KnownDeviation, str)) else tuple(deviations or ())
        object.__setattr__(self, "known_deviations", deviations)
        _expect(self, "known_deviations", all(isinstance(d, KnownDeviation) for d in deviations), "KnownDeviations")
        _expect(self, "timeouts", isinstance(self.timeouts, Timeouts), "Timeouts(event=, ready=, call=)")
        _expect(self, "context", self.context is None or hasattr(self.context, "attributes"), "an EvaluationContext")
        _expect(self, "version", self.version is None or (isinstance(self.version, str) and self.version != ""), "text")
        _expect(self, "extensions", isinstance(self.extensions, (str, os.PathLike, type(None))), "a folder's path")
        _check_uri("repository", self.repository)


def with_changes(adoption: Adoption, **changes: Any) -> Adoption:
    """A changed copy. Unlike `dataclasses.replace`, it keeps the folder."""
    changed = copy.copy(adoption)
    vars(changed).update(changes)
    return changed


def _expect(adoption: Adoption, argument: str, holds: bool, what: str) -> None:
    if not holds:
        raise AdoptionError(f"{adoption.name}: {argument}= takes {what}.")


def _checked_capabilities(adoption: Adoption) -> Selection | frozenset[str]:
    given = adoption.capabilities
    tags = given if isinstance(given, Selection) else frozenset(map(str, _strings("capabilities", given)))
    if reserved := RESERVED & (tags.named if isinstance(tags, Selection) else tags):
        allowed = Selection(tags.excluded, tags.named - reserved) if isinstance(tags, Selection) else tags - reserved
        raise AdoptionError(
            f"{adoption.name}: {min(reserved)} is reserved. No scenario examines it, so it cannot be declared.",
            f"Declare this instead:\n    capabilities={as_source(allowed)},",
        )
    return tags


def _strings(argument: str, given: Any) -> tuple[str, ...]:
    items = (given,) if isinstance(given, str) else tuple(given) if isinstance(given, Iterable) else (given,)
    if wrong := [item for item in items if not isinstance(item, str)]:
        raise AdoptionError(f"{argument}= takes strings, and was given a {type(wrong[0]).__name__}.")
    return items


def _check_uri(argument: str, uri: Any) -> None:
    if uri is not None and not (isinstance(uri, str) and URI_PATTERN.fullmatch(uri)):
        raise AdoptionError(f"{argument}= is not a URI.", "Write it in full, as in https://example.com/issues/7.")


def _callers_folder() -> Path:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") in (__name__, "dataclasses"):
        frame = frame.f_back
    file = frame.f_globals.get("__file__") if frame else None
    return Path(file).resolve().parent if file else Path.cwd()
