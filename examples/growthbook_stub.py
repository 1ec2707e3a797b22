"""GrowthBook's provider, which fetches all flags at its start. Without plugins, its only address is `api_host`."""

import uuid

from growthbook_openfeature_provider import GrowthBookProvider, GrowthBookProviderOptions
from growthbook_openfeature_provider.provider import run_async_legacy

from tck import Adoption, Timeouts
from tck.backends import HttpStub


def feature(flag):
    rules = [
        {"condition": {rule.attribute.replace("targetingKey", "id"): rule.value}, "force": flag.variants[rule.variant]}
        for rule in flag.rules
    ]
    return {"defaultValue": flag.value, "rules": rules}


def render(flags, request):
    return {"features": {key: feature(flag) for key, flag in flags.items() if flag.enabled}}


def provider(endpoint):
    # A new key each time, since the SDK keeps what it fetched for a key as long as the process lasts.
    provider = GrowthBookProvider(GrowthBookProviderOptions(endpoint.url("http"), f"sdk-{uuid.uuid4().hex}"))
    # What its initialize_sync() does, in the form that the SDK calls. See the last deviation in its declaration.
    provider.initialize = lambda context, start=provider.initialize: run_async_legacy(start())
    return provider


growthbook = Adoption(
    name="growthbook",
    backend=HttpStub(render),
    provider=provider,
    timeouts=Timeouts(event=1, ready=3, call=3),
    declaration="declarations/growthbook.toml",
)
