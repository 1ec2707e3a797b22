"""A correct provider whose handling of a broken rule a re-enactment can replace."""

from __future__ import annotations

from openfeature.contrib.tools.flagd.core.targeting import targeting
from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import GeneralError, OpenFeatureError, ParseError
from openfeature.flag_evaluation import Reason

from tck.core.flags import Flag
from tck.reference.provider import MaybeContext, ReferenceProvider

BROKEN_RULE = Flag("broken", value="kept", targeting={"no-such-operator": [1]})
UNKNOWN_VARIANT = Flag("dangling", value="kept", targeting={"if": [True, "gone", None]})


class RuleChecking(ReferenceProvider):
    unknown_variant: type[OpenFeatureError] = GeneralError

    def on_broken_rule(self, flag: Flag) -> None:
        raise ParseError(f"the rule of {flag.key!r} cannot be evaluated")

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        if flag.enabled and flag.has_complex_targeting:
            attributes = self.attributes(context)
            try:
                chosen = targeting(
                    flag.key, flag.targeting, EvaluationContext(attributes.get("targetingKey"), attributes)
                )
            except Exception:  # The library raises whatever its operators do.
                self.on_broken_rule(flag)
                return flag.default_variant, Reason.DEFAULT
            if isinstance(chosen, str) and chosen not in flag.variants:
                raise self.unknown_variant(f"the flag has no variant {chosen!r}")
        return super().choose(flag, context)
