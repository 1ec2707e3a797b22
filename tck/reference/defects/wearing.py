"""Providers that work at first, and fail after a fault that passes, much time, many changes or many starts."""

from __future__ import annotations

from typing import Any, ClassVar

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import GeneralError, OpenFeatureError
from openfeature.hook import Hook

from tck.core.flags import FlagSet
from tck.reference.networked import Body, NetworkedProvider
from tck.reference.provider import ReferenceProvider

_PASSING = "extended/passing-faults"


class RateLimitEndsThePolling(NetworkedProvider):
    """Stops polling for good after a 429."""

    only = (f"{_PASSING}/a-fault-*429*",)

    def error(self, status: int, body: Body) -> OpenFeatureError:
        if status == 429:
            self.stopping.set()
            self.emit_provider_stale(ProviderEventDetails())
        return super().error(status, body)


class UnavailableServerIsNotAskedAgain(NetworkedProvider):
    """Gives up on an evaluation at the first 503."""

    only = (f"{_PASSING}/a-single-*",)
    attempts = 1


class QueueOfChangesOverflows(ReferenceProvider):
    """Takes no more changes once its queue, which nothing empties, is full."""

    queued = 0

    def on_flags(self, flags: FlagSet) -> None:
        self.queued += 1
        if self.queued <= 16:
            super().on_flags(flags)


class LargePayloadIsDropped(ReferenceProvider):
    """Ignores a set of flags that is longer than 32 K characters."""

    def on_flags(self, flags: FlagSet) -> None:
        if len(str(flags.to_flagd())) <= 2**15:
            super().on_flags(flags)


class SharedPoolIsUsedUp(ReferenceProvider):
    """Takes a place in a pool of the process at each start, and never gives it back."""

    only = ("extended/shutdown/one-provider-after-*",)
    places: ClassVar[list[object]] = []

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.places.append(self)
        if len(self.places) > 2:
            raise GeneralError("the pool is exhausted")
        super().initialize(evaluation_context)


class _Counting(Hook):
    def after(self, hook_context: Any, details: Any, hints: Any) -> None:
        pass


class EachStartAddsHandlers(ReferenceProvider):
    """Adds a change handler and a hook at each start, and removes neither."""

    starts = 0

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.starts += 1
        super().initialize(evaluation_context)

    def get_provider_hooks(self) -> list[Hook]:
        return [_Counting()] * self.starts

    def emit_provider_configuration_changed(self, details: ProviderEventDetails) -> None:
        for _ in range(self.starts):
            super().emit_provider_configuration_changed(details)
