"""Starts, recoveries and shutdowns that go wrong."""

from __future__ import annotations

import threading
import time
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import (
    GeneralError,
)
from openfeature.flag_evaluation import FlagResolutionDetails

from tck.core.flags import FlagSet
from tck.core.values import FlagType
from tck.reference.provider import Details, MaybeContext, ReferenceProvider, Store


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
    """Waits for a dead backend without end."""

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
    """Goes on hearing and announcing changes after a shutdown."""

    only = ("extended/shutdown/*", "extensions/*", "gherkin/*")

    def shutdown(self) -> None:
        pass


class OutageEmptiesTheFlags(ReferenceProvider):
    """Forgets its flags in an outage, and reports them as not found."""

    def on_outage(self) -> None:
        self.flags = FlagSet()
        super().on_outage()
