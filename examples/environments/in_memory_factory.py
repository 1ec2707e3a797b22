"""Runs in .venvs/sdk-0.11.0, which has the SDK and nothing of ours."""

from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.provider.in_memory_provider import InMemoryFlag, InMemoryProvider

current = None


def in_memory_flag(flag):
    def evaluate(stored, context):
        rule = flag.matching_rule({**context.attributes, "targetingKey": context.targeting_key})
        variant, reason = (rule.variant, Reason.TARGETING_MATCH) if rule else (flag.default_variant, Reason.DEFAULT)
        return FlagResolutionDetails(
            stored.variants[variant], reason=reason, variant=variant, flag_metadata=flag.metadata
        )

    state = InMemoryFlag.State.ENABLED if flag.enabled else InMemoryFlag.State.DISABLED
    return InMemoryFlag(flag.default_variant, flag.variants, flag.metadata, state, evaluate if flag.rules else None)


def stored(flags):
    return {key: in_memory_flag(flag) for key, flag in flags.items()}


def seed(flags):
    if current:
        current.update_flags(stored(flags))


def provider(endpoint):
    global current
    current = InMemoryProvider(stored(endpoint.flags))
    return current
