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
    # It has no backend to reach, emits nothing, and converts no numbers.
    capabilities=Capability.declarable_except("@lifecycle", "@events", "@numeric-coercion"),
    known_deviations=[
        KnownDeviation(
            "True is accepted as an integer",
            scenarios=[
                "core/errors/*/boolean-flag,Integer,7",
                "extended/failures/*/boolean-zero-flag,Integer,7",
            ],
        ),
        KnownDeviation(
            "A value of the wrong type is returned, and left for the SDK to refuse",
            scenarios=[
                "extended/failures/the-provider-itself-refuses-the-wrong-type",
                "extended/failures/a-scalar-is-not-a-structure",
            ],
        ),
        KnownDeviation(
            "A flag's DISABLED state is ignored",
            capability="@disabled-flags",
            scenarios=["*/disabled-*", "extended/attributes/a-rule-does-not-switch-a-disabled-flag-on"],
        ),
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-does-not-change-the-flag"],
        ),
    ],
)
