"""@openfeature/flagd-provider with each of its gRPC resolvers, on the embedded server."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Embedded

TIMEOUTS = Timeouts(event=2, ready=3, call=3)
# It leaves READY and ERROR at the start to the SDK, and does not track.
CAPABILITIES = Capability.declarable_except("@self-signalling", "@tracking")
SHARED_STRUCTURE = KnownDeviation(
    "A returned structure is the provider's own",
    scenarios=["extended/isolation/changing-a-returned-structure-does-not-change-the-flag/*"],
)
ENDLESS_RETRIES = KnownDeviation(
    "After a failed start or in an outage, it goes on retrying when it is closed",
    scenarios=["extended/shutdown/shutdown-ends-the-retries-*"],
)
RETRIES_AFTER_AN_OUTAGE = KnownDeviation(
    "If it has noticed an outage, it goes on retrying when it is closed",
    scenarios=["extended/shutdown/shutdown-does-not-wait-for-an-outage-to-end"],
    intermittent=True,
)
ENDLESS_START = KnownDeviation(
    "Once connected, initialisation waits for the first message as long as the stream lasts",
    scenarios=["extended/faults/a-start-against-a-faulty-backend-ends-and-recovers/nothing_at_all"],
)

js_flagd_rpc = Adoption(
    name="js-flagd-rpc",
    backend=Embedded(),
    provider=Driver.node("javascript/flagd.mjs", env={"RESOLVER": "rpc"}),
    timeouts=TIMEOUTS,
    # flagd's evaluation service cannot carry a list as a flag's value.
    capabilities=CAPABILITIES - {"@nested-values"},
    known_deviations=[
        SHARED_STRUCTURE,
        ENDLESS_RETRIES,
        RETRIES_AFTER_AN_OUTAGE,
        ENDLESS_START,
        KnownDeviation(
            "The cache ignores the requested type",
            scenarios=["extended/repetition/asking-as-one-type-has-no-effect-on-another/[bsi]*"],
        ),
        KnownDeviation(
            "The cache outlives a shutdown",
            scenarios=["extended/updates/a-restarted-provider-catches-up-and-keeps-up"],
        ),
        KnownDeviation(
            "A backend that cannot be reached gives FLAG_NOT_FOUND",
            scenarios=["extended/recovery/a-stale-provider-does-not-say-that-its-flags-are-gone"],
        ),
        KnownDeviation(
            "An evaluation has no deadline",
            scenarios=["extended/faults/a-reply-that-is-no-use-ends-in-an-error-code-and-passes/nothing_at_all"],
        ),
        KnownDeviation(
            "A message that is cut short is read as if it were whole",
            scenarios=[
                "extended/faults/a-reply-that-is-no-use-ends-in-an-error-code-and-passes/a_broken_body",
                "extended/faults/a-start-against-a-faulty-backend-ends-and-recovers/a_broken_body",
            ],
        ),
    ],
)

js_flagd_in_process = Adoption(
    name="js-flagd-in-process",
    backend=Embedded(),
    provider=Driver.node("javascript/flagd.mjs", env={"RESOLVER": "in-process"}),
    timeouts=TIMEOUTS,
    capabilities=CAPABILITIES,
    known_deviations=[SHARED_STRUCTURE, ENDLESS_RETRIES, RETRIES_AFTER_AN_OUTAGE, ENDLESS_START],
)
