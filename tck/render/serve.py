"""What `tck serve` prints."""

from __future__ import annotations

import json

from tck.backends.network import http_url
from tck.backends.protocol import CONTROL, FLAGD_PORTS, OFREP
from tck.operations.serve import Addresses
from tck.output.document import counted


def addresses_text(addresses: Addresses) -> str:
    lines = [f"{name:<11} {url}" for name, url in _urls(addresses).items()]
    if not set(FLAGD_PORTS) <= set(addresses.ports):
        lines.append("flagd's gRPC services are off: they need provider-tck's flagd extra.")
    return "\n".join([*lines, f"Serving {counted(addresses.flag_count, 'flag')}. Ctrl-C ends it.", ""])


def addresses_json(addresses: Addresses) -> str:
    """One line, so that a reader knows where it ends while the server runs on."""
    return json.dumps({"version": 1, "host": addresses.host, "ports": addresses.ports, "urls": _urls(addresses)}) + "\n"


def _urls(addresses: Addresses) -> dict[str, str]:
    names = [name for name in (CONTROL, OFREP, *FLAGD_PORTS) if name in addresses.ports]
    return {name: http_url(addresses.host, addresses.ports[name]) for name in names}
