"""flagd's in-process provider, on the embedded server."""

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Capability, KnownDeviation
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
    capabilities={
        Capability.CONFIGURATION_CHANGE,
        Capability.DISABLED_FLAGS,
        Capability.EVENTS,
        Capability.FULLY_TYPED_VALUES,
        Capability.LARGE_INTEGERS,
        Capability.LIFECYCLE,
        Capability.NUMERIC_COERCION,
        Capability.OBJECT,
        Capability.REINITIALIZATION,
        Capability.STALE,
        Capability.STANDARD_REASONS,
        Capability.STRING_TYPING,
        Capability.TARGETING,
        Capability.UNAVAILABLE,
        Capability.VARIANTS,
    },
    known_deviations=[
        KnownDeviation(
            "A boolean asked for as a float gives 1.0",
            scenarios=["core/errors/the-wrong-type-is-a-mismatch/boolean-flag,Float,7.5"],
        ),
        KnownDeviation(
            "10.0 is refused as an integer",
            capability="@numeric-coercion",
            scenarios=["core/numbers/a-whole-number-converts/integral-float-flag,Integer"],
        ),
    ],
)
