"""The base class of every backend."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from tck.model.capabilities import Need
from tck.model.endpoint import PortKey
from tck.model.faults import Fault
from tck.model.flags import FlagSet


class Backend:
    """A flag system under our control. What a subclass implements decides what can be exercised.

    Each method returns only once its effect is being served. An exception ends the run as a set-up error.
    `missing_flags` maps the flags that it cannot serve to the reason; scenarios that need one are "not tested".
    """

    description: str | None = None
    missing_flags: Mapping[str, str] = MappingProxyType({})
    control_api: Literal["http", "in-process"] = "in-process"
    host = "127.0.0.1"
    startup_timeout: float = 60

    # Set before `open`: where relative paths start, and the value of TCK_TIMEOUT_SCALE.
    _folder = Path()
    _timeout_scale = 1.0
    # Whether we may seed and control it at all.
    _is_managed = True
    # Adoptions whose backends have the same key never run side by side.
    _exclusive_key: str | None = None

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

    def _inject(self, fault: Fault | None) -> None:
        """Misbehave towards providers until called with None."""
        raise NotImplementedError

    def _traffic(self) -> int:
        """How many requests providers have made. It goes with `_inject`."""
        raise NotImplementedError

    def _confirm(self) -> None:
        """Raise SetupError if the backend is not in working order. Asked before a failure is put on record."""

    def _abilities(self, *, opened: bool) -> set[Need]:
        """What can be exercised. Before `open` it is the most that might be."""
        networked = self._implements("ports")
        outage = self._implements("stop") and self._implements("start")
        able = {
            Need.CHANGE: self._implements("change"),
            Need.OUTAGE: outage,
            Need.DEAD: outage or networked,
            # With nothing to connect to, the factory takes its flags from the endpoint.
            Need.FLAGS: self._implements("seed") or not networked,
            Need.FAULTS: self._implements("_inject"),
        }
        return {need for need, can in able.items() if can}

    def _implements(self, method: str) -> bool:
        return method in vars(self) or getattr(type(self), method) is not getattr(Backend, method)
