"""A backend made of plain callables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from tck.backends.base import Backend
from tck.core.errors import AdoptionError
from tck.core.flags import FlagSet


class InProcess(Backend):
    """For a provider that needs no server.

    `seed(flags)` runs before each scenario and at each change, also during an outage. `stop()` and `start()` begin and
    end an outage. With none of them, the factory takes its flags from `endpoint.flags`.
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
    """Whether the backend has a method of its own by that name. For InProcess, whether it was given the function."""
    if isinstance(backend, InProcess) and method in backend._tck_functions:
        return backend._tck_functions[method] is not None
    return method in vars(backend) or getattr(type(backend), method) is not getattr(Backend, method)
