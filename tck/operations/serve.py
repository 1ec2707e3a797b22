"""`tck serve`: the embedded server in this process."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tck.backends.network import is_loopback
from tck.backends.protocol import FLAGD_PORTS, has_flagd_extra
from tck.backends.server import serving
from tck.backends.server.state import Catalog
from tck.core.errors import SetupError
from tck.files.documents import canonical_flags, read_flags


@dataclass(frozen=True)
class Addresses:
    host: str
    ports: Mapping[str, int]
    flag_count: int

    @property
    def is_exposed(self) -> bool:
        return self.host in ("0.0.0.0", "::") or not is_loopback(self.host)


def serve(flag_file: str | None, host: str, ports: Mapping[str, int], on_ready: Callable[[Addresses], None]) -> None:
    if len(set(ports.values())) < len(ports):
        raise SetupError("Two of the options name the same port.", "Each service needs a port of its own.")
    if (needing := [name for name in FLAGD_PORTS if name in ports]) and not has_flagd_extra():
        raise SetupError(f"--{needing[0]}-port needs flagd's packages.", "Install provider-tck with its flagd extra.")
    try:
        catalog = Catalog(canonical_flags() if flag_file is None else read_flags(Path(flag_file)))
    except ValueError as error:
        raise SetupError(f"{flag_file}: {error}.") from None
    serving.serve(catalog, host, ports, lambda bound: on_ready(Addresses(host, bound, len(catalog.flags))))
