"""The SDK's own InMemoryProvider."""

from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.provider.in_memory_provider import InMemoryFlag, InMemoryProvider

from tck import Adoption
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
    declaration="declarations/in-memory.toml",
)
