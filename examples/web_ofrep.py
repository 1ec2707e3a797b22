"""@openfeature/ofrep-web-provider, in a browser, on the embedded server. It polls, and stores its answers."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Embedded

web_ofrep = Adoption(
    name="web-ofrep",
    backend=Embedded(),
    provider=Driver.browser("web/ofrep.mjs"),
    timeouts=Timeouts(event=3, ready=5, call=5),
    # It leaves READY and ERROR at the start to the SDK, has no hooks, and does not track.
    capabilities=Capability.declarable_except("@self-signalling", "@hooks", "@tracking"),
    known_deviations=[
        KnownDeviation(
            'Its answers are in a plain object, so a key such as "constructor" is taken for a flag without a value',
            scenarios=["extended/keys/*/constructor", "extended/keys/*/proto+*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "By default, stored answers are found by the targeting key alone, so a change of attributes is announced "
            "with the old attributes' values, marked CACHED, until a fetch in the background ends",
            scenarios=["extended/client-side/the-old-attributes-value-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A change of context that fails emits ERROR and returns normally, so the SDK announces the new context "
            "and is ready, with the previous user's values",
            scenarios=["extended/client-side/a-change-that-fails-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "Once it has been closed it makes no more requests, so after a restart it serves only what it had stored",
            capability="@reinitialization",
            scenarios=["extended/updates/a-restarted-provider-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "After a failed start it does not poll, so every flag stays FLAG_NOT_FOUND",
            capability="@recovery",
            scenarios=[
                "extended/faults/a-start-against-a-faulty-backend-*",
                "extended/recovery/a-failed-start-recovers-*",
                "extended/recovery/the-status-follows-*",
            ],
            harm="fallback",
        ),
        KnownDeviation(
            "A second initialisation starts a second poller, and shutdown ends only that one",
            scenarios=["extended/starting/one-shutdown-ends-all-*"],
            harm="resource",
        ),
        KnownDeviation(
            "It emits STALE at each poll that fails, and no READY when one succeeds again",
            capability="@stale",
            scenarios=[
                "core/events/an-outage-makes-*",
                "extended/signals/every-outage-is-announced",
                "extended/signals/an-outage-is-announced-once",
                "extended/signals/a-reconnect-does-not-double-*",
            ],
            harm="signal",
        ),
    ],
)
