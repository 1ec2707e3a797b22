"""Providers whose errors, status or name send people looking in the wrong place."""

from __future__ import annotations

from typing import Any

from openfeature.event import ProviderEventDetails
from openfeature.exception import (
    ErrorCode,
    FlagNotFoundError,
    GeneralError,
    OpenFeatureError,
    ParseError,
    TypeMismatchError,
)
from openfeature.provider import Metadata

from tck.core.flags import Flag
from tck.core.values import FlagType
from tck.reference.client import ClientProvider
from tck.reference.networked import Body, HttpReply, NetworkedProvider
from tck.reference.provider import Details, MaybeContext, ReferenceProvider

_FAULTS = "extended/faults"
_MALFORMED = (f"{_FAULTS}/a-malformed-flag-*", f"{_FAULTS}/a-flag-with-a-malformed-*")


class NoFlagsMeansNotFound(ReferenceProvider):
    """Says that a flag does not exist while it has no flags at all."""

    def find(self, key: str) -> Flag:
        if self.flags is None:
            raise FlagNotFoundError(key)
        return super().find(key)


class FailedRequestIsNotFound(NetworkedProvider):
    """Reports any reply that it cannot use as FLAG_NOT_FOUND."""

    only = (f"{_FAULTS}/an-error-page-does-*", f"{_FAULTS}/nor-does-*", f"{_FAULTS}/an-unknown-error-*", *_MALFORMED)

    def parse(self, reply: HttpReply) -> Body:
        try:
            return super().parse(reply)
        except OpenFeatureError as error:
            raise FlagNotFoundError(error.error_message) from None


class FailedPollWipesTheCache(ClientProvider):
    """Forgets its answers after a poll that fails."""

    only = ("extended/passing-faults/a-fault-*", f"{_FAULTS}/an-error-page-does-*")

    def on_outage(self, why: str) -> None:
        self.snapshot = {"flags": [], "revisions": {}}
        self.stopping.wait(1)
        super().on_outage(why)


class BackendsErrorCodeIsLost(NetworkedProvider):
    """Gives PARSE_ERROR for every error that the backend names, except a missing flag."""

    only = (f"{_FAULTS}/the-backends-error-code-*",)

    def error(self, status: int, body: Body) -> OpenFeatureError:
        return ParseError() if status == 400 else super().error(status, body)


class ErrorInABulkReplyIsIgnored(ClientProvider):
    """Gives the code default, with no error, for a flag that the bulk reply has an error for."""

    only = _MALFORMED

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return super().resolve(type, key, default, context)
        except OpenFeatureError as error:
            if error.error_code is not ErrorCode.PARSE_ERROR:
                raise
            return self.details({}, type, default)


class BrokenRuleIsAMismatch(ReferenceProvider):
    """Reports a rule that it cannot follow as TYPE_MISMATCH."""

    def follow_logic(self, flag: Flag, attributes: dict[str, Any]) -> str | None:
        try:
            return super().follow_logic(flag, attributes)
        except OpenFeatureError as error:
            raise TypeMismatchError(error.error_message) from None


class StaysReadyWhileItFails(ReferenceProvider):
    """Fails every evaluation in an outage, and keeps its status."""

    def on_outage(self) -> None:
        pass

    def find(self, key: str) -> Flag:
        if not self.store.is_up:
            raise GeneralError("the flag store cannot be reached")
        return super().find(key)


class OutageIsAnErrorWithoutACode(ReferenceProvider):
    """Announces an outage as an error that has no code."""

    def emit_provider_stale(self, details: ProviderEventDetails) -> None:
        self.emit_provider_error(details)


class NameIsInherited(ReferenceProvider):
    """Gives the name of the SDK's base class as its own."""

    def get_metadata(self) -> Metadata:
        return Metadata("AbstractProvider")
