"""Re-enactments on the networked and the client-side reference providers."""

from __future__ import annotations

import contextlib
import json
import locale
import os
import threading
from dataclasses import dataclass, replace
from typing import Any
from unittest import mock
from urllib.parse import quote

from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode, GeneralError, OpenFeatureError, ParseError, TypeMismatchError

from corpus.demonstrations import PATIENCE_SECONDS, HttpStage, shows, soon
from tck.core.flags import Flag
from tck.core.values import FlagType
from tck.reference.client import ClientProvider
from tck.reference.networked import Body, Connection, HttpReply, NetworkedProvider
from tck.reference.provider import Details, MaybeContext

_BARE = {"key": "on", "value": True, "variant": "default", "reason": "STATIC"}


@shows(
    lambda s: [
        s.serve(Flag("on?x", value=False), Flag("a b", value=True)).start().value("on?x", True),
        s.value("a b", False),
    ],
    correct=[False, True],
    faulty=[True, True],
)
class KeyIsNotEscaped(NetworkedProvider):
    """As in `fetch`, spaces and other scripts are still escaped, a fragment is cut off, and a backslash is a slash."""

    def path(self, key: str) -> str:
        kept = key.partition("#")[0].replace("\\", "/")
        return super().path("") + quote(kept, safe="/?%:@&=+$,;[]!'()*|^", errors="replace")


@shows(
    lambda s: [s.start().reply(502, b"<html>").reply(401, {"message": "no"}).value("on", False), s.value("on", False)],
    correct=["GENERAL", "GENERAL"],
    faulty=["PARSE_ERROR", "KeyError"],
)
class ErrorReplyMustHaveAnOfrepBody(NetworkedProvider):
    def send(self, path: str, body: bytes) -> HttpReply:
        reply = super().send(path, body)
        if reply.status >= 400 and reply.status != 429 and path.startswith(self.path("")):
            try:
                error = json.loads(reply.body)
            except ValueError:
                raise ParseError("the reply is not JSON") from None
            ErrorCode(error["errorCode"])
        return reply


@shows(
    lambda s: s.start().reply(400, {"errorCode": "PARSE_ERROR"}).value("on", False),
    correct="PARSE_ERROR",
    faulty="GENERAL",
)
class BackendsParseErrorIsGeneral(NetworkedProvider):
    def error(self, status: int, body: Body) -> OpenFeatureError:
        error = super().error(status, body)
        return GeneralError(error.error_message) if error.error_code == ErrorCode.PARSE_ERROR else error


@shows(lambda s: s.start().reply(200, b"{").value("on", False), correct="PARSE_ERROR", faulty="GENERAL")
class UnparsableReplyIsGeneral(NetworkedProvider):
    def parse(self, reply: HttpReply) -> Body:
        try:
            return super().parse(reply)
        except ParseError as error:
            raise GeneralError(error.error_message) from None


@shows(
    lambda s: [s.start().value("on", False), s.reply(200, _BARE).value("on", False)],
    correct=[True, True],
    faulty=[True, "KeyError"],
)
class ReplyWithoutMetadataRaises(NetworkedProvider):
    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        return replace(super().details(answer, type, default), flag_metadata=answer["metadata"] or {})


@shows(
    lambda s: [s.start().value("on", False), s.reply(200, _BARE).value("on", False)],
    correct=[True, True],
    faulty=[True, "PARSE_ERROR"],
)
class ReplyWithoutMetadataIsAParseError(NetworkedProvider):
    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        if not isinstance(answer.get("metadata"), dict):
            raise ParseError("the metadata is not an object")
        return super().details(answer, type, default)


@shows(
    lambda s: [
        s.start().reply(200, _BARE | {"errorCode": ""}).value("on", False),
        s.reply(200, _BARE).value("on", False),
    ],
    correct=[True, True],
    faulty=[True, "AttributeError"],
)
class ReplyWithoutErrorCodeRaises(NetworkedProvider):
    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        if code := answer.get("errorCode").strip():
            raise GeneralError(code)
        return super().details(answer, type, default)


@shows(lambda s: s.start().value("off", 7), correct=7, faulty="TYPE_MISMATCH")
class DisabledFlagIsAMismatch(NetworkedProvider):
    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        details = super().details(answer, type, default)
        if answer.get("reason") != "DISABLED" or "value" in answer:
            return details
        if type == "object":
            return replace(details, value=None)
        raise TypeMismatchError(f"the value is not of type {type}")


