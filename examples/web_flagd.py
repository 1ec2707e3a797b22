"""@openfeature/flagd-web-provider, in a browser, on the flagd that the variable FLAGD names, or else on Embedded."""

import os

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Embedded, Flagd

FLAGD = os.environ.get("FLAGD")

web_flagd = Adoption(
    name="web-flagd",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=Driver.browser("web/flagd.mjs"),
    timeouts=Timeouts(event=3, ready=3, call=3),
    # It leaves READY at the start to the SDK, never says STALE, and has no flag metadata, hooks or tracking.
    capabilities=Capability.declarable_except("@self-signalling", "@stale", "@flag-metadata", "@hooks", "@tracking"),
    known_deviations=[
        KnownDeviation(
            "Of two changes of context that overlap, the one whose reply comes last wins",
            scenarios=["extended/client-side/the-later-of-two-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*/*object*"],
            harm="wrong-value",
        ),
        KnownDeviation("It never reports a dead backend at the start, but goes on trying", capability="@unavailable"),
        KnownDeviation(
            "Its initialisation does not end while the backend fails",
            scenarios=[
                "extended/faults/a-start-against-a-faulty-backend-*",
                "extended/faults/retries-of-a-failed-start-*",
                "extended/instances/each-keeps-to-its-own-backend",
                "extended/recovery/a-failed-start-recovers-*",
                "extended/recovery/the-status-follows-*",
            ],
            harm="crash",
        ),
        KnownDeviation(
            "It takes the end of its stream at shutdown for a lost connection, and connects again",
            capability="@clean-shutdown",
            scenarios=[
                "extended/client-side/shutdown-ends-*",
                "extended/client-side/a-change-that-is-under-way-*",
                "extended/shutdown/a-second-life-*",
                "extended/shutdown/*-no-longer-listens",
                "extended/shutdown/shutdown-is-prompt-*",
                "extended/shutdown/shutdown-does-not-wait-*",
                "extended/starting/one-shutdown-ends-all-*",
            ],
            harm="resource",
        ),
        KnownDeviation(
            "The requests with which it connects again after shutdown may come at once",
            scenarios=["extended/shutdown/*-no-longer-polls"],
            intermittent=True,
            harm="resource",
        ),
        KnownDeviation(
            "A flag that comes without a value, as a disabled one does, gives TYPE_MISMATCH",
            scenarios=[
                "*/disabled-*",
                "extended/attributes/a-rule-does-not-switch-a-disabled-flag-on",
                "extended/faults/a-reply-without-a-value-means-the-code-default",
                "extended/updates/a-flag-can-be-switched-off-and-on",
            ],
            harm="signal",
        ),
        KnownDeviation(
            "A change event names no flags",
            capability="@configuration-change",
            scenarios=[
                "core/events/a-change-is-announced-*",
                "extended/signals/every-change-is-announced",
                "extended/signals/each-change-names-*",
                "extended/signals/any-kind-of-change-*",
            ],
            harm="signal",
        ),
    ],
)
