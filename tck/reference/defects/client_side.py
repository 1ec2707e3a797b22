"""Client-side providers that serve one context's answers for another's, or mishandle a change."""

from __future__ import annotations

import threading
import time

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import ErrorCode

from tck.reference.client import ClientProvider
from tck.reference.networked import Body


def _named(*starts: str) -> tuple[str, ...]:
    return tuple(f"extended/client-side/{start}*" for start in starts)


class SignOutIsIgnored(ClientProvider):
    """Ignores a change to an empty context, and keeps the last user's answers."""

    only = _named("the-new-contexts-values")

    def on_context_change(self, context: EvaluationContext) -> None:
        if self.attributes(context):
            super().on_context_change(context)


class ChangeIsLeftToThePoller(ClientProvider):
    """Notes the new context and returns, so the old answers are served until its next poll."""

    only = _named("the-old-", "a-change-is-not-over")
    poll_interval = 0.2

    def on_context_change(self, context: EvaluationContext) -> None:
        self.context = self.encode(context)


class ChangeIsAnnouncedAsAnError(ClientProvider):
    """Emits ERROR to say that its answers are being replaced."""

    only = _named("a-change-is-announced")

    def on_context_change(self, context: EvaluationContext) -> None:
        self.emit_provider_error(ProviderEventDetails(message="reloading", error_code=ErrorCode.GENERAL))
        self.connected = False
        super().on_context_change(context)


class ChangeIsLeftToTheSdkToAnnounce(ClientProvider):
    """Emits no CONTEXT_CHANGED when it has the new context's answers."""

    only = _named("the-provider-itself-announces-the-new")

    def announce_change(self) -> None:
        pass


class FailedChangeIsLeftToTheSdkToAnnounce(ClientProvider):
    """Raises when a change of context fails, and emits no ERROR."""

    only = _named("the-provider-itself-announces-how")

    def emit_provider_error(self, details: ProviderEventDetails) -> None:
        pass


class RefetchUsesTheFirstContext(ClientProvider):
    """Fetches with the context that it started with when a flag has changed."""

    only = _named("a-refetch-uses")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.first_context = self.encode(evaluation_context)
        super().initialize(evaluation_context)

    def poll(self) -> None:
        snapshot = self.fetch(self.first_context, self.polling_connection)
        if self.snapshot is None or snapshot["revisions"] != self.snapshot["revisions"]:
            self.accept(self.context, snapshot)


class FailedChangeIsForgotten(ClientProvider):
    """Hides a failed context change, keeps the old context, and ignores a retry as a duplicate."""

    only = _named("a-change-that-fail", "a-change-during-an-outage")
    wanted = b""

    def on_context_change(self, context: EvaluationContext) -> None:
        if self.wanted != (wanted := self.encode(context)):
            self.wanted, self.before = wanted, self.context
            super().on_context_change(context)

    def fail_to_change(self, why: str) -> None:
        self.context = self.before

    def on_outage(self, why: str) -> None:
        pass


class LastReplyWins(ClientProvider):
    """Takes whichever reply comes last, even if it is for an earlier context."""

    only = _named("the-later-of-two")
    poll_interval = 1

    def accept(self, asked: bytes, snapshot: Body) -> None:
        super().accept(self.context, snapshot)


class EachChangeStartsAPoller(ClientProvider):
    """Starts one more poller after each change, which no shutdown ends."""

    only = _named("shutdown-ends-what", "a-change-that-is-under-way")

    def on_context_change(self, context: EvaluationContext) -> None:
        super().on_context_change(context)
        threading.Thread(target=time.sleep, args=(10,), name="another-poller", daemon=True).start()


class StoreIsSharedByAllUsers(ClientProvider):
    """Starts on whatever answers were stored last, for any context, and fetches in the background."""

    only = _named("what-was-stored", "nor-is-it-served")
    poll_interval = 0.5

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        if not self.storage:
            return super().initialize(evaluation_context)
        self.context, self.snapshot = self.encode(evaluation_context), list(self.storage.values())[-1]
        return self.start_polling()


class StoredAnswersNeverExpire(ClientProvider):
    """Does not fetch at all if it finds answers stored for its context."""

    only = _named("a-stored-value")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.context = self.encode(evaluation_context)
        self.snapshot = self.stored()
        if self.snapshot is None:
            super().initialize(evaluation_context)


class AnswersAreDroppedForARefetch(ClientProvider):
    """Empties its store when it learns of a change, and fills it from a later request."""

    only = _named("an-evaluation-never-meets")

    def accept(self, asked: bytes, snapshot: Body) -> None:
        if self.snapshot and snapshot["revisions"] != self.snapshot["revisions"]:
            self.snapshot = snapshot | {"flags": []}
        else:
            super().accept(asked, snapshot)


class StartIgnoresItsContext(ClientProvider):
    """Fetches its first answers with no context."""

    only = _named("a-page-that-is-no-secure")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        super().initialize(EvaluationContext())