@dataclass(frozen=True)
class _JsonNode:
    text: str


@shows(lambda s: isinstance(s.start().details("text", "").flag_metadata["owner"], str), correct=True, faulty=False)
class MetadataHoldsParserNodes(NetworkedProvider):
    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        details = super().details(answer, type, default)
        return replace(details, flag_metadata={k: _JsonNode(json.dumps(v)) for k, v in details.flag_metadata.items()})


def _ratio_where_the_comma_is_decimal(stage: HttpStage) -> list[object]:
    usual = stage.start().value("ratio", 0.0)
    with mock.patch("locale.localeconv", return_value={"decimal_point": ",", "thousands_sep": "."}):
        return [usual, stage.value("ratio", 0.0)]


@shows(_ratio_where_the_comma_is_decimal, correct=[0.5, 0.5], faulty=[0.5, 5.0])
class FloatIsParsedInTheLocale(NetworkedProvider):
    def convert(self, value: Any, type: FlagType) -> Any:
        value = super().convert(value, type)
        return locale.atof(repr(value)) if type == "float" else value


class Retrying(NetworkedProvider):
    """Repeats a request once if the backend says that it is unavailable, as the original does since its fix."""

    attempts = 2

    def send(self, path: str, body: bytes) -> HttpReply:
        for _ in range(self.attempts):
            if (reply := super().send(path, body)).status != 503:
                break
        return reply


@shows(lambda s: s.start().reply(503, {}).value("on", False), correct=True, faulty="GENERAL", fixed=Retrying)
class TransientFailureIsNotRetried(Retrying):
    """The reference provider does not retry either."""

    attempts = 1


@shows(lambda s: s.start().stall().ends(lambda: s.value("on", False)), correct=True, faulty=False)
class EvaluationHasNoDeadline(NetworkedProvider):
    def send(self, path: str, body: bytes) -> HttpReply:
        timeout = None if path.startswith(self.path("")) else self.timeout
        with contextlib.closing(Connection(self.url, timeout)) as connection:
            return connection.post(path, body)


@shows(lambda s: s.stall().ends(s.start), correct=True, faulty=False)
class StartHasNoDeadlineWhenTheBackendStalls(ClientProvider):
    is_starting = False

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.is_starting = True
        super().initialize(evaluation_context)

    def fetch(self, context: bytes, connection: Connection) -> Body:
        if not self.is_starting:
            return super().fetch(context, connection)
        self.is_starting = False
        with contextlib.closing(Connection(self.url, None)) as patient:
            return super().fetch(context, patient)


@shows(lambda s: s.value("on", False), correct="PROVIDER_NOT_READY", faulty=True)
class EvaluatesBeforeTheStart(NetworkedProvider):
    has_started = False

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.has_started = True
        super().initialize(evaluation_context)

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if not self.has_started:
            self.snapshot = {"flags": [], "revisions": {}}
        try:
            return super().resolve(type, key, default, context)
        finally:
            if not self.has_started:
                self.snapshot = None


@shows(lambda s: s.start().shut_down().is_polled(), correct=False, faulty=True)
class ShutdownDoesNothing(NetworkedProvider):
    def shutdown(self) -> None:
        """Leaves the polling running."""


@shows(lambda s: s.start().serve(Flag("on", value=False)).hears("CONFIGURATION_CHANGED"), correct=True, faulty=False)
class PollingNeedsATrailingSlash(NetworkedProvider):
    """The original's polls went to an invalid URL, and it only logged their failures."""

    def keep_polling(self) -> None:
        if self.url.endswith("/") or not self.connected:
            super().keep_polling()
        self.polling_connection.close()


def _exits_after_a_failed_poll(stage: HttpStage) -> bool:
    with mock.patch("os._exit") as end:
        stage.start().reply(500, {}, to_poll=True).hears("STALE")
        return soon(lambda: end.called, PATIENCE_SECONDS)


@shows(_exits_after_a_failed_poll, correct=False, faulty=True)
class ErrorStatusInAPollEndsTheProcess(NetworkedProvider):
    """The original was a panic in a goroutine. The correct Go provider has no HTTP, so this one exits as Go does."""

    def parse(self, reply: HttpReply) -> Body:
        if reply.status != 200 and threading.current_thread() is self.poller:
            os._exit(2)
        return super().parse(reply)
