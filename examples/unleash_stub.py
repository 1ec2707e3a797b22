"""unleash-openfeature-python-provider, which polls for all flags. Its only address is `url`."""

import json

from unleash_openfeature_python_provider import UnleashFlagProvider

from tck import Adoption, Capability, KnownDeviation, Timeouts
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
    capabilities=Capability.declarable_except(
        # A flag has no metadata, a boolean has no variant, and one that is switched off is false.
        ["@flag-metadata", "@variants", "@disabled-flags"],
        # Every flag is a toggle, whatever its payload, so none is of the wrong type for a boolean.
        ["@type-checks", "@standard-errors"],
        # The provider has no events, hooks or track, its reason is UNKNOWN, and it does not read "10.0" as an integer.
        ["@events", "@hooks", "@tracking", "@standard-reasons", "@numeric-coercion"],
    ),
    timeouts=Timeouts(event=2),
    known_deviations=[
        KnownDeviation(
            "A missing flag gives the code default and no error",
            scenarios=[
                "core/errors/a-flag-that-does-not-exist-is-not-found",
                "extended/failures/a-missing-flag-is-an-error-*",
                "extended/failures/a-failure-leaves-no-trace-on-the-next-evaluation",
                "extended/keys/a-key-that-is-nearly-a-flags-is-not-found/*",
                "extended/updates/a-deleted-flag-goes-and-a-new-one-comes",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A start that cannot reach the server succeeds, and then gives code defaults and no error",
            scenarios=[
                "core/lifecycle/a-dead-backend-is-reported-promptly",
                "extended/recovery/a-failed-start-recovers-when-the-backend-comes-up",
                "extended/starting/without-a-backend-the-default-comes-with-an-error-code/*",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "After shutdown and initialise it serves the old flags and no longer polls",
            capability="@reinitialization",
            scenarios=["extended/updates/a-restarted-provider-catches-up-and-keeps-up"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A flag without variants, asked for as anything but a boolean, gives the code default and no error",
            scenarios=["core/errors/the-wrong-type-is-a-mismatch/boolean-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "By Unleash's design a flag with a payload is also a toggle, and so true. The suite asks for a mismatch",
            scenarios=[
                "core/errors/the-wrong-type-is-a-mismatch/*,Boolean,*",
                "extended/values/text-is-not-what-it-looks-like/*,Boolean,*",
            ],
            harm="wrong-value",
        ),
    ],
)
