"""@openfeature/flagd-provider's gRPC resolvers, on the flagd that the variable FLAGD names, or else on Embedded."""

import os

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Embedded, Flagd

FLAGD = os.environ.get("FLAGD")
TIMEOUTS = Timeouts(event=2, ready=3, call=3)
# It leaves READY and ERROR at the start to the SDK, and does not track.
CAPABILITIES = Capability.declarable_except("@self-signalling", "@tracking")
ENDLESS_RETRIES = KnownDeviation(
    "After a failed start or in an outage, it goes on retrying when it is closed",
    scenarios=[
        "extended/shutdown/shutdown-ends-the-retries-*",
        "extended/shutdown/shutdown-does-not-wait-for-an-outage-to-end",
    ],
    intermittent=True,  # The last shows it only if the outage was noticed in time.
    harm="resource",
)
ENDLESS_START = KnownDeviation(
    "Once connected, initialisation waits for the first message as long as the stream lasts",
    scenarios=["extended/faults/a-start-against-a-faulty-backend-*/nothing_at_all"],
    harm="crash",
)

js_flagd_rpc = Adoption(
    name="js-flagd-rpc",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=Driver.node("javascript/flagd.mjs", env={"RESOLVER": "rpc"}),
    timeouts=TIMEOUTS,
    # This resolver has no hooks.
    capabilities=CAPABILITIES - {"@hooks"} | (set() if FLAGD else {"@context-delivery"}),
    extensions="explored/js_flagd_rpc",
    known_deviations=[
        KnownDeviation(
            "A returned structure is the cached one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-*/*object*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "The cache outlives a shutdown, so after a second initialisation it serves old values",
            scenarios=["extended/updates/a-restarted-provider-catches-up-and-keeps-up"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "The cache ignores the requested type, and the JavaScript client does not check it",
            scenarios=["extended/repetition/asking-as-one-type-*/[bsi]*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A structure is decoded into a plain object, so a member named __proto__ is lost",
            scenarios=["extensions/found/a-member-*"],
            harm="wrong-value",
        ),
        ENDLESS_START,
        KnownDeviation(
            "An evaluation has no deadline",
            scenarios=["extended/faults/a-reply-that-is-no-use-*/nothing_at_all"],
            harm="crash",
        ),
        ENDLESS_RETRIES,
        KnownDeviation(
            "A backend that cannot be reached gives FLAG_NOT_FOUND",
            scenarios=["extended/recovery/a-stale-provider-does-not-say-that-its-flags-are-gone"],
            harm="signal",
        ),
        KnownDeviation(
            "A Date among the attributes is sent as an empty structure",
            capability="@context-delivery",
            scenarios=["extended/delivery/*/a_datetime*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "After an outage it announces READY alone, whatever changed meanwhile",
            capability="@configuration-change",
            scenarios=["extended/signals/a-change-during-an-outage-*"],
            harm="signal",
        ),
    ],
)

js_flagd_in_process = Adoption(
    name="js-flagd-in-process",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=Driver.node("javascript/flagd.mjs", env={"RESOLVER": "in-process"}),
    timeouts=TIMEOUTS,
    capabilities=CAPABILITIES,
    known_deviations=[
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*"],
            harm="wrong-value",
        ),
        ENDLESS_START,
        ENDLESS_RETRIES,
        KnownDeviation(
            "One flag with an unknown state keeps it from loading any",
            capability="@malformed-flags",
            scenarios=["extended/faults/one-malformed-*/another_flag_that_is_malformed"],
            harm="fallback",
        ),
    ],
)
