"""Checks the answers that no step asserts on, such as those before a change or while a step polls.

The check is weaker than a step's, so that it needs no capability: it rejects only what is wrong for every provider.
"""

from __future__ import annotations

from collections.abc import Sequence

from tck.core.flags import CHANGING_FLAG, Flag, FlagSet
from tck.core.observations import Context, Evaluation
from tck.core.values import same, show


def implausibility(evaluation: Evaluation, history: Sequence[FlagSet], *, is_undisturbed: bool) -> str | None:
    """Returns what was expected instead, or None if the answer is plausible.

    `history` is every state that the flags have had in the scenario. The scenario `is_undisturbed` if the provider has
    started, and nothing has been changed, stopped or broken since. Otherwise an error or the code default is plausible.
    """
    request = evaluation.request
    flags = [flag for state in history if (flag := state.get(request.flag))]
    if any(flag.has_complex_targeting for flag in flags):
        return None  # Only the scenario knows what such a rule gives.
    if not flags or not all(flag.enabled and flag.type == request.type and flag.value is not None for flag in flags):
        return None  # Missing flags, disabled flags and wrong types have scenarios and capabilities of their own.
    if evaluation.raised or evaluation.error_code:
        return "no error" if is_undisturbed and not _may_be_refused(flags[0], request.context or Context()) else None
    if request.type == "object":
        return None  # How exactly a structure must be served depends on capabilities.
    values = [value for flag in flags for value in _values_of(flag)] + [request.default] * (not is_undisturbed)
    if any(same(evaluation.value, value) for value in values):
        return None
    return " or ".join(dict.fromkeys(map(show, values)))


def _values_of(flag: Flag) -> list[object]:
    # A testbed may choose the variant of `changing-flag` itself.
    return list(flag.variants.values()) if flag.rules or flag.key == CHANGING_FLAG else [flag.value]


def _may_be_refused(flag: Flag, context: Context) -> bool:
    """Whether the request has something that a provider need not support, or that another scenario asks about."""
    has_only_scalars = all(isinstance(value, (bool, int, float, str)) for value in context.attributes.values())
    return isinstance(flag.value, list) or not has_only_scalars or bool(flag.rules and not context.targeting_key)
