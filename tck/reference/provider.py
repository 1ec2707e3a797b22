"""A provider that does everything right. Each defective one overrides a single method of it."""

from __future__ import annotations

from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import ErrorCode, FlagNotFoundError, GeneralError, ProviderNotReadyError
from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.provider import Metadata

from tck.core.flags import Flag, FlagSet
from tck.core.values import FlagType
from tck.reference.base import Details, MaybeContext, TypedProvider
from tck.reference.store import Store

UNREACHABLE = "the flag store cannot be reached"


class ReferenceProvider(TypedProvider):
    """It keeps a copy of the store's flags, and serves that copy through an outage."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store
        self.flags: FlagSet | None = None
        self.connected = False

    def get_metadata(self) -> Metadata:
        return Metadata("provider-tck reference")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.store.subscribe(self)  # Also when the store is down, so that a failed start recovers.
        if self.store.is_up:
            self.on_flags(self.store.flags)
        else:
            self.fail_to_start()

    def fail_to_start(self) -> None:
        self.emit_provider_error(ProviderEventDetails(message=UNREACHABLE, error_code=ErrorCode.GENERAL))
        raise GeneralError(UNREACHABLE)

    def shutdown(self) -> None:
        self.store.unsubscribe(self)
        self.flags, self.connected = None, False

    def on_flags(self, flags: FlagSet) -> None:
        before, self.flags = self.flags, flags
        if not self.connected:
            self.connected = True
            self.emit_provider_ready(ProviderEventDetails())
        if before is not None and (changed := before.keys_that_differ(flags)):
            self.emit_provider_configuration_changed(ProviderEventDetails(flags_changed=changed))

    def on_outage(self) -> None:
        if self.connected:
            self.connected = False
            self.emit_provider_stale(ProviderEventDetails(message=UNREACHABLE))

    def find(self, key: str) -> Flag:
        if (flags := self.flags) is None:
            raise ProviderNotReadyError("the provider is not initialised")
        if key not in flags:
            raise FlagNotFoundError(f"there is no flag {key!r}")
        return flags[key]

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        if not flag.enabled:
            return None, Reason.DISABLED
        if rule := flag.matching_rule(self.attributes(context)):
            return rule.variant, Reason.TARGETING_MATCH
        return flag.default_variant, Reason.DEFAULT if flag.rules or flag.default_variant is None else Reason.STATIC

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        flag = self.find(key)
        variant, reason = self.choose(flag, context)
        value = default if variant is None else self.convert(flag.variants[variant], type)
        return FlagResolutionDetails(value, reason=reason, variant=variant, flag_metadata=flag.metadata)
