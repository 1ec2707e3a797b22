"""The SDK's own InMemoryProvider."""

from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.provider.in_memory_provider import InMemoryFlag, InMemoryProvider

from tck import Adoption, Capability, KnownDeviation
from tck.backends import InProcess


def in_memory_flag(flag):
    def evaluate(stored, context):
        rule = flag.matching_rule({**context.attributes, "targetingKey": context.targeting_key})
        variant, reason = (rule.variant, Reason.TARGETING_MATCH) if rule else (flag.default_variant, Reason.DEFAULT)
        return FlagResolutionDetails(
            stored.variants[variant], reason=reason, variant=variant, flag_metadata=flag.metadata
        )

    state = InMemoryFlag.State.ENABLED if flag.enabled else InMemoryFlag.State.DISABLED
    return InMemoryFlag(flag.default_variant, flag.variants, flag.metadata, state, evaluate if flag.rules else None)


in_memory = Adoption(
    name="in-memory",
    backend=InProcess(description="a dict"),
    provider=lambda endpoint: InMemoryProvider({key: in_memory_flag(flag) for key, flag in endpoint.flags.items()}),
    # It has no backend to reach and no hooks, emits nothing, converts no numbers, and leaves types to the client.
    capabilities=Capability.declarable_except("@lifecycle", "@hooks", "@events", "@numeric-coercion", "@type-checks"),
    known_deviations=[
        KnownDeviation(
            "A flag's DISABLED state is ignored",
            capability="@disabled-flags",
            scenarios=["*/disabled-*", "extended/attributes/a-rule-does-not-switch-a-disabled-flag-on"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "It leaves types to the client, as it may, and the client of SDK 0.10 takes True for an integer",
            scenarios=["core/errors/*/boolean-flag,Integer,7"],
            harm="wrong-value",
        ),
    ],
)
