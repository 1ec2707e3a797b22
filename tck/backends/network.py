"""Ports and addresses: probing, reserving and checking them, and keeping proxies away from loopback."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import random
import socket
from collections.abc import Mapping
from typing import Any

from tck.core.adoption import PortKey
from tck.core.errors import AdoptionError, SetupError

# Below the ports that Linux, macOS and Windows hand out by themselves.
_PORTS_TO_RESERVE = range(20_000, 32_000)
_RESERVATION_TRIES = 200  # If this many random ports are taken, binding is probably forbidden.

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def accepts_connections(host: str, port: int, seconds: float) -> bool:
    try:
        socket.create_connection((host, port), seconds).close()
    except OSError:
        return False
    return True


def reserve_port(held: contextlib.ExitStack) -> int:
    """Reserves a free TCP port for a child to bind. No other run picks it until `held` closes.

    Holding the TCP port would keep the child out too, so runs mark their choice by holding the UDP port of that number.
    """
    for port in random.SystemRandom().sample(_PORTS_TO_RESERVE, _RESERVATION_TRIES):
        with contextlib.suppress(OSError), contextlib.ExitStack() as attempt, socket.socket() as probe:
            attempt.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            probe.bind(("127.0.0.1", port))
            held.enter_context(attempt.pop_all())
            return port
    raise SetupError(f"No port from {_PORTS_TO_RESERVE.start} to {_PORTS_TO_RESERVE.stop - 1} could be reserved.")


def checked_port(port: Any, option: str) -> int:
    if type(port) is not int or not 0 < port < 65536:
        raise AdoptionError(f"{option} holds {port!r}, which is not a port number from 1 to 65535.")
    return port


def checked_ports(ports: Any) -> dict[PortKey, int]:
    if not isinstance(ports, Mapping):
        raise AdoptionError('ports= maps names to port numbers, as in {"ofrep": 8016}.')
    return {key: checked_port(port, "ports=") for key, port in ports.items()}


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower().rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def bypass_proxies(host: str) -> None:
    """Exempts loopback from the proxy variables, for the providers and testbeds that this process starts."""
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy") for name in os.environ):
        return
    ours = [*_LOOPBACK_NAMES, *([host] if is_loopback(host) else [])]
    general = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
        theirs = os.environ.get(name) or general
        # "*" exempts everything only if it is the whole value.
        os.environ[name] = theirs if theirs == "*" else ",".join(dict.fromkeys(filter(None, theirs.split(",") + ours)))


def address_key(host: str, port: int) -> str:
    """The address as text that is the same for every spelling of the loopback host."""
    return f"{'localhost' if is_loopback(host) else host}:{port}"
