"""Re-enactments on the streaming reference provider."""

from __future__ import annotations

import contextlib
from typing import Literal

from openfeature.evaluation_context import EvaluationContext

from corpus.demonstrations import StreamStage, shows, soon
from tck.core.flags import Flag, FlagSet
from tck.reference.provider import ReferenceProvider
from tck.reference.streaming import Messages, StreamingProvider

_PATCH = {"type": "patch", "flags": {"count": Flag("count", value=4).to_flagd()}, "deleted": []}


class Observant(StreamingProvider):
    """Notes how the last stream ended. "error" is the server's doing, and "other" includes an unreachable server."""

    ending: Literal["clean", "error", "other"] = "other"

    def read(self, messages: Messages) -> None:
        self.ending = "other"
        super().read(self.observed(messages))

    def observed(self, messages: Messages) -> Messages:
        has_begun = messages.gi_frame is not None  # A failed start leaves a closed generator.
        try:
            yield from messages
        except ConnectionError as error:
            self.ending = "error" if error.errno is None else "other"
            raise
        self.ending = "clean" if has_begun else "other"


def _storms(stage: StreamStage) -> list[bool]:
    return [stage.start().end(stage.CUT, always=True).storms(), stage.end(stage.END, always=True).storms()]


# In the originals the transport still paused between attempts to reach a server that was down.
@shows(_storms, correct=[False, False], faulty=[True, False])
class ReconnectsAtOnceAfterAnError(Observant):
    def pause(self) -> float:
        return 0 if self.ending == "error" else super().pause()


@shows(_storms, correct=[False, False], faulty=[False, True])
class ReconnectsAtOnceAfterACleanEnd(Observant):
    def pause(self) -> float:
        return 0 if self.ending == "clean" else super().pause()


@shows(_storms, correct=[False, False], faulty=[True, True])
class ReconnectsAtOnce(Observant):
    def pause(self) -> float:
        return super().pause() if self.ending == "other" else 0


class Tolerant(Observant):
    """Announces an outage after a clean end only if the next attempt fails."""

    tolerates_a_clean_end = True

    def on_outage(self) -> None:
        if not (self.tolerates_a_clean_end and self.ending == "clean"):
            super().on_outage()


@shows(lambda s: s.start().end(s.END).hears("STALE"), correct=False, faulty=True, fixed=Tolerant)
class CleanEndIsAnOutage(Tolerant):
    """The reference provider announces it too."""

    tolerates_a_clean_end = False


@shows(lambda s: s.start().send(_PATCH).serves_soon("count", 4), correct=True, faulty=False)
class FirstStreamIsReadOnlyOnce(StreamingProvider):
    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.puts = 0
        super().initialize(evaluation_context)

    def on_put(self, flags: FlagSet) -> None:
        self.puts += 1
        super().on_put(flags)

    def on_patch(self, updated: FlagSet, deleted: list[str]) -> None:
        if self.puts > 1:
            super().on_patch(updated, deleted)


def _follows_an_unreadable_change(stage: StreamStage) -> bool:
    stage.start().first["flags"] |= _PATCH["flags"]
    return stage.send({"type": "patch"}).serves_soon("count", 4)


@shows(_follows_an_unreadable_change, correct=True, faulty=False)
class UnreadableChangeIsSkipped(StreamingProvider):
    def on_message(self, text: str) -> None:
        with contextlib.suppress(*([ValueError] if self.connected else [])):
            super().on_message(text)


def _keeps_reading(stage: StreamStage) -> bool:
    follower = stage.start().provider.follower
    stage.shut_down()
    return not soon(lambda: not follower.is_alive(), 0.5)


@shows(_keeps_reading, correct=False, faulty=True)
class StreamStaysOpenAfterTheShutdown(StreamingProvider):
    def shutdown(self) -> None:
        self.stopping.set()
        self.subscription = self.follower = None
        super().shutdown()

    def on_message(self, text: str) -> None:
        if not self.stopping.is_set():
            super().on_message(text)


@shows(lambda s: s.start().shut_down() and soon(lambda: s.opened > 1, 1), correct=False, faulty=True)
class ShutdownReconnects(StreamingProvider):
    def shutdown(self) -> None:
        if self.subscription:
            self.subscription.interrupt()
        ReferenceProvider.shutdown(self)
