"""Events that are missing, wrong or too many."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEvent, ProviderEventDetails
from openfeature.exception import (
    ErrorCode,
)

from tck.core.flags import Flag, FlagSet
from tck.reference.provider import ReferenceProvider

READY, STALE = ProviderEvent.PROVIDER_READY, ProviderEvent.PROVIDER_STALE
ERROR, CHANGE = ProviderEvent.PROVIDER_ERROR, ProviderEvent.PROVIDER_CONFIGURATION_CHANGED


class ChangeIsNotAnnounced(ReferenceProvider):
    """Serves a change without an event."""

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        if event != CHANGE:
            super().emit(event, details)


class ChangeNamesNoFlag(ReferenceProvider):
    """Announces a change without flags_changed."""

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        super().emit(event, replace(details, flags_changed=None))


class ChangeIsAlsoReady(ReferenceProvider):
    """Emits READY again with each change."""

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        if event == CHANGE:
            super().emit(READY, ProviderEventDetails())
        super().emit(event, details)


class ChangePrecedesReady(ReferenceProvider):
    """Announces its first load as a change, before it is ready."""

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.emit(CHANGE, ProviderEventDetails(flags_changed=list(self.store.flags)))
        super().initialize(evaluation_context)


class EachKindOnlyOnce(ReferenceProvider):
    """Announces the first change and the first outage, and no later one."""

    emitted: frozenset[ProviderEvent] = frozenset()

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        if event == READY or event not in self.emitted:
            self.emitted |= {event}
            super().emit(event, details)


class OutageIsAnError(ReferenceProvider):
    """Emits ERROR where it should emit STALE."""

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        super().emit(ERROR if event == STALE else event, details)


class StatusAtEveryRetry(ReferenceProvider):
    """Emits STALE or ERROR again each time it retries."""

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        for _ in range(3 if event in (STALE, ERROR) else 1):
            super().emit(event, details)


class NoReadyAfterAnOutage(ReferenceProvider):
    """Stays STALE or in ERROR when the backend is back."""

    troubled = False

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        self.troubled |= event in (STALE, ERROR)
        if event != READY or not self.troubled:
            super().emit(event, details)


class ErrorEventIsBare(ReferenceProvider):
    """Emits ERROR without a message or a code."""

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        super().emit(event, ProviderEventDetails() if event == ERROR else details)


class NestedEventMetadata(ReferenceProvider):
    """Puts a structure into an event's metadata."""

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        metadata: Any = {"source": {"kind": "store"}}
        super().emit(event, replace(details, metadata=metadata))


class MissingFlagIsAnErrorEvent(ReferenceProvider):
    """Goes into the ERROR state when a flag is not found."""

    def find(self, key: str) -> Flag:
        if self.flags and key not in self.flags:
            self.emit(ERROR, ProviderEventDetails(message=key, error_code=ErrorCode.FLAG_NOT_FOUND))
        return super().find(key)


class SignalsNothingWhileStarting(ReferenceProvider):
    """Leaves it to the SDK to say how its initialisation ended."""

    starting = False

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.starting = True
        try:
            super().initialize(evaluation_context)
        finally:
            self.starting = False

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        if not self.starting:
            super().emit(event, details)


class ChangeIsAnnouncedBeforeItIsServed(ReferenceProvider):
    """Emits the change event, and only then takes the new flags."""

    def on_flags(self, flags: FlagSet) -> None:
        if self.flags and self.connected:
            self.emit(CHANGE, ProviderEventDetails(flags_changed=self.flags.keys_that_differ(flags)))
            self.flags = flags
        super().on_flags(flags)


class ChangeNamesOnlyItsFirstFlag(ReferenceProvider):
    """Names one flag, however many changed."""

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        super().emit(event, replace(details, flags_changed=details.flags_changed and details.flags_changed[:1]))


class ReconnectDoublesTheEvents(ReferenceProvider):
    """Announces each change once more for every outage that it has had."""

    outages = 0

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        self.outages += event == STALE
        for _ in range(1 + self.outages * (event == CHANGE)):
            super().emit(event, details)
