"""Events that are missing, wrong or too many, and starts, recoveries and shutdowns that go wrong."""

from __future__ import annotations

import threading
import time
from dataclasses import replace
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEvent, ProviderEventDetails
from openfeature.exception import ErrorCode, GeneralError
from openfeature.flag_evaluation import FlagResolutionDetails

from tck.core.flags import Flag, FlagSet
from tck.core.values import FlagType
from tck.reference.provider import Details, MaybeContext, ReferenceProvider, Store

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


class SignalsItsStartInARace(ReferenceProvider):
    """Lets its initialisation end from another thread, which only then emits READY or ERROR."""

    only = ("extended/starting/it-*",)

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        may_end, emit = threading.Event(), super().emit

        def announce() -> None:
            may_end.set()
            emit(event, details)

        threading.Thread(target=announce, daemon=True).start()
        may_end.wait()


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


class ReconnectHidesItsChanges(ReferenceProvider):
    """Treats the flags that it gets after an outage as a first load, and announces no change."""

    def on_flags(self, flags: FlagSet) -> None:
        self.flags = self.flags if self.connected else flags
        super().on_flags(flags)


class SecondInitialisationDeafens(ReferenceProvider):
    """Drops its subscription when it is initialised without a shutdown, and makes no new one."""

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        if self.connected:
            self.store.unsubscribe(self)
        else:
            super().initialize(evaluation_context)


class ReadyBeforeItsFlagsCome(ReferenceProvider):
    """Returns from its initialisation before it has any flags."""

    only = ("core/*", "gherkin/*", "extended/starting/*")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.store.subscribe(self)


class FailedStartIsHidden(ReferenceProvider):
    """Says that it is ready when its backend is dead."""

    only = ("core/*", "gherkin/*", "extended/starting/*")

    def fail_to_start(self) -> None:
        self.emit_provider_ready(ProviderEventDetails())


class StartNeverGivesUp(ReferenceProvider):
    """Waits for a dead backend with no timeout."""

    only = ("*/lifecycle/*dead*", "gherkin/lifecycle/*")

    def fail_to_start(self) -> None:
        while True:
            time.sleep(0.01)


class InventsValuesWithoutABackend(ReferenceProvider):
    """Serves false and "" when it has no flags."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if self.flags is None:
            return FlagResolutionDetails(default.__class__())
        return super().resolve(type, key, default, context)


class OutageGivesSilentDefaults(ReferenceProvider):
    """Gives the default, with no error, during an outage."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return super().resolve(type, key, default, context) if self.connected else FlagResolutionDetails(default)


class FailedStartNeverRecovers(ReferenceProvider):
    """Stops trying when its first connection fails."""

    def fail_to_start(self) -> None:
        self.store.unsubscribe(self)
        super().fail_to_start()


class OutageEndsTheUpdates(ReferenceProvider):
    """Never connects again after an outage."""

    def on_outage(self) -> None:
        super().on_outage()
        self.store.unsubscribe(self)


class ReconnectsOnlyOnce(ReferenceProvider):
    """Comes back from one outage, and not from a second."""

    outages = 0

    def on_outage(self) -> None:
        super().on_outage()
        self.outages += 1
        if self.outages > 1:
            self.store.unsubscribe(self)
            self.flags = None


class NoSecondLife(ReferenceProvider):
    """Cannot be initialised again after a shutdown."""

    closed = False

    def shutdown(self) -> None:
        super().shutdown()
        self.closed = True

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        if self.closed:
            raise GeneralError("the channel is closed")
        super().initialize(evaluation_context)


class SecondLifeIsDeaf(ReferenceProvider):
    """Loads its flags when it is initialised again, but no longer listens."""

    lives = 0

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        super().initialize(evaluation_context)
        self.lives += 1
        if self.lives > 1:
            self.store.unsubscribe(self)


class ShutdownNeedsAConnection(ReferenceProvider):
    """Raises from a shutdown that comes twice, or before it ever connected."""

    def shutdown(self) -> None:
        had_flags = self.flags is not None
        super().shutdown()
        if not had_flags:
            raise AttributeError("'NoneType' object has no attribute 'close'")


class ShutdownWaitsOutTheInterval(ReferenceProvider):
    """Sleeps through its polling interval before it shuts down."""

    only = ("extended/shutdown/shutdown-is-prompt-*",)

    def shutdown(self) -> None:
        time.sleep(2.1)
        super().shutdown()


class ShutdownWaitsForTheBackend(ReferenceProvider):
    """Does not return from a shutdown during an outage."""

    only = ("extended/shutdown/*outage*",)

    def shutdown(self) -> None:
        while not self.store.is_up:
            time.sleep(0.01)
        super().shutdown()


class ThreadOutlivesTheShutdown(ReferenceProvider):
    """Leaves its poller running."""

    only = ("extended/shutdown/*", "extensions/*", "gherkin/*")

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        threading.Thread(target=threading.Event().wait, name="poller", daemon=True).start()


class ListensAfterTheShutdown(ReferenceProvider):
    """Keeps receiving and announcing changes after a shutdown."""

    only = ("extended/shutdown/*", "extensions/*", "gherkin/*")

    def shutdown(self) -> None:
        # An empty method would count as none, and a provider without one is not expected to fall silent.
        self.was_shut_down = True


class OutageEmptiesTheFlags(ReferenceProvider):
    """Forgets its flags in an outage, and reports them as not found."""

    def on_outage(self) -> None:
        self.flags = FlagSet()
        super().on_outage()
