"""The base class of every backend."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal

from tck.core.endpoint import PortKey
from tck.core.flags import FlagSet


class Backend:
    """A flag system under our control. What a subclass implements decides what can be exercised.

    Each method returns only once its effect is being served. An exception ends the run as a set-up error.
    `missing_flags` maps the flags that it cannot serve to the reason; scenarios that need one are "not tested".

    Private names are left to subclasses: this class has none, and a run stores nothing on a backend.
    """

    description: str | None = None
    missing_flags: Mapping[str, str] = MappingProxyType({})
    control_api: Literal["http", "in-process"] = "in-process"
    host = "127.0.0.1"
    startup_timeout: float = 60

    def __init__(self, *, description: str | None = None, missing_flags: Mapping[str, str] | None = None) -> None:
        if description is not None:
            self.description = description
        if missing_flags is not None:
            self.missing_flags = missing_flags

    def open(self) -> None:
        """Start up, once for a run."""

    def close(self) -> None:
        """Clean up, however the run ends."""

    def ports(self) -> Mapping[PortKey, int]:
        """The ports that providers connect to, by name. An outage never changes them."""
        return {}

    def seed(self, flags: FlagSet) -> None:
        """Serve exactly these flags. Called before each scenario."""

    def change(self, flags: FlagSet, keys: Sequence[str]) -> None:
        """Serve these flags from now on, with no restart; `keys` are those that differ. May come in an outage."""
        raise NotImplementedError

    def stop(self) -> None:
        """Become unreachable, and drop every connection."""
        raise NotImplementedError

    def start(self) -> None:
        """End the outage."""
        raise NotImplementedError
