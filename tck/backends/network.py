"""Loopback addresses and local ports."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import random
import socket

from tck.model.errors import SetupError

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
# Below the ports that Linux, macOS and Windows hand out by themselves.
_PORTS_TO_RESERVE = range(20_000, 32_000)
_RESERVATION_TRIES = 200


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower().rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def bypass_proxies(host: str) -> None:
    """Exempt loopback from the proxy variables, for the providers and testbeds that this process starts."""
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy") for name in os.environ):
        return
    ours = [*_LOOPBACK_NAMES, *([host] if is_loopback(host) else [])]
    general = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
        theirs = os.environ.get(name) or general
        # "*" exempts everything only while it stands alone.
        os.environ[name] = theirs if theirs == "*" else ",".join(dict.fromkeys(filter(None, theirs.split(",") + ours)))


def accepts_connections(host: str, port: int, seconds: float) -> bool:
    try:
        socket.create_connection((host, port), seconds).close()
    except OSError:
        return False
    return True


def reserve_port(held: contextlib.ExitStack) -> int:
    """A free TCP port for a child to bind, which no other run picks until `held` closes.

    Holding the TCP port would keep the child out too, so runs mark their choice by holding the UDP port of that number.
    """
    for port in random.SystemRandom().sample(_PORTS_TO_RESERVE, _RESERVATION_TRIES):
        with contextlib.suppress(OSError), contextlib.ExitStack() as attempt, socket.socket() as probe:
            attempt.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            probe.bind(("127.0.0.1", port))
            held.enter_context(attempt.pop_all())
            return port
    raise SetupError(f"No port from {_PORTS_TO_RESERVE.start} to {_PORTS_TO_RESERVE.stop - 1} could be reserved.")
