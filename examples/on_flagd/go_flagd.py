"""go-sdk-contrib's flagd provider with each of its gRPC resolvers, on the flagd that $FLAGD names."""

import os

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Flagd

FLAGD = os.environ.get("FLAGD", "flagd")
TIMEOUTS = Timeouts(event=3, ready=6, call=5)
# It leaves READY and ERROR at the start to the SDK, and does not track. In a structure, every number is a float64.
CAPABILITIES = Capability.declarable_except("@self-signalling", "@tracking", "@integers-in-structures")
SHARED_STRUCTURE = KnownDeviation(
    "A returned structure is the provider's own",
    scenarios=["extended/isolation/changing-a-returned-structure-does-not-change-the-flag/with_details,*object*"],
    harm="wrong-value",
)

go_flagd_rpc = Adoption(
    name="go-flagd-rpc",
    backend=Flagd(FLAGD),
    provider=Driver.go("../go/flagd", env={"RESOLVER": "rpc"}),
    timeouts=TIMEOUTS,
    # flagd's evaluation service cannot carry a list, and cuts 0.5 to 0.
    capabilities=CAPABILITIES - {"@nested-values", "@numeric-coercion"},
    known_deviations=[
        SHARED_STRUCTURE,
        KnownDeviation(
            "A datetime attribute gives PARSE_ERROR",
            scenarios=["extended/attributes/an-attribute-that-no-rule-reads-does-no-harm/a_datetime*"],
            harm="fallback",
        ),
        KnownDeviation(
            "The cache outlives an outage that ends within the grace period, unless flagd then announces its flags",
            scenarios=[
                "extended/recovery/a-change-during-*-is-served-after-it",
                "extended/recovery/changes-still-arrive-after-an-outage",
            ],
            intermittent=True,
            harm="wrong-value",
        ),
        KnownDeviation(
            "The cache outlives a shutdown",
            scenarios=["extended/updates/a-restarted-provider-catches-up-and-keeps-up"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "After an outage it emits READY alone, unless flagd then announces its flags",
            scenarios=["extended/signals/a-change-during-an-outage-is-announced-after-it"],
            intermittent=True,
            harm="signal",
        ),
    ],
)

go_flagd_in_process = Adoption(
    name="go-flagd-in-process",
    backend=Flagd(FLAGD),
    provider=Driver.go("../go/flagd", env={"RESOLVER": "in-process"}),
    timeouts=TIMEOUTS,
    capabilities=CAPABILITIES,
    known_deviations=[
        SHARED_STRUCTURE,
        KnownDeviation(
            "It gets ready and shuts down only once, so a second start times out and is never ended",
            scenarios=[
                "core/lifecycle/the-provider-works-again-after-a-shutdown",
                "extended/starting/the-provider-can-be-restarted-more-than-once",
                "extended/shutdown/a-second-life-ends-as-cleanly-as-the-first",
            ],
            harm="crash",
        ),
        KnownDeviation(
            "After a failed start, a goroutine waits for the first flags for ever",
            scenarios=["extended/shutdown/shutdown-ends-the-retries-of-a-failed-start"],
            harm="resource",
        ),
        KnownDeviation(
            "STALE is emitted for the broken stream, and again for the failed connection",
            scenarios=["extended/signals/an-outage-is-announced-once"],
            intermittent=True,
            harm="signal",
        ),
        KnownDeviation(
            "The first load is announced as a change, which can overtake READY",
            scenarios=["extended/signals/a-healthy-start-announces-nothing-before-ready"],
            intermittent=True,
            harm="signal",
        ),
    ],
)
