"""flagd's rpc provider, on the flagd that the variable FLAGD names, or else on the embedded server."""

import os

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Capability, KnownDeviation, Timeouts
from tck.backends import Embedded, Flagd

FLAGD = os.environ.get("FLAGD")


def provider(endpoint):
    return FlagdProvider(
        resolver_type=ResolverType.RPC,
        host=endpoint.host,
        port=endpoint.port("flagd-rpc"),
        # The default of 500 ms, which also bounds initialisation, is too little on a busy machine.
        deadline_ms=2000,
        retry_backoff_ms=100,
        retry_backoff_max_ms=200,
        # In seconds. An outage that outlasts it turns STALE into ERROR.
        retry_grace_period=30,
    )


flagd_rpc = Adoption(
    name="flagd-rpc",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=provider,
    # It leaves the ERROR of a failed start to the SDK, and does not track. flagd itself cuts 0.5 to 0 for an integer.
    # The protocol's structures hold only floats.
    capabilities=Capability.declarable_except(
        "@self-signalling", "@tracking", "@integers-in-structures", ["@numeric-coercion"] if FLAGD else []
    )
    | (set() if FLAGD else {"@context-delivery"}),
    timeouts=Timeouts(event=4),
    known_deviations=[
        KnownDeviation(
            "The cache survives an outage that is shorter than the grace period, so a change during one is missed",
            capability="@recovery",
            scenarios=["extended/recovery/a-change-during-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A returned structure is the cached one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-*/*object*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A second initialisation leaves the channel closed",
            capability="@reinitialization",
            scenarios=[
                "core/lifecycle/the-provider-works-again-after-a-shutdown",
                "extended/starting/the-provider-can-be-restarted-*",
                "extended/updates/a-restarted-provider-*",
            ],
            harm="fallback",
        ),
        KnownDeviation(
            "A datetime attribute fails the evaluation",
            capability="@context-attributes",
            scenarios=["extended/attributes/*/a_datetime*", "extended/delivery/*/a_datetime*"],
            harm="fallback",
        ),
        KnownDeviation(
            "The cache ignores the requested type, so a number that was served as an integer is refused as a float",
            scenarios=["extended/repetition/asking-as-one-type-*", "extended/repetition/a-number-converts-*"],
            harm="fallback",
        ),
        KnownDeviation(
            "Flag metadata is dropped",
            capability="@flag-metadata",
            scenarios=["extended/flag-metadata/*-comes-with-*", "extended/updates/new-metadata-is-served"],
            harm="signal",
        ),
        KnownDeviation(
            "After an outage it announces READY alone, whatever changed meanwhile",
            capability="@configuration-change",
            scenarios=["extended/signals/a-change-during-an-outage-*"],
            harm="signal",
        ),
    ],
)
