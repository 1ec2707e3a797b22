"""Evaluates flags, for the embedded server and for the authors of stubs."""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ParseError

from tck.core.flags import TARGETING_KEY, Flag, FlagSet


class EvaluationError(Exception):
    def __init__(self, code: str, details: str) -> None:
        super().__init__(details)
        self.code = code
        self.details = details


@dataclass(frozen=True)
class Resolution:
    """What a flag resolves to. With no variant there is no value, and the provider is to use the code default."""

    reason: str
    metadata: dict[str, Any]
    variant: str | None = None
    value: Any = None


class Catalog:
    """One set of flags, ready to be served and evaluated."""

    def __init__(self, flags: FlagSet) -> None:
        """Prepares the flags. Raises ValueError for any that cannot be served."""
        self.flags = flags
        self.document = flags.to_flagd()
        try:
            self.text = json.dumps(self.document, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("a flag holds a number that is too large, or a value nested too deeply") from None
        self.metadata = self.document.get("metadata", {})
        if not isinstance(self.metadata, dict):
            raise ValueError('the flag set\'s "metadata" must be an object')
        self._core = self._flagd_core_for([key for key, flag in flags.items() if flag.has_complex_targeting])

    @functools.cached_property
    def revisions(self) -> dict[str, str]:
        """For each flag, a text that changes whenever its answers may."""
        shared = json.dumps({**self.document, "flags": None}, sort_keys=True)
        flags = self.document["flags"]
        return {key: digest(shared + json.dumps(flag, sort_keys=True)) for key, flag in flags.items()}

    def keys_changed_since(self, before: Catalog) -> list[str]:
        """The keys of the flags that were added, changed or deleted."""
        return [
            key for key in self.revisions | before.revisions if self.revisions.get(key) != before.revisions.get(key)
        ]

    def evaluate(self, key: str, context: Mapping[str, Any]) -> Resolution:
        if (flag := self.flags.get(key)) is None:
            raise EvaluationError("FLAG_NOT_FOUND", f"There is no flag {key!r}.")
        variant, reason = self._choose(flag, context)
        value = None if variant is None else flag.variants[variant]
        return Resolution(reason, self.metadata | flag.metadata, variant, value)

    def _choose(self, flag: Flag, context: Mapping[str, Any]) -> tuple[str | None, str]:
        if not flag.enabled:
            return None, "DISABLED"
        if flag.has_complex_targeting:
            return self._choose_by_flagd_core(flag, context)
        if rule := flag.matching_rule(context):
            return rule.variant, "TARGETING_MATCH"
        return flag.default_variant, "DEFAULT" if flag.rules or flag.default_variant is None else "STATIC"

    def _flagd_core_for(self, keys: list[str]) -> Any:
        if not keys:
            return None
        if odd := [key for key in keys if not isinstance(self.flags[key].targeting, dict)]:
            raise ValueError(f'the "targeting" of flag {odd[0]!r} must be an object')
        from openfeature.contrib.tools.flagd.core import FlagdCore  # noqa: PLC0415 (slow, and most flags do without)

        core = FlagdCore()
        try:
            core.set_flags(json.dumps(self.document | {"flags": {key: self.document["flags"][key] for key in keys}}))
        except Exception as error:
            raise ValueError(f"openfeature-flagd-core refuses these flags: {error}") from None
        return core

    def _choose_by_flagd_core(self, flag: Flag, context: Mapping[str, Any]) -> tuple[str | None, str]:
        resolve = getattr(self._core, f"resolve_{flag.type}_value")
        try:
            details = resolve(flag.key, None, EvaluationContext(context.get(TARGETING_KEY), dict(context)))
        except Exception as error:  # A user's rule may raise anything on a user's context.
            code = "PARSE_ERROR" if isinstance(error, ParseError) else "GENERAL"
            raise EvaluationError(code, f"The rule of flag {flag.key!r} failed: {error}") from None
        return details.variant, details.reason.value


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def evaluate(flags: FlagSet, context: Mapping[str, Any]) -> dict[str, Resolution]:
    """Evaluates each flag as the embedded server would. The targeting key is the context's "targetingKey"."""
    catalog = Catalog(flags)
    return {key: catalog.evaluate(key, context) for key in flags}
