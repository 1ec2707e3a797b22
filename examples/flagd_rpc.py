"""flagd's rpc provider, on the embedded server."""

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Capability, KnownDeviation, Timeouts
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
    capabilities=Capability.declarable_except("@tracking"),
    timeouts=Timeouts(event=4),
    known_deviations=[
        KnownDeviation(
            "The cache ignores the requested type",
            scenarios=["extended/repetition/asking-as-one-type-*", "extended/repetition/a-number-converts-*"],
        ),
        KnownDeviation(
            "The cache survives an outage, so a change during one is missed",
            capability="@recovery",
            scenarios=["extended/recovery/a-change-during-*"],
        ),
        KnownDeviation(
            "The cache survives a broken stream, so a change before the reconnect is missed",
            capability="@backend-faults",
            scenarios=["extended/faults/one-bad-reply-*"],
            intermittent=True,
        ),
        KnownDeviation(
            "Flag metadata is dropped",
            capability="@flag-metadata",
            scenarios=["extended/flag-metadata/*-comes-with-*", "extended/updates/new-metadata-is-served"],
        ),
        KnownDeviation(
            "A datetime attribute fails the evaluation",
            capability="@context-attributes",
            scenarios=["extended/attributes/*/a_datetime*"],
        ),
        KnownDeviation(
            "A returned structure is the cached one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-*/*object*"],
        ),
        KnownDeviation(
            "A flag's value cannot be a list: flagd's evaluation service has no way to carry one",
            capability="@nested-values",
            scenarios=["*[/,]list", "*/empty-list"],
        ),
        KnownDeviation(
            "A second initialisation leaves the channel closed",
            capability="@reinitialization",
            scenarios=[
                "core/lifecycle/the-provider-works-again-after-a-shutdown",
                "extended/starting/the-provider-can-be-restarted-*",
                "extended/updates/a-restarted-provider-*",
            ],
        ),
        KnownDeviation(
            "It does not emit ERROR itself when its start fails, or READY when it is restarted",
            capability="@self-signalling",
            scenarios=["extended/starting/it-emits-error-itself", "extended/starting/it-emits-ready-again-*"],
        ),
    ],
)
