"""The base class of every backend, and InProcess and Unmanaged, which start no server."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Literal

from tck.core.adoption import PortKey
from tck.core.errors import AdoptionError
from tck.core.flags import Flag, FlagSet
from tck.core.values import FlagType


class Backend:
    """A flag system that the suite controls. The methods that a subclass implements decide which scenarios can run.

    Each method returns only once its effect is being served. An exception ends the run as a set-up error.
    `missing_flags` maps the flags that it cannot serve to the reason; scenarios that need one are "not tested".
    `version` is that of the flag system, for the report. It may be set as late as in `open`.

    Private names are left to subclasses: this class has none, and a run stores nothing on a backend.
    """

    description: str | None = None
    version: str | None = None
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
        """Starts the backend, once for each run."""

    def close(self) -> None:
        """Cleans up, however the run ends."""

    def ports(self) -> Mapping[PortKey, int]:
        """Returns the ports that providers connect to, by name. An outage must not change them."""
        return {}

    def cannot_carry(self, port: PortKey, key: str, type: FlagType, flag: Flag | None) -> str | None:
        """Returns why that port cannot answer for this key and type, if it cannot. `flag` is None for an absent one.

        A scenario with such an evaluation is not tested, if the provider connects to that port.
        """
        return None

    def seed(self, flags: FlagSet) -> None:
        """Serves exactly these flags, and removes every other. It is called before each scenario."""

    def change(self, flags: FlagSet, keys: Sequence[str]) -> None:
        """Serves these flags without a restart. `keys` are those that differ. It may be called during an outage."""
        raise NotImplementedError

    def stop(self) -> None:
        """Becomes unreachable, and drops every connection."""
        raise NotImplementedError

    def start(self) -> None:
        """Ends the outage."""
        raise NotImplementedError


class InProcess(Backend):
    """A backend for a provider that needs no server.

    `seed(flags)` must replace all flags, removing those that it is not given. It runs before each scenario and at each
    change, also during an outage. `stop()` and `start()` begin and end an outage. With none of them, the factory takes
    its flags from `endpoint.flags`.
    """

    def __init__(
        self,
        seed: Callable[[FlagSet], object] | None = None,
        stop: Callable[[], object] | None = None,
        start: Callable[[], object] | None = None,
        *,
        description: str | None = None,
        missing_flags: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(description=description, missing_flags=missing_flags)
        for name, given in (("seed", seed), ("stop", stop), ("start", start)):
            if given is not None and not callable(given):
                raise AdoptionError(f"InProcess({name}=) takes a function, not a {type(given).__name__}.")
        if (stop is None) != (start is None):
            raise AdoptionError("InProcess needs both stop= and start=, or neither.")
        functions = {"seed": seed, "change": seed, "stop": stop, "start": start}
        self._tck_functions: dict[str, Callable[..., object] | None] = functions

    def seed(self, flags: FlagSet) -> None:
        if function := self._tck_functions["seed"]:
            function(flags)

    def change(self, flags: FlagSet, keys: Sequence[str]) -> None:
        self.seed(flags)

    def stop(self) -> None:
        if function := self._tck_functions["stop"]:
            function()

    def start(self) -> None:
        if function := self._tck_functions["start"]:
            function()


def implements(backend: Backend, method: str) -> bool:
    """Whether the backend overrides that method. For InProcess, whether it was given the function."""
    if isinstance(backend, InProcess) and method in backend._tck_functions:
        return backend._tck_functions[method] is not None
    return method in vars(backend) or getattr(type(backend), method) is not getattr(Backend, method)


class Unmanaged(Backend):
    """A live system, never seeded or changed. For capture, equivalence and parity, but not for a conformance run."""
