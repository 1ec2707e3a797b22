"""GrowthBook's provider, which fetches all flags at its start. Without plugins, its only address is `api_host`."""

import uuid

from growthbook_openfeature_provider import GrowthBookProvider, GrowthBookProviderOptions
from growthbook_openfeature_provider.provider import run_async_legacy

from tck import Adoption, Capability, KnownDeviation, Timeouts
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
    # What its initialize_sync() does, in the form that the SDK calls. See the last deviation.
    provider.initialize = lambda context, start=provider.initialize: run_async_legacy(start())
    return provider


growthbook = Adoption(
    name="growthbook",
    backend=HttpStub(render),
    provider=provider,
    capabilities=Capability.declarable_except(
        # A feature has neither variants nor metadata.
        ["@flag-metadata", "@variants"],
        # The provider has no events, hooks or track, nor the reason STATIC, and refreshes once a minute at best.
        ["@events", "@hooks", "@tracking", "@standard-reasons", "@live-updates"],
    ),
    timeouts=Timeouts(event=1, ready=3, call=3),
    known_deviations=[
        KnownDeviation(
            "A missing flag gives the code default and no error",
            scenarios=[
                "core/errors/a-flag-that-does-not-exist-is-not-found",
                "extended/failures/a-missing-flag-*",
                "extended/failures/a-failure-leaves-no-trace-on-the-next-evaluation",
                "extended/keys/a-key-that-is-nearly-a-flags-is-not-found/*",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A structure is converted to the code default's type: with a list for a default, an object gives its keys",
            capability="@object",
            scenarios=[
                "extended/calling/the-default-has-no-say-in-the-value/object-flag,*+a0620c",
                "extended/failures/a-scalar-is-not-a-structure/string-zero-flag",
                "extended/values/a-structure-arrives-whole-as-plain-values/empty-list",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            'A value is converted to whichever scalar type is asked for: "hi" gives true, and 0.5 gives 0',
            scenarios=[
                "core/errors/the-wrong-type-is-a-mismatch/boolean-flag,*",
                "core/errors/the-wrong-type-is-a-mismatch/*,Boolean,*",
                "core/errors/the-wrong-type-is-a-mismatch/*,String,*",
                "core/numbers/a-fraction-is-not-an-integer",
                "extended/failures/the-provider-itself-refuses-the-wrong-type/boolean-flag,*",
                "extended/failures/the-provider-itself-refuses-the-wrong-type/*,Boolean,*",
                "extended/failures/the-provider-itself-refuses-the-wrong-type/*,String,*",
                "extended/failures/a-value-that-looks-like-none-still-has-its-type/boolean-zero-flag,*",
                "extended/failures/a-value-that-looks-like-none-still-has-its-type/*,Boolean,*",
                "extended/failures/a-value-that-looks-like-none-still-has-its-type/*,String,*",
                "extended/values/text-is-not-what-it-looks-like/text-true,*",
                "extended/values/text-is-not-what-it-looks-like/text-digits,*",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A returned structure shares its inner parts with the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*/with_details,nested-object"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A start against a silent server waits as long as aiohttp lets it, and no option shortens that",
            capability="@backend-faults",
            scenarios=["extended/faults/a-start-against-a-faulty-backend-ends-and-recovers/nothing_at_all"],
            harm="crash",
        ),
        KnownDeviation(
            "On a thread without an event loop, each evaluation after the first gives GENERAL",
            scenarios=[
                "extended/async/synchronous-calls-go-on-working-after-the-event-loop-has-ended",
                "extended/concurrency/overlapping-calls-each-get-their-own-flag",
                "extended/concurrency/overlapping-calls-each-keep-their-own-targeting-key/with_details",
                "extended/concurrency/overlapping-calls-each-keep-their-own-attributes",
            ],
            harm="fallback",
        ),
        KnownDeviation(
            "A failed start is never tried again",
            capability="@recovery",
            scenarios=[
                "extended/faults/a-start-against-a-faulty-backend-ends-and-recovers/status_500",
                "extended/faults/a-start-against-a-faulty-backend-ends-and-recovers/a_broken_body",
                "extended/recovery/a-failed-start-recovers-when-the-backend-comes-up",
            ],
            harm="fallback",
        ),
        KnownDeviation(
            "Its initialize is async and takes no context, so the SDK's call of it raises. This adoption adapts it",
            capability="@lifecycle",
        ),
    ],
)
