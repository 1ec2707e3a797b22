"""java-sdk-contrib's flagd provider with each of its gRPC resolvers, on the flagd that $FLAGD names."""

import os

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Flagd

FLAGD = os.environ.get("FLAGD", "flagd")
# After a failed start of 10 s, gRPC may wait 8 s before it tries again.
TIMEOUTS = Timeouts(event=12, ready=15, call=10)
# It leaves a failed start to the SDK to signal, has one life and does not track. This release is older than the SDK's
# accessor for Long, and than flagd's way of serving a disabled flag.
CAPABILITIES = Capability.declarable_except(
    "@self-signalling", "@reinitialization", "@tracking", "@large-integers", "@disabled-flags"
)
ENDLESS_RETRIES = KnownDeviation(
    "After a failed start, shutdown does nothing",
    scenarios=["extended/shutdown/shutdown-ends-the-retries-of-a-failed-start"],
    harm="resource",
)
SILENT_CATCH_UP = KnownDeviation(
    "After an outage it emits READY alone, unless flagd then announces its flags",
    scenarios=["extended/signals/a-change-during-an-outage-is-announced-after-it"],
    intermittent=True,
    harm="signal",
)

java_flagd_rpc = Adoption(
    name="java-flagd-rpc",
    backend=Flagd(FLAGD),
    provider=Driver.java("../java", "examples.Flagd", env={"RESOLVER": "rpc"}),
    timeouts=TIMEOUTS,
    # flagd's evaluation service cannot carry a list, and cuts 0.5 to 0.
    capabilities=CAPABILITIES - {"@nested-values", "@numeric-coercion"},
    known_deviations=[
        ENDLESS_RETRIES,
        SILENT_CATCH_UP,
        KnownDeviation(
            "A returned structure is the cache's own",
            scenarios=["extended/isolation/changing-a-returned-structure-does-not-change-the-flag/with_details,*"],
            harm="wrong-value",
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
            "The cache ignores the requested type",
            scenarios=["extended/repetition/asking-as-one-type-has-no-effect-on-another"],
            harm="wrong-value",
        ),
    ],
)

java_flagd_in_process = Adoption(
    name="java-flagd-in-process",
    backend=Flagd(FLAGD),
    provider=Driver.java("../java", "examples.Flagd", env={"RESOLVER": "in-process"}),
    timeouts=TIMEOUTS,
    capabilities=CAPABILITIES,
    known_deviations=[
        ENDLESS_RETRIES,
        SILENT_CATCH_UP,
        KnownDeviation(
            "The thread that watches its store is never ended",
            scenarios=[
                "extended/shutdown/shutdown-is-prompt-and-leaves-nothing-running",
                "extended/shutdown/shutdown-does-not-wait-for-an-outage-to-end",
                "extended/shutdown/shutdown-ends-the-retries-of-an-outage",
                "extended/shutdown/a-provider-that-is-shut-down-no-longer-listens",
                "extended/starting/one-shutdown-ends-all-that-both-calls-started",
            ],
            harm="resource",
        ),
        KnownDeviation(
            "0.5 is served as the integer 0",
            scenarios=["core/numbers/a-fraction-is-not-an-integer"],
            harm="wrong-value",
        ),
    ],
)
