"""FeatBit's provider in its default mode, a WebSocket. It has no default address, and both are the stub's."""

import json
from datetime import UTC, datetime

from fbclient.client import FBClient
from fbclient.config import Config, WebSocketConfig
from featbit_openfeature import FeatBitProvider
from openfeature.evaluation_context import EvaluationContext

from tck import Adoption, Timeouts
from tck.backends import HttpStub, Stream

TYPES = {"integer": "number", "float": "number", "object": "json"}
# Each flag's latest record. The SDK goes by their times, and a deleted flag stays as an archived one.
records, seconds = {}, iter(range(1, 2**31))


def serving(variant, rule=None):
    test = rule and {"property": rule.attribute.replace("targetingKey", "keyId"), "op": "Equal", "value": rule.value}
    return {"variations": [{"id": variant, "rollout": [0, 1]}], "conditions": [test]}


def record(flag):
    texts = [{"id": n, "value": v if flag.type == "string" else json.dumps(v)} for n, v in flag.variants.items()]
    values = {"variationType": TYPES.get(flag.type, flag.type), "variations": texts, "insightsEnabled": False}
    state = {"isEnabled": flag.enabled, "isArchived": False, "disabledVariationId": flag.default_variant}
    rules = {"rules": [serving(r.variant, r) for r in flag.rules], "fallthrough": serving(flag.default_variant)}
    return {"id": flag.key, "key": flag.key, "name": flag.key, "targetUsers": [], **values, **state, **rules}


def sync(kind, flags, keys):
    for key in keys:
        latest = record(flags[key]) if key in flags else records[key][0] | {"isArchived": True}
        if key not in records or records[key][0] != latest:
            records[key] = latest, {"updatedAt": datetime.fromtimestamp(next(seconds), UTC).isoformat()}
    listed = [records[key][0] | records[key][1] for key in keys]
    return {"messageType": "data-sync", "data": {"eventType": kind, "featureFlags": listed, "segments": []}}


def messages(flags, changed):
    # The SDK ignores a full set with no change in it. The empty patch then tells it that it is up to date.
    opening = [sync("full", flags, {**records, **flags})] if changed is None else []
    return [*opening, sync("patch", flags, changed or [])]


def provider(endpoint):
    quick = {"streaming_first_retry_delay": 0.05, "websocket": WebSocketConfig(timeout=0.5)}
    config = Config("secret", endpoint.url("http"), endpoint.url("http", scheme="ws"), **quick)
    return FeatBitProvider(FBClient(config, start_wait=0), initialization_timeout=2)


featbit = Adoption(
    name="featbit",
    backend=HttpStub(lambda flags, request: Stream(messages) if request.path == "/streaming" else {}),
    provider=provider,
    context=EvaluationContext("provider-tck"),
    timeouts=Timeouts(event=4),
    declaration="declarations/featbit.toml",
)
