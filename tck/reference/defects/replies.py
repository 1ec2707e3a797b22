"""Networked providers that mishandle unusual or broken responses."""

from __future__ import annotations

import json
import threading
from typing import Any, ClassVar

from openfeature.exception import OpenFeatureError, ParseError

from tck.core.values import FlagType
from tck.reference.networked import Body, Connection, HttpReply, NetworkedProvider
from tck.reference.provider import Details, MaybeContext

_FAULTS = "extended/faults"
_OPTIONAL = (f"{_FAULTS}/what-is-optional-*", f"{_FAULTS}/*-without-*")


class _Needing(NetworkedProvider):
    member: ClassVar[str]
    only = _OPTIONAL

    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        if self.member not in answer:
            raise KeyError(self.member)
        return super().details(answer, type, default)


class ReplyNeedsAVariant(_Needing):
    """Raises for a reply without a variant."""

    member = "variant"


class ReplyNeedsMetadata(_Needing):
    """Raises for a reply without metadata."""

    member = "metadata"


class ReplyNeedsAValue(_Needing):
    """Raises for a reply without a value."""

    member = "value"


class ErrorNeedsDetails(NetworkedProvider):
    """Raises KeyError for an error without details."""

    only = _OPTIONAL

    def error(self, status: int, body: Body) -> OpenFeatureError:
        return super().error(status, body | {"errorDetails": body["errorDetails"]})


class ErrorIsKnownByItsDetails(NetworkedProvider):
    """Treats an error without details as a response without a value."""

    only = _OPTIONAL

    def parse(self, reply: HttpReply) -> Body:
        return {} if reply.status == 404 and b"errorDetails" not in reply.body else super().parse(reply)


class UnknownFieldRaises(NetworkedProvider):
    """Raises for a member of the reply that it does not know."""

    only = _OPTIONAL

    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        if unknown := answer.keys() - {"key", "value", "reason", "variant", "metadata"}:
            raise TypeError(f"unexpected keyword argument {min(unknown)}")
        return super().details(answer, type, default)


class ErrorPageIsAParseError(NetworkedProvider):
    """Reports an HTML error page as PARSE_ERROR."""

    only = (f"{_FAULTS}/an-error-page-*",)

    def error(self, status: int, body: Body) -> OpenFeatureError:
        return super().error(status, body) if body else ParseError("the reply is not JSON")


class BrokenBodyRaises(NetworkedProvider):
    """Lets the JSON parser's exception escape."""

    only = (f"{_FAULTS}/*/a_broken_body", f"{_FAULTS}/a-bad-reply-gets-*")

    def send(self, path: str, body: bytes) -> HttpReply:
        json.loads((reply := super().send(path, body)).body)
        return reply


class NoReplyGivesASilentDefault(NetworkedProvider):
    """Gives the default, with no error, when no reply comes."""

    only = (f"{_FAULTS}/a-reply-that-is-no-use-*/nothing_at_all",)

    def last_known(self, key: str, why: str) -> Body:
        return {}


class NoTimeLimit(NetworkedProvider):
    """Waits for a response with no timeout."""

    only = (f"{_FAULTS}/a-reply-that-is-no-use-*/nothing_at_all",)

    def send(self, path: str, body: bytes) -> HttpReply:
        return Connection(self.url, 3600).post(path, body)


class BadStartIsFinal(NetworkedProvider):
    """Does not poll if its first request fails."""

    only = (f"{_FAULTS}/a-start-against-*",)

    def start_polling(self) -> None:
        if self.connected:
            super().start_polling()


class OneBadPollEndsThePoller(NetworkedProvider):
    """Serves from its last poll, and stops polling after one that fails."""

    only = (f"{_FAULTS}/one-bad-reply-*",)

    def on_outage(self, why: str) -> None:
        self.stopping.set()

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return self.details(self.last_known(key, "it was not polled"), type, default)


class RetriesWithoutAPause(NetworkedProvider):
    """Retries a failed poll at once."""

    only = (f"{_FAULTS}/retries-*",)

    def pause(self) -> float:
        return super().pause() if self.connected else 0


class PausesOnlyAfter503(NetworkedProvider):
    """Retries at once unless the status was 503."""

    only = (f"{_FAULTS}/retries-*",)
    why = ""

    def on_outage(self, why: str) -> None:
        self.why = why
        super().on_outage(why)

    def pause(self) -> float:
        return super().pause() if self.connected or "503" in self.why else 0


class OneBadFlagSpoilsThePoll(NetworkedProvider):
    """Refuses all flags if one has an error or no value."""

    only = (f"{_FAULTS}/one-malformed-*",)

    def on_snapshot(self, snapshot: Body) -> None:
        if any("errorCode" in flag or flag.get("value", "") is None for flag in snapshot["flags"]):
            raise ParseError("a flag is malformed")
        super().on_snapshot(snapshot)


class PollsAfterTheShutdown(NetworkedProvider):
    """Goes on polling for a while after a shutdown."""

    only = ("extended/shutdown/*polls",)
    poll_interval = 0.01

    def shutdown(self) -> None:
        threading.Timer(1, super().shutdown).start()


class AsynchronousCallBlocks(NetworkedProvider):
    """Waits for its backend on the event loop's own thread."""

    only = (f"{_FAULTS}/an-asynchronous-*",)

    async def resolve_string_details_async(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("string", flag_key, default_value, evaluation_context)


class FailingPollerIsNotStopped(NetworkedProvider):
    """Does not stop its polling if the backend is failing at the shutdown."""

    only = (f"{_FAULTS}/shutdown-ends-*",)
    is_failing = False

    def poll(self) -> None:
        self.is_failing = self.snapshot is not None
        super().poll()
        self.is_failing = False

    def shutdown(self) -> None:
        if self.is_failing:
            threading.Timer(3, super().shutdown).start()
        else:
            super().shutdown()
