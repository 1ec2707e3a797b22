"""Re-enactments on the networked and the client-side reference providers."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import ErrorCode, GeneralError, OpenFeatureError, ParseError

from corpus.demonstrations import HttpStage, outcome, shows, soon
from tck.core.flags import Flag
from tck.core.values import FlagType
from tck.reference.client import ClientProvider
from tck.reference.networked import Body, Connection, HttpReply, NetworkedProvider
from tck.reference.provider import Details

_ANSWER = {"key": "on", "value": True, "variant": "default", "reason": "STATIC"}


class IgnoresADisabledFlagsValue(NetworkedProvider):
    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        if answer.get("reason") == "DISABLED":
            answer = {name: member for name, member in answer.items() if name != "value"}
        return super().details(answer, type, default)


@shows(
    lambda s: [s.start().value("off", 7), s.reply(200, {"value": "none", "reason": "DISABLED"}).value("off", "code")],
    correct=[7, "code"],
    faulty=[7, "none"],
    fixed=IgnoresADisabledFlagsValue,
)
class DisabledFlagServesThePlaceholder(NetworkedProvider):
    """The reference provider, as it stands, also serves whatever value a reply carries."""

    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        details = super().details(answer, type, default)
        return replace(details, value=self.convert(answer["value"], type)) if "value" in answer else details


@shows(lambda s: s.start().value("absent", False), correct="FLAG_NOT_FOUND", faulty="PARSE_ERROR")
class ErrorStatusIsIgnored(NetworkedProvider):
    def error(self, status: int, body: Body) -> OpenFeatureError:
        if status in (400, 401, 403, 404):
            return ParseError("the reply has no value")
        return super().error(status, body)


@shows(
    lambda s: s.start().reply(200, _ANSWER | {"errorCode": ""}).details("on", False).error_code,
    correct=None,
    faulty=ErrorCode.GENERAL,
)
class EmptyErrorCodeIsAnError(NetworkedProvider):
    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        details = super().details(answer, type, default)
        return replace(details, error_code=ErrorCode.GENERAL) if answer.get("errorCode") == "" else details


@shows(
    lambda s: [s.start().value("on", False), s.reply(200, _ANSWER | {"new": 1}).value("on", False)],
    correct=[True, True],
    faulty=[True, "GENERAL"],
)
class UnknownFieldIsAnError(NetworkedProvider):
    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        if unknown := answer.keys() - {"key", "value", "variant", "reason", "metadata", "errorCode", "errorDetails"}:
            raise GeneralError(f"the reply has the unknown field {min(unknown)!r}")
        return super().details(answer, type, default)


def _content_type(stage: HttpStage) -> str:
    stage.start().value("on", False)
    return next(headers.get_content_type() for path, headers, _ in stage.requests if path.endswith("/on"))


@shows(_content_type, correct="application/json", faulty="text/plain")
class RequestIsNotMarkedAsJson(NetworkedProvider):
    """It sends what `fetch` sends for a string."""

    def send(self, path: str, body: bytes) -> HttpReply:
        if not path.startswith(self.path("")):
            return super().send(path, body)
        with contextlib.closing(Connection(self.url, self.timeout)) as connection:
            return connection.post(path, body, {"Content-Type": "text/plain;charset=UTF-8"})


class KeepsThePath(NetworkedProvider):
    def path(self, key: str) -> str:
        return urlsplit(self.url).path.rstrip("/") + super().path(key)


def _path_asked_behind_a_prefix(stage: HttpStage) -> bool:
    stage.start().provider.url += "/gateway"
    stage.value("on", False)
    return any(path.startswith("/gateway/") for path, _, _ in stage.requests)


@shows(_path_asked_behind_a_prefix, correct=True, faulty=False, fixed=KeepsThePath)
class PathOfTheAddressIsDropped(KeepsThePath):
    """The reference provider also uses only the host and the port."""

    def path(self, key: str) -> str:
        return super().path(key).removeprefix(urlsplit(self.url).path.rstrip("/"))


@shows(lambda s: s.start().stall().ends(lambda: s.value("on", False)), correct=True, faulty=False)
class TimeoutIsNotApplied(NetworkedProvider):
    def send(self, path: str, body: bytes) -> HttpReply:
        if not path.startswith(self.path("")):
            return super().send(path, body)
        with contextlib.closing(Connection(self.url, timeout=None)) as connection:
            return connection.post(path, body)


def _events_after_a_bad_payload(stage: HttpStage) -> list[str]:
    stage.start().reply(200, b"{", to_poll=True)
    soon(lambda: "STALE" in stage.events)
    soon(lambda: stage.events[-1] == "READY", 1)
    return stage.events


@shows(_events_after_a_bad_payload, correct=["READY", "STALE", "READY"], faulty=["READY", "STALE"])
class NoReadyAfterABadPayload(NetworkedProvider):
    was_reached = False

    def poll(self) -> None:
        try:
            super().poll()
        except ParseError:
            self.was_reached = self.was_reached or self.connected
            raise
        except Exception:
            self.was_reached = False
            raise

    def on_connected(self) -> None:
        if self.was_reached:
            self.connected, self.was_reached = True, False
        else:
            super().on_connected()


@shows(lambda s: [s.start().is_polled(), s.shut_down().start().is_polled()], correct=[True, True], faulty=[True, False])
class RestartFromStorageStopsUpdates(ClientProvider):
    found: Body | None = None

    def stored(self) -> Body | None:
        self.found = super().stored()
        return self.found

    def start_polling(self) -> None:
        if self.connected and self.found is not None and self.found == self.snapshot:
            self.polling_connection.close()
        else:
            super().start_polling()


@shows(lambda s: outcome(lambda: s.down().start().events), correct="GENERAL", faulty=["READY"])
class FailedStartIsReady(ClientProvider):
    def fail_to_start(self, why: str) -> None:
        if self.poller:
            super().fail_to_start(why)
        self.emit_provider_ready(ProviderEventDetails())


@shows(lambda s: s.start().shut_down().is_polled(), correct=False, faulty=True)
class ClientHasNoShutdown(ClientProvider):
    def shutdown(self) -> None:
        """Leaves the polling running."""


def _value_after_a_login_and_a_change(stage: HttpStage) -> list[object]:
    stage.start().provider.on_context_change(EvaluationContext("ann"))
    before = stage.value("aimed", "")
    stage.serve(Flag("count", value=4))
    soon(lambda: stage.value("count", 0) == 4)
    return [before, stage.value("aimed", "")]


@shows(_value_after_a_login_and_a_change, correct=["hit", "hit"], faulty=["hit", "miss"])
class RefreshUsesTheFirstContext(ClientProvider):
    """The original fetched only when it was told of a change or had reconnected. Here a poll finds that out."""

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.first_context = self.encode(evaluation_context)
        super().initialize(evaluation_context)

    def poll(self) -> None:
        asked = self.context
        snapshot = self.fetch(asked, self.polling_connection)
        if self.connected and self.snapshot and snapshot["revisions"] == self.snapshot["revisions"]:
            return
        if asked != self.first_context:
            snapshot = self.fetch(self.first_context, self.polling_connection)
        self.accept(asked, snapshot)
