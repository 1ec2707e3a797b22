"""flagd's rpc provider, on the embedded server."""

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Capability, KnownDeviation
from tck.backends import Embedded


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
            "A second initialisation leaves the channel closed",
            capability="@reinitialization",
            scenarios=["core/lifecycle/the-provider-works-again-after-a-shutdown"],
        ),
    ],
)
