"""unleash-openfeature-python-provider, which polls for all flags. Its only address is `url`."""

import json

from unleash_openfeature_python_provider import UnleashFlagProvider

from tck import Adoption, Timeouts
from tck.backends import HttpStub

PAYLOADS = {"string": "string", "integer": "number", "float": "number", "object": "json"}


def constraint(rule, inverted=False):
    name = "userId" if rule.attribute == "targetingKey" else rule.attribute
    return {"contextName": name, "operator": "IN", "values": [str(rule.value)], "inverted": inverted}


def strategy(flag, variant, constraints):
    value = flag.variants[variant]
    payload = {"type": PAYLOADS.get(flag.type), "value": value if flag.type == "string" else json.dumps(value)}
    variants = [] if flag.type == "boolean" else [{"name": variant, "weight": 1000, "payload": payload}]
    return {"name": "default", "constraints": constraints, "variants": variants}


def feature(flag):
    """A boolean is whether any strategy applies. Other values are the payloads of variants."""
    cases = [(rule.variant, [constraint(rule)]) for rule in flag.rules]
    cases.append((flag.default_variant, [constraint(rule, inverted=True) for rule in flag.rules]))
    strategies = [strategy(flag, *case) for case in cases if flag.variants[case[0]] is not False]
    return {"name": flag.key, "enabled": flag.enabled and bool(strategies), "strategies": strategies}


def provider(endpoint):
    return UnleashFlagProvider(
        endpoint.url("http"),
        "conformance",
        refresh_interval=0.05,
        request_timeout=1,
        request_retries=0,
        disable_metrics=True,
        disable_registration=True,
        cache_directory=str(endpoint.tmp_path),
    )


unleash = Adoption(
    name="unleash",
    backend=HttpStub(lambda flags, request: {"version": 2, "features": [feature(flag) for flag in flags.values()]}),
    provider=provider,
    timeouts=Timeouts(event=2),
    declaration="declarations/unleash.toml",
)
