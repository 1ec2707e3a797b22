"""Errors, variants, reasons and metadata that are wrong or missing."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from openfeature.exception import FlagNotFoundError, GeneralError, OpenFeatureError, TypeMismatchError
from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.provider import Metadata

from tck.core.flags import Flag, FlagSet
from tck.core.values import FlagType
from tck.reference.provider import Details, MaybeContext, ReferenceProvider


class MissingFlagIsSilent(ReferenceProvider):
    """Gives the default for a missing flag, with no error."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return super().resolve(type, key, default, context)
        except FlagNotFoundError:
            return FlagResolutionDetails(default, reason=Reason.DEFAULT)


class MissingFlagRaisesKeyError(ReferenceProvider):
    """Lets a KeyError escape for a missing flag."""

    def find(self, key: str) -> Flag:
        return (self.flags or FlagSet())[key]


class OutageRaisesConnectionError(ReferenceProvider):
    """Lets a ConnectionError, which has no error code, escape in an outage."""

    only = ("extended/recovery/*",)

    def find(self, key: str) -> Flag:
        if not self.store.is_up:
            raise ConnectionError("the flag store cannot be reached")
        return super().find(key)


class MissingStructureIsAMismatch(ReferenceProvider):
    """Reports a missing object flag as TYPE_MISMATCH."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if type == "object" and self.flags and key not in self.flags:
            raise TypeMismatchError(key)
        return super().resolve(type, key, default, context)


class ErrorMessageIsAnException(ReferenceProvider):
    """Puts the exception itself where its message belongs."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return super().resolve(type, key, default, context)
        except OpenFeatureError as error:
            message: Any = error
            return FlagResolutionDetails(default, error.error_code, message, Reason.ERROR)


class ErrorSticks(ReferenceProvider):
    """Repeats the last error's message on later answers."""

    last_message: str | None = None

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return replace(super().resolve(type, key, default, context), error_message=self.last_message)
        except OpenFeatureError as error:
            self.last_message = error.error_message
            raise


class DisabledIsAnError(ReferenceProvider):
    """Reports a disabled flag as GENERAL."""

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        if not flag.enabled:
            raise GeneralError("the flag is disabled")
        return super().choose(flag, context)


class _Amending(ReferenceProvider):
    def amend(self, details: Details) -> Details:
        raise NotImplementedError

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return self.amend(super().resolve(type, key, default, context))


class MessageOnSuccess(_Amending):
    """Sets an error message when nothing went wrong."""

    def amend(self, details: Details) -> Details:
        return replace(details, error_message="OK")


class VariantIsTheValue(_Amending):
    """Names the value as the variant."""

    def amend(self, details: Details) -> Details:
        return replace(details, variant=str(details.value))


class VariantIsDropped(_Amending):
    """Names no variant."""

    def amend(self, details: Details) -> Details:
        return replace(details, variant=None)


class ReasonIsDropped(_Amending):
    """Gives no reason."""

    def amend(self, details: Details) -> Details:
        return replace(details, reason=None)


class AlwaysATargetingMatch(_Amending):
    """Gives TARGETING_MATCH as the reason for everything."""

    def amend(self, details: Details) -> Details:
        return replace(details, reason=Reason.TARGETING_MATCH)


class ReasonFollowsTheValue(_Amending):
    """Gives DISABLED as the reason whenever the value is false."""

    def amend(self, details: Details) -> Details:
        return replace(details, reason=Reason.DISABLED) if details.value is False else details


class MetadataIsDropped(_Amending):
    """Returns no flag metadata."""

    def amend(self, details: Details) -> Details:
        return replace(details, flag_metadata={})


class FalsyMetadataIsDropped(_Amending):
    """Leaves false, 0 and "" out of the flag metadata."""

    def amend(self, details: Details) -> Details:
        return replace(details, flag_metadata={key: value for key, value in details.flag_metadata.items() if value})


class MetadataAsText(_Amending):
    """Turns every value of the flag metadata into text."""

    def amend(self, details: Details) -> Details:
        return replace(details, flag_metadata={key: str(value) for key, value in details.flag_metadata.items()})


class MetadataPilesUp(_Amending):
    """Gathers every flag's metadata in one dict."""

    seen: dict[str, Any] | None = None

    def amend(self, details: Details) -> Details:
        self.seen = {**(self.seen or {}), **details.flag_metadata}
        return replace(details, flag_metadata=self.seen)


class NestedMetadata(ReferenceProvider):
    """Puts a structure into the flag metadata."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            details = super().resolve(type, key, default, context)
        except OpenFeatureError as error:
            details = FlagResolutionDetails(default, error.error_code, error.error_message, Reason.ERROR)
        metadata: Any = {**details.flag_metadata, "request": {"key": key}}
        return replace(details, flag_metadata=metadata)


class BlankName(ReferenceProvider):
    """Has a name of spaces."""

    def get_metadata(self) -> Metadata:
        return Metadata(" ")


class NameComesWithInitialisation(ReferenceProvider):
    """Has no name until it is initialised."""

    def get_metadata(self) -> Metadata:
        return Metadata("" if self.flags is None else "late")
