"""ConfigCat's provider, which polls for one file. Its only address is `base_url`."""

import json

from configcat_openfeature_provider import ConfigCatProvider
from configcatclient import ConfigCatOptions
from configcatclient.pollingmode import AutoPollingMode

from tck import Adoption, Timeouts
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
    timeouts=Timeouts(event=3),
    declaration="declarations/configcat.toml",
)
