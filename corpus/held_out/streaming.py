"""Re-enactments on the streaming reference provider."""

from __future__ import annotations

import contextlib
import json
import socket
from typing import Any
from urllib.parse import urlsplit

from corpus.demonstrations import StreamStage, shows, soon
from tck.reference.provider import MaybeContext
from tck.reference.streaming import Messages, StreamingProvider


@shows(lambda s: s.start().end(s.CUT) and soon(lambda: s.opened > 1, 1), correct=True, faulty=False)
class StreamErrorOnALiveConnectionIsFinal(StreamingProvider):
    """The original opened a new stream only when its channel had lost the server and found it again."""

    def read(self, messages: Messages) -> None:
        super().read(self.stuck_after_an_error(messages))

    def stuck_after_an_error(self, messages: Messages) -> Messages:
        try:
            yield from messages
        except ConnectionError:
            address = urlsplit(self.url)
            with contextlib.suppress(OSError):
                while self.connected and not self.stopping.wait(self.retry_interval):
                    socket.create_connection((address.hostname, address.port), self.timeout).close()
            raise


@shows(lambda s: s.start().shut_down() and soon(lambda: s.opened > 1, 1), correct=False, faulty=True)
class ClosedStreamIsOpenedAgain(StreamingProvider):
    def shutdown(self) -> None:
        self.flags = None
        if self.subscription:
            self.subscription.interrupt()


class Enriching(StreamingProvider):
    """Adds the attributes in a put's optional "context" to every evaluation."""

    added: dict[str, Any] | None = None

    def on_message(self, text: str) -> None:
        match json.loads(text):
            case {"type": "put", "context": dict(added)}:
                self.added = added
        super().on_message(text)

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return super().attributes(context) | (self.added or {})


def _values_before_and_in_an_outage(stage: StreamStage) -> list[object]:
    stage.first["context"] = {"plan": "pro"}
    before = stage.start().value("aimed", "")
    stage.first = {}
    stage.end(stage.CUT).hears("STALE")
    return [before, stage.value("aimed", "")]


@shows(_values_before_and_in_an_outage, correct=["hit", "hit"], faulty=["hit", "miss"], fixed=Enriching)
class BackendsContextIsLostOnAnEvent(Enriching):
    def on_outage(self) -> None:
        self.added = None
        super().on_outage()
