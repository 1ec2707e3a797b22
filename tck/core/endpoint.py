"""What a provider factory is told about its backend."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tck.core.errors import AdoptionError
from tck.core.flags import FlagSet

# A port's name or its number inside the testbed, with its service where a Compose project has several.
PortKey = str | int | tuple[str, str | int]


class Endpoint:
    """The flags that the backend serves, where it listens, and a folder that lasts for one scenario."""

    def __init__(
        self,
        flags: FlagSet,
        host: str,
        ports: Mapping[PortKey, int],
        backend: Any,
        make_tmp_path: Callable[[], Path],
    ) -> None:
        self.flags = flags
        self.host = host
        self.ports = dict(ports)
        self.backend = backend
        self._make_tmp_path = make_tmp_path
        self._tmp_path: Path | None = None

    @property
    def tmp_path(self) -> Path:
        if self._tmp_path is None:
            self._tmp_path = self._make_tmp_path()
        return self._tmp_path

    def port(self, name_or_number: str | int, service: str | None = None) -> int:
        """The port to connect to, for a port's name or its number inside the testbed."""
        key = name_or_number if service is None else (service, name_or_number)
        if key not in self.ports:
            known = ", ".join(map(repr, self.ports))
            hint = f"It has {known}." if known else "It has none: it is not a networked backend."
            raise AdoptionError(f"The backend has no port {key!r}.", hint)
        return self.ports[key]

    def url(self, name_or_number: str | int, service: str | None = None, *, scheme: str = "http") -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{scheme}://{host}:{self.port(name_or_number, service)}"
