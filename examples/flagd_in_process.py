"""flagd's in-process provider, on the flagd that the variable FLAGD names, or else on the embedded server."""

import os

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Capability, KnownDeviation, Timeouts
from tck.backends import Embedded, Flagd

FLAGD = os.environ.get("FLAGD")


def provider(endpoint):
    return FlagdProvider(
        resolver_type=ResolverType.IN_PROCESS,
        host=endpoint.host,
        port=endpoint.port("flagd-sync"),
        # The default of 500 ms, which also bounds initialisation, is too little on a busy machine.
        deadline_ms=2000,
        retry_backoff_ms=100,
        retry_backoff_max_ms=200,
        # In seconds. An outage that outlasts it turns STALE into ERROR.
        retry_grace_period=30,
    )


flagd_in_process = Adoption(
    name="flagd-in-process",
    backend=Flagd(FLAGD) if FLAGD else Embedded(),
    provider=provider,
    # It leaves the ERROR of a failed start to the SDK, and does not track.
    capabilities=Capability.declarable_except("@self-signalling", "@tracking"),
    timeouts=Timeouts(event=4),
    known_deviations=[
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A boolean asked for as a float gives 1.0 or 0.0",
            scenarios=["core/errors/*/boolean-flag,Float,7.5", "extended/failures/*/boolean-zero-flag,Float,7.5"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "After a second initialisation it serves its old flags and hears no more",
            capability="@reinitialization",
            scenarios=["extended/updates/a-restarted-provider-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A shutdown during a reconnect closes the channel under the sync thread, which dies of a ValueError",
            capability="@backend-faults",
            scenarios=["extended/faults/retries-*"],
            intermittent=True,  # Shutdown must come between the thread's check of `active` and its next call.
            harm="crash",
        ),
        KnownDeviation(
            "10.0 is refused as an integer",
            capability="@numeric-coercion",
            scenarios=["core/numbers/a-whole-number-converts/integral-float-flag,Integer"],
            intermittent=bool(FLAGD),  # flagd sends it as 10.
            harm="fallback",
        ),
        KnownDeviation(
            "Shutdown does not cancel the grace period's timer, whose thread runs on",
            capability="@clean-shutdown",
            scenarios=[
                "extended/shutdown/shutdown-ends-the-retries-*",
                "extended/shutdown/shutdown-does-not-wait-for-an-outage-to-end",
            ],
            intermittent=True,  # The last shows it only if the outage was noticed in time.
            harm="resource",
        ),
        KnownDeviation(
            "A change event precedes READY",
            capability="@orderly-events",
            scenarios=["extended/signals/a-healthy-start-*"],
            harm="signal",
        ),
        KnownDeviation(
            "One flag with an unknown state keeps it from loading any",
            capability="@malformed-flags",
            scenarios=["extended/faults/one-malformed-*/another_flag_that_is_malformed"],
            harm="fallback",
        ),
    ],
)
