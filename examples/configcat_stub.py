"""ConfigCat's provider, which polls for one file. Its only address is `base_url`."""

import json

from configcat_openfeature_provider import ConfigCatProvider
from configcatclient import ConfigCatOptions
from configcatclient.pollingmode import AutoPollingMode

from tck import Adoption, Capability, KnownDeviation, Timeouts
from tck.backends import HttpStub

# A setting's type, and the member that holds its value. A structure is JSON in a text setting.
TYPES = {"boolean": (0, "b"), "string": (1, "s"), "integer": (2, "i"), "float": (3, "d"), "object": (1, "s")}


def served(flag, variant):
    value = flag.variants[variant]
    return {"v": {TYPES[flag.type][1]: json.dumps(value) if flag.type == "object" else value}, "i": variant}


def condition(rule):
    test = {"c": 10, "d": rule.value} if type(rule.value) in (int, float) else {"c": 28, "s": str(rule.value)}
    return {"u": {"a": "Identifier" if rule.attribute == "targetingKey" else rule.attribute, **test}}


def setting(flag):
    rules = [{"c": [condition(rule)], "s": served(flag, rule.variant)} for rule in flag.rules]
    return {"t": TYPES[flag.type][0], "r": rules, **served(flag, flag.default_variant)}


def provider(endpoint):
    # PollingMode.auto_poll would not go below a second.
    polling = AutoPollingMode(poll_interval_seconds=0.05, max_init_wait_time_seconds=2)
    options = ConfigCatOptions(endpoint.url("http"), polling, read_timeout_seconds=1)
    return ConfigCatProvider("configcat-proxy/conformance", options)


configcat = Adoption(
    name="configcat",
    backend=HttpStub(
        lambda flags, request: {"f": {key: setting(flag) for key, flag in flags.items()}},
        missing_flags={"rule-on-empty-text": "ConfigCat's rules take empty text for a missing attribute"},
    ),
    provider=provider,
    capabilities=Capability.declarable_except(
        # A setting has no metadata and cannot be disabled, a structure is text, and a number keeps its type.
        ["@flag-metadata", "@disabled-flags", "@fully-typed-values", "@numeric-coercion"],
        # The provider has no initialiser, events, hooks or track, and never gives the reason STATIC.
        ["@lifecycle", "@events", "@hooks", "@tracking", "@standard-reasons"],
    ),
    timeouts=Timeouts(event=3),
    known_deviations=[
        KnownDeviation(
            "Its type check takes True for an integer, and so does the client of SDK 0.10",
            scenarios=[
                "core/errors/*/boolean-flag,Integer,7",
                "extended/failures/the-provider-itself-*/boolean-flag,Integer,7",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A second shutdown raises KeyError",
            capability="@clean-shutdown",
            scenarios=["extended/shutdown/shutting-down-again-does-nothing"],
            harm="crash",
        ),
        KnownDeviation(
            "A missing flag asked for as a structure gives TYPE_MISMATCH",
            scenarios=["extended/failures/a-missing-flag-is-not-found-as-any-type/Object*"],
            harm="signal",
        ),
        KnownDeviation(
            "Not the provider's doing: by design, no rule of ConfigCat's matches empty text",
            scenarios=["extended/attributes/*/rule-on-empty-text,*"],
        ),
        KnownDeviation(
            "Providers with one SDK key share a client, and the first shutdown closes it for all",
            capability="@multiple-providers",
            scenarios=["extended/instances/changes-still-arrive-when-the-older-one-has-gone"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "Providers with one SDK key share a client, so the second one's shutdown raises KeyError",
            capability="@multiple-providers",
            scenarios=["extended/instances/*"],
            harm="crash",
        ),
    ],
)
