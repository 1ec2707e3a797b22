"""LaunchDarkly's provider in its default mode, SSE over HTTPS. Every address is the stub's, and events are off."""

import itertools

from ld_openfeature import LaunchDarklyProvider
from ldclient.config import Config, HTTPConfig
from openfeature.evaluation_context import EvaluationContext

from tck import Adoption, Timeouts
from tck.backends import HttpStub, Stream

known, numbers = {}, itertools.count(1)


def version(key, flag):
    """The SDK takes a flag only if its version has grown."""
    if key not in known or known[key][0] != flag:
        known[key] = flag, next(numbers)
    return known[key][1]


def clause(rule):
    name = "key" if rule.attribute == "targetingKey" else rule.attribute
    return {"attribute": name, "op": rule.operator.replace("equals", "in"), "values": [rule.value]}


def feature(flag):
    """With no off variation, a flag that is off gives the code default."""
    position = list(flag.variants).index
    rules = [{"variation": position(rule.variant), "clauses": [clause(rule)]} for rule in flag.rules]
    served = {"variations": [*flag.variants.values()], "fallthrough": {"variation": position(flag.default_variant)}}
    return {"key": flag.key, "version": version(flag.key, flag), "on": flag.enabled, "rules": rules, **served}


def messages(flags, changed):
    if changed is None:
        return [("put", {"data": {"flags": {key: feature(flag) for key, flag in flags.items()}, "segments": {}}})]
    patches = [("patch", {"path": f"/flags/{key}", "data": feature(flags[key])}) for key in changed if key in flags]
    gone = [("delete", {"path": f"/flags/{key}", "version": version(key, None)}) for key in changed if key not in flags]
    return patches + gone


def provider(endpoint):
    addresses = dict.fromkeys(["base_uri", "events_uri", "stream_uri"], endpoint.url("http"))
    options = {"send_events": False, "diagnostic_opt_out": True, "initial_reconnect_delay": 0.05}
    return LaunchDarklyProvider(Config("key", http=HTTPConfig(ca_certs=endpoint.ca_file), **addresses, **options), 2)


launchdarkly = Adoption(
    name="launchdarkly",
    backend=HttpStub(lambda flags, request: Stream(messages) if request.path == "/all" else None, tls=True),
    provider=provider,
    # It needs a targeting key, as a provider may.
    context=EvaluationContext("provider-tck"),
    timeouts=Timeouts(event=4),
    declaration="declarations/launchdarkly.toml",
)
