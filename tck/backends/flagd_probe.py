"""Asks each of flagd's services whether it serves a set of flags yet."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import grpc
import httpx
from openfeature.schemas.protobuf.flagd.evaluation.v1 import evaluation_pb2
from openfeature.schemas.protobuf.flagd.sync.v1 import sync_pb2

from tck.backends.protocol import FLAGD_PORTS, OFREP
from tck.core.flags import FlagSet
from tck.core.values import same

_SECONDS = 2  # For one probe. The caller retries until its own deadline.
# A pool of its own, so that a provider in this process inherits neither our connection nor its back-off.
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", -1),
]


def unserved(flags: FlagSet, ports: Mapping[str, int]) -> str | None:
    """Describes what flagd does not serve yet. Sync shows whole definitions, and the others only the variant."""
    rpc, sync = FLAGD_PORTS
    for name, differing in ((sync, _on_sync), (rpc, _on_evaluation), (OFREP, _on_ofrep)):
        try:
            if keys := differing(flags, ports[name]):
                return f"its port {name!r} has not taken up {min(keys)!r}"
        except (grpc.RpcError, httpx.HTTPError, ValueError):
            return f"its port {name!r} does not answer"
    return None


def _on_sync(flags: FlagSet, port: int) -> set[str]:
    reply = _call(port, "/flagd.sync.v1.FlagSyncService/FetchAllFlags", sync_pb2.FetchAllFlagsResponse)
    wanted, held = _definitions(json.dumps(flags.to_flagd())), _definitions(reply.flag_configuration)
    return {key for key in wanted | held if not same(wanted.get(key), held.get(key))}


def _on_evaluation(flags: FlagSet, port: int) -> set[str]:
    reply = _call(port, "/flagd.evaluation.v1.Service/ResolveAll", evaluation_pb2.ResolveAllResponse)
    return _wrong_variants(flags, {key: flag.variant for key, flag in reply.flags.items()})


def _on_ofrep(flags: FlagSet, port: int) -> set[str]:
    url = f"http://127.0.0.1:{port}/ofrep/v1/evaluate/flags"
    # Plain HTTP has no use for certificates, which are slow to load.
    reply = httpx.post(url, json={"context": {}}, timeout=_SECONDS, trust_env=False, verify=False).raise_for_status()
    return _wrong_variants(flags, {flag["key"]: flag.get("variant") for flag in reply.json().get("flags") or ()})


def _call(port: int, path: str, response: Any) -> Any:
    with grpc.insecure_channel(f"127.0.0.1:{port}", _OPTIONS) as channel:
        call: Any = channel.unary_unary(path)
        return response.FromString(call(b"", timeout=_SECONDS))


def _wrong_variants(flags: FlagSet, served: Mapping[str, str | None]) -> set[str]:
    """Compares the flags that should be gone, and those with a single value that every protocol can carry."""
    return (served.keys() - flags.keys()) | {
        key
        for key, flag in flags.items()
        if served.get(key) != flag.default_variant
        and flag.enabled
        and not (flag.rules or flag.targeting or flag.value is None or isinstance(flag.value, list))
    }


def _definitions(text: str) -> dict[str, Any]:
    """Normalises flags as flagd does: numbers are floats, shared rules are inlined, and set metadata is merged."""
    document = json.loads(text or "{}", parse_int=float)
    return {
        key: {
            "state": flag.get("state"),
            "variants": flag.get("variants"),
            "defaultVariant": flag.get("defaultVariant") or None,
            "targeting": _written_out(flag.get("targeting") or None, document.get("$evaluators", {})),
            "metadata": (document.get("metadata") or {}) | (flag.get("metadata") or {}),
        }
        for key, flag in (document.get("flags") or {}).items()
    }


def _written_out(rule: Any, shared: Mapping[str, Any]) -> Any:
    match rule:
        case {"$ref": str(name)} if len(rule) == 1 and name in shared:
            return _written_out(shared[name], {other: it for other, it in shared.items() if other != name})
        case dict():
            return {name: _written_out(member, shared) for name, member in rule.items()}
        case list():
            return [_written_out(item, shared) for item in rule]
    return rule
