"""Runs in .venvs/flagsmith, which has Flagsmith's provider and the SDK that it pins, and nothing of ours."""

import json
from types import SimpleNamespace

from flagsmith import Flagsmith
from openfeature_flagsmith.provider import FlagsmithProvider


def feature_state(number, flag, variant):
    value = flag.variants[variant]
    return {
        "django_id": number,
        "feature": {"id": number, "name": flag.key},
        "enabled": flag.enabled,
        "feature_state_value": json.dumps(value) if flag.type == "object" else value,
    }


def segment(number, flag, priority, rule):
    attribute = "$.identity.identifier" if rule.attribute == "targetingKey" else rule.attribute
    text = rule.value if isinstance(rule.value, str) else json.dumps(rule.value)
    return {
        "id": number * 100 + priority,
        "name": f"{flag.key} {priority}",
        "rules": [{"type": "ALL", "conditions": [{"property_": attribute, "operator": "EQUAL", "value": text}]}],
        "feature_states": [feature_state(number, flag, rule.variant) | {"feature_segment": {"priority": priority}}],
    }


def provider(endpoint):
    flags = list(enumerate(endpoint.flags.values(), 1))
    environment = {
        "api_key": "offline",
        "name": "conformance",
        "feature_states": [feature_state(number, flag, flag.default_variant) for number, flag in flags],
        "project": {
            "segments": [segment(number, flag, *rule) for number, flag in flags for rule in enumerate(flag.rules)]
        },
    }
    # Offline, the client has no session and no address, and sends neither analytics nor events.
    client = Flagsmith(offline_mode=True, offline_handler=SimpleNamespace(get_environment=lambda: environment))
    # Otherwise a boolean is whether the flag is enabled, whatever it holds.
    return FlagsmithProvider(client, use_boolean_config_value=True)
