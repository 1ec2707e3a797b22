"""The JSON forms of what only the protocol carries. The records' own are in tck.model.observations."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from tck.core.endpoint import Endpoint, PortKey
from tck.core.flags import FlagSet, Rule
from tck.core.observations import Context
from tck.core.values import decode, encode
from tck.subjects.subject import Tracking

PROTOCOL_VERSION = 1
EXPORTS = ("seed", "stop", "start", "unavailable")

# Most scenarios have the same flags, and send them twice.
_latest: dict[str, Any] = {}


def flags_to_json(flags: FlagSet) -> dict[str, Any]:
    """The flags are plain JSON, so that a driver can hand them to whatever reads flagd's format."""
    if _latest.get("flags") is not flags:
        rules = {key: [vars(rule) for rule in flag.rules] for key, flag in flags.items()}
        _latest.update(flags=flags, json={"flags": flags.to_flagd(), "rules": rules})
    return dict(_latest["json"])


def flags_from_json(data: dict[str, Any]) -> FlagSet:
    flags = FlagSet.from_flagd(data["flags"])
    # Not every rule can be told again from its JSONLogic.
    lost = {key: rules for key, rules in data["rules"].items() if rules and not flags[key].rules}
    return flags.with_flags(flags[key].replace(rules=[Rule(**rule) for rule in rules]) for key, rules in lost.items())


def endpoint_to_json(endpoint: Endpoint) -> dict[str, Any]:
    urls = {
        key: endpoint.url(key[1], key[0]) if isinstance(key, tuple) else endpoint.url(key) for key in endpoint.ports
    }
    return flags_to_json(endpoint.flags) | {
        "host": endpoint.host,
        "ports": {_port_name(key): port for key, port in endpoint.ports.items()},
        "urls": {_port_name(key): url for key, url in urls.items()},
        "tmpPath": str(endpoint.tmp_path),
    }


def endpoint_from_json(data: dict[str, Any]) -> Endpoint:
    ports = {_port_key(name): port for name, port in data["ports"].items()}
    return Endpoint(flags_from_json(data), data["host"], ports, None, lambda: Path(data["tmpPath"]))


def tracking_to_json(tracking: Tracking) -> dict[str, Any]:
    data: dict[str, Any] = {"name": tracking.name, "via": tracking.via, "style": tracking.style}
    if tracking.context is not None:
        data["context"] = tracking.context.to_json()
    if tracking.details is not None:
        data["details"] = encode(dict(tracking.details))
    return data


def tracking_from_json(data: dict[str, Any]) -> Tracking:
    return Tracking(data["name"], context_in(data), decode(data.get("details")), data["via"], data["style"])


def context_in(data: dict[str, Any]) -> Context | None:
    return Context.from_json(data["context"]) if "context" in data else None


def _port_name(key: PortKey) -> str:
    return f"{key[0]}:{key[1]}" if isinstance(key, tuple) else str(key)


def _port_key(name: str) -> PortKey:
    service, _, port = name.rpartition(":")
    key = int(port) if port.isdecimal() else port
    return (service, key) if service else key
