"""Streaming providers that mishandle a stream's changes, drops or broken messages."""

from __future__ import annotations

import contextlib
import json

from tck.core.flags import FlagSet
from tck.reference.streaming import Messages, StreamingProvider


class _OnAStream(StreamingProvider):
    only = ("extended/streams",)


class StreamIsOnlyReadAtItsOpening(_OnAStream):
    """Ignores the changes that come on an open stream."""

    def on_patch(self, updated: FlagSet, deleted: list[str]) -> None:
        pass


class StreamIsNotReopened(_OnAStream):
    """Does not reconnect after its stream has ended."""

    def follow(self, messages: Messages) -> None:
        self.read(messages)


class ChangeIsLostInTheGap(_OnAStream):
    """Ignores the flags that a reopened stream begins with, and so a change that was made meanwhile."""

    def on_put(self, flags: FlagSet) -> None:
        super().on_put(self.flags or flags)


class OneBrokenMessageEndsTheStream(_OnAStream):
    """Stops following changes after a message that it cannot read."""

    def on_message(self, text: str) -> None:
        try:
            super().on_message(text)
        except json.JSONDecodeError:
            self.stopping.set()
            raise


class UnreadableMessageIsSkipped(_OnAStream):
    """Goes on after a message that it cannot read, and so loses the change in it."""

    only = ("extended/streams/*/changes_that_*",)

    def on_message(self, text: str) -> None:
        with contextlib.suppress(json.JSONDecodeError):
            super().on_message(text)
