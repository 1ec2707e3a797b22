"""Keeps proxy variables from diverting calls to loopback."""

from __future__ import annotations

import ipaddress
import os

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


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
