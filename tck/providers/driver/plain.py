"""Converts values between our tagged JSON and plain JSON, for a driver that lacks the feature "tagged"."""

from __future__ import annotations

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from tck.core.redaction import Opaque
from tck.core.values import MAX_SAFE_INTEGER, decode, encode
from tck.providers.driver.features import missing_features
from tck.providers.driver.protocol import VALUE_MEMBERS

_HOLDERS = ("requests", "request", "context")
_VALUES = ("default", "details", "value")


def plain_request(members: Mapping[str, Any]) -> dict[str, Any]:
    """Removes the tags from a request's values. Raises MissingFeatures for a value that plain JSON would change."""
    plain = dict(members)
    for name, member in members.items():
        if name in _VALUES:
            plain[name] = _plain(decode(member))
        elif name == "attributes":
            plain[name] = {key: _plain(decode(value)) for key, value in member.items()}
        elif name in _HOLDERS and member:
            plain[name] = list(map(plain_request, member)) if isinstance(member, list) else plain_request(member)
    return plain


def _plain(value: Any) -> Any:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            _plain(item)
    elif (
        isinstance(value, (datetime, Opaque))
        or (isinstance(value, float) and not math.isfinite(value))
        or (isinstance(value, int) and abs(value) > MAX_SAFE_INTEGER)
    ):
        raise missing_features(["tagged"])
    return value


def tagged_result(op: str, arguments: Mapping[str, Any], result: Any) -> Any:
    """Adds the tags to a result's values. A malformed result is returned as it is, for its reader to refuse."""
    if op == "echo":
        return encode(result)
    if op not in ("evaluate", "watch", "events") or not isinstance(result, list):
        return result
    requests = arguments.get("requests") or [arguments.get("request", {})] * len(result)
    if len(requests) != len(result) or not all(isinstance(record, dict) for record in result):
        return result
    return [_tagged(record, request.get("type")) for record, request in zip(result, requests, strict=True)]


def _tagged(record: dict[str, Any], asked_as: str | None) -> dict[str, Any]:
    value = record.get("value")
    # Many JSON libraries write the float 10.0 as 10, and 1e20 with all its digits.
    if asked_as == "float" and type(value) is int and value.bit_length() < 1024:
        record = record | {"value": float(value)}
    return {name: encode(member) if name in VALUE_MEMBERS else member for name, member in record.items()}
