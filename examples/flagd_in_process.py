"""flagd's in-process provider, on the embedded server."""

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Capability, KnownDeviation, Timeouts
from tck.backends import Embedded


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
    backend=Embedded(),
    provider=provider,
    capabilities=Capability.declarable_except("@tracking"),
    timeouts=Timeouts(event=4),
    known_deviations=[
        KnownDeviation(
            "A boolean asked for as a float gives 1.0 or 0.0",
            scenarios=["core/errors/*/boolean-flag,Float,7.5", "extended/failures/*/boolean-zero-flag,Float,7.5"],
        ),
        KnownDeviation(
            "10.0 is refused as an integer",
            capability="@numeric-coercion",
            scenarios=["core/numbers/a-whole-number-converts/integral-float-flag,Integer"],
        ),
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*"],
        ),
        KnownDeviation(
            "A change event precedes READY",
            capability="@orderly-events",
            scenarios=["extended/signals/a-healthy-start-*"],
        ),
        KnownDeviation(
            "After a second initialisation it serves its old flags and hears no more",
            capability="@reinitialization",
            scenarios=["extended/updates/a-restarted-provider-*"],
        ),
        KnownDeviation(
            "Shutdown does not cancel the grace period's timer, whose thread runs on",
            capability="@clean-shutdown",
            scenarios=["extended/shutdown/shutdown-ends-the-retries-*"],
        ),
        KnownDeviation(
            "A shutdown in an outage that it has noticed leaves the same timer running",
            capability="@clean-shutdown",
            scenarios=["extended/shutdown/shutdown-does-not-wait-for-an-outage-to-end"],
            intermittent=True,
        ),
        KnownDeviation(
            "It does not emit ERROR itself when its start fails, or READY when it is restarted",
            capability="@self-signalling",
            scenarios=["extended/starting/it-emits-error-itself", "extended/starting/it-emits-ready-again-*"],
        ),
    ],
)
