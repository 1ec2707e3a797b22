"""Correct providers that each use one freedom of the spec. No `must` or `should` scenario may fail them.

They are written like the defects. One that needs a base context has it in `base_context`. One that goes without a
feature lists the requirements about it in `passes_up`, and is not tried on the scenarios that cite those. They differ
from the reference provider, which raises its errors, emits READY itself, and goes STALE in an outage.
"""

from __future__ import annotations

import copy
import threading
import time
from array import array
from collections import UserDict
from collections.abc import Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEvent, ProviderEventDetails
from openfeature.exception import (
    ErrorCode,
    FlagNotFoundError,
    GeneralError,
    InvalidContextError,
    OpenFeatureError,
    ParseError,
    ProviderFatalError,
    TargetingKeyMissingError,
    TypeMismatchError,
)
from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.hook import Hook

from tck.core.flags import TARGETING_KEY, Flag, FlagSet
from tck.core.values import FlagType, type_of
from tck.reference.client import ClientProvider
from tck.reference.networked import Body, NetworkedProvider
from tck.reference.provider import Details, MaybeContext, ReferenceProvider, Store


class _Reporting(ReferenceProvider):
    def report(self, error: OpenFeatureError, default: Any) -> Details:
        raise NotImplementedError

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return super().resolve(type, key, default, context)
        except OpenFeatureError as error:
            return self.report(error, default)


class ReturnsItsErrors(_Reporting):
    """Returns an error in the details, and raises nothing (2.2.7)."""

    def report(self, error: OpenFeatureError, default: Any) -> Details:
        return FlagResolutionDetails(default, error.error_code, error.error_message, Reason.ERROR)


class ErrorsHaveOnlyACode(_Reporting):
    """Gives neither a message nor a reason with an error (2.3.3)."""

    def report(self, error: OpenFeatureError, default: Any) -> Details:
        return FlagResolutionDetails(default, error.error_code)


class ErrorsHaveNoValue(_Reporting):
    """Returns an error without the code default, which it is the client's job to give (1.4.10)."""

    def report(self, error: OpenFeatureError, default: Any) -> Details:
        return FlagResolutionDetails(None, error.error_code, error.error_message, Reason.ERROR)


class EveryErrorIsGeneral(_Reporting):
    """Has one error code for every failure (2.2.7)."""

    def report(self, error: OpenFeatureError, default: Any) -> Details:
        raise GeneralError(error.error_message)


class _EditingDetails(ReferenceProvider):
    def amend(self, details: Details, flag: Flag) -> Details:
        raise NotImplementedError

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return self.amend(super().resolve(type, key, default, context), self.find(key))


class EmptyMessageOnSuccess(_EditingDetails):
    """Sets the error message to an empty text when nothing went wrong (2.3.2)."""

    def amend(self, details: Details, flag: Flag) -> Details:
        return replace(details, error_message="")


class ReasonsOfItsOwn(_EditingDetails):
    """Gives reasons that the spec does not list (2.2.5)."""

    def amend(self, details: Details, flag: Flag) -> Details:
        return replace(details, reason="RULE_MATCH" if details.reason == Reason.TARGETING_MATCH else "FALLTHROUGH")


class NoReason(_EditingDetails):
    """Gives no reason (2.2.5)."""

    passes_up = ("2.2.5",)

    def amend(self, details: Details, flag: Flag) -> Details:
        return replace(details, reason=None)


class NoVariant(_EditingDetails):
    """Names no variant (2.2.4)."""

    passes_up = ("2.2.4",)

    def amend(self, details: Details, flag: Flag) -> Details:
        return replace(details, variant=None)


class VariantByPosition(_EditingDetails):
    """Names a variant by its position (2.2.4)."""

    def amend(self, details: Details, flag: Flag) -> Details:
        return replace(details, variant=details.variant and str(list(flag.variants).index(details.variant)))


class NoFlagMetadata(_EditingDetails):
    """Gives no flag metadata (2.2.9)."""

    passes_up = ("2.2.9",)

    def amend(self, details: Details, flag: Flag) -> Details:
        return replace(details, flag_metadata={})


class MetadataOfItsOwn(_EditingDetails):
    """Adds the time of each evaluation to the flag metadata (2.2.10)."""

    def amend(self, details: Details, flag: Flag) -> Details:
        return replace(details, flag_metadata={**details.flag_metadata, "evaluatedAt": time.time_ns()})


class MetadataUnderItsOwnNames(_EditingDetails):
    """Gives the flag's metadata as text, under names with a prefix (2.2.9)."""

    def amend(self, details: Details, flag: Flag) -> Details:
        return replace(details, flag_metadata={f"flag.{name}": str(one) for name, one in details.flag_metadata.items()})


class LeavesTypeChecksToTheClient(ReferenceProvider):
    """Returns the flag's value, whatever type was asked for (1.3.4)."""

    def convert(self, value: Any, type: FlagType) -> Any:
        return value


class AnyScalarIsText(ReferenceProvider):
    """Serves a boolean or a number as text, as it would with a backend that has no types."""

    def convert(self, value: Any, type: FlagType) -> Any:
        return str(value).lower() if type == "string" != type_of(value) else super().convert(value, type)


class KeepsNumberTypesApart(ReferenceProvider):
    """Converts nothing between integer and float (1.3.3.1)."""

    def convert(self, value: Any, type: FlagType) -> Any:
        if type_of(value) != type:
            raise TypeMismatchError(type)
        return value


class WritesWholeFloatsAsIntegers(KeepsNumberTypesApart):
    """Keeps the number types apart, and has a backend that writes 0.0 as 0."""

    def convert(self, value: Any, type: FlagType) -> Any:
        return super().convert(int(value) if isinstance(value, float) and value.is_integer() else value, type)


class NumbersHave32Bits(ReferenceProvider):
    """Rounds floats to 32 bits and refuses larger integers, in flags and in attributes. The spec sets no size."""

    def narrow(self, value: Any) -> Any:
        if type(value) is int and value.bit_length() > 31:
            raise GeneralError("the integer has more than 32 bits")
        return array("f", [value])[0] if isinstance(value, float) else value

    def convert(self, value: Any, type: FlagType) -> Any:
        return self.narrow(super().convert(value, type))

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return {name: self.narrow(value) for name, value in super().attributes(context).items()}


class RefusesAListAsTheDefault(ReferenceProvider):
    """Takes only a mapping as the default of a structure."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if isinstance(default, list):
            raise TypeMismatchError("a list is no structure")
        return super().resolve(type, key, default, context)


class NormalisesFlagKeys(ReferenceProvider):
    """Ignores a key's case and takes "_" for "-", as a backend of environment variables does."""

    def find(self, key: str) -> Flag:
        alike = (name for name in self.flags or () if self.normalised(name) == self.normalised(key))
        return super().find(next(alike, key))

    def normalised(self, key: str) -> str:
        return key.lower().replace("_", "-")


class ReadsMembersByPath(ReferenceProvider):
    """Takes the key "flag.member" for a member of a structure."""

    def find(self, key: str) -> Flag:
        name, _, member = key.partition(".")
        flag = super().find(name)
        if member and not (isinstance(flag.value, dict) and member in flag.value):
            raise FlagNotFoundError(key)
        return Flag(key, value=flag.value[member]) if member else flag


class RefusesLists(ReferenceProvider):
    """Takes only a mapping for a structure, as OFREP does."""

    def convert(self, value: Any, type: FlagType) -> Any:
        if isinstance(value, list):
            raise TypeMismatchError("a list is no structure")
        return super().convert(value, type)


class MappingsOfItsOwn(ReferenceProvider):
    """Uses its own mapping type inside a structure, as the SDK's types allow."""

    def convert(self, value: Any, type: FlagType) -> Any:
        value = super().convert(value, type)
        if not isinstance(value, dict):
            return value
        return {key: UserDict(item) if isinstance(item, dict) else item for key, item in value.items()}


class DisabledIsNotFound(ReferenceProvider):
    """Reports a disabled flag as not found."""

    def find(self, key: str) -> Flag:
        if not (flag := super().find(key)).enabled:
            raise FlagNotFoundError(key)
        return flag


class DisabledServesAVariant(ReferenceProvider):
    """Serves a flag's last variant while it is disabled, as an "off" value."""

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        return super().choose(flag, context) if flag.enabled else (list(flag.variants)[-1], Reason.DISABLED)


class NeedsATargetingKey(ReferenceProvider):
    """Evaluates nothing without a targeting key (3.1.1)."""

    base_context = EvaluationContext("provider-tck")

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if TARGETING_KEY not in self.attributes(context):
            raise TargetingKeyMissingError("it takes a targeting key")
        return super().resolve(type, key, default, context)


class NeedsAKeyForRules(ReferenceProvider):
    """Needs a targeting key only for a flag that has rules (3.1.1)."""

    base_context = EvaluationContext("provider-tck")

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        if flag.rules and TARGETING_KEY not in self.attributes(context):
            raise TargetingKeyMissingError("rules take a targeting key")
        return super().choose(flag, context)


class MissingKeyIsAnInvalidContext(NeedsATargetingKey):
    """Gives INVALID_CONTEXT without a targeting key, since any code will do (2.2.7)."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return super().resolve(type, key, default, context)
        except TargetingKeyMissingError as error:
            raise InvalidContextError(error.error_message) from None


class AttributesNeedATargetingKey(ReferenceProvider):
    """Applies no rule to a context without a targeting key, as a backend of identities does."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return super().attributes(context) if context and context.targeting_key else {}


class TrimsTheTargetingKey(ReferenceProvider):
    """Ignores blanks around the targeting key."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context)
        return {name: value.strip() if name == TARGETING_KEY else value for name, value in given.items()}


class ReliesOnTheClientsContext(ReferenceProvider):
    """Raises if it is called with None as the context, which the SDK never does."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        if context is None:
            raise TypeError("the context is None")
        return super().attributes(context)


class ReliesOnTheClientsContextAndAKey(ReliesOnTheClientsContext, NeedsAKeyForRules):
    """Does the same under a base context, where it is also called directly."""


class TakesOnlyScalarAttributes(ReferenceProvider):
    """Gives INVALID_CONTEXT for an attribute that its backend could not take."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context)
        if any(value is None or isinstance(value, (Mapping, list, datetime)) for value in given.values()):
            raise InvalidContextError("an attribute is no boolean, text or number")
        return given


class Caches(ReferenceProvider):
    """Caches its answers until the flags change, and gives CACHED as the reason."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.cache: dict[Hashable, Details] = {}

    def cache_key(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Hashable:
        return type, key, repr(default), repr(self.attributes(context))

    def hit(self, details: Details) -> Details:
        return replace(copy.deepcopy(details), reason=Reason.CACHED)

    def invalidate(self, flags: FlagSet) -> None:
        self.cache.clear()

    def on_flags(self, flags: FlagSet) -> None:
        self.invalidate(flags)
        super().on_flags(flags)

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        cache_key = self.cache_key(type, key, default, context)
        if cache_key in self.cache:
            return self.hit(self.cache[cache_key])
        details = super().resolve(type, key, default, context)
        self.cache[cache_key] = copy.deepcopy(details)
        return details


class PollsSlowly(ReferenceProvider):
    """Looks for new flags once a minute, and announces no change."""

    polled_at = 0.0

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        if not self.store.is_up:
            self.fail_to_start()
        self.flags, self.polled_at = self.store.flags, time.monotonic()
        self.emit_provider_ready(ProviderEventDetails())

    def find(self, key: str) -> Flag:
        if self.flags and self.store.is_up and time.monotonic() - self.polled_at > 60:
            self.flags, self.polled_at = self.store.flags, time.monotonic()
        return super().find(key)


class HasNoLifecycle(ReferenceProvider):
    """Starts nothing, asks its backend at each evaluation, and fails in an outage (2.4.1, 2.5.1)."""

    passes_up = ("2.8.2", "2.8.3")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        pass

    def find(self, key: str) -> Flag:
        if not self.store.is_up:
            raise GeneralError("the flag store cannot be reached")
        self.flags = self.store.flags
        return super().find(key)


class StartsFromAStoredCopy(ReferenceProvider):
    """Serves a copy of the flags that it kept, if its backend is dead at the start."""

    def fail_to_start(self) -> None:
        self.flags = self.store.flags
        self.emit_provider_ready(ProviderEventDetails())


class FailedStartIsFatal(ReferenceProvider):
    """Reports a fatal error if its first connection fails (1.7.5)."""

    def fail_to_start(self) -> None:
        self.store.unsubscribe(self)
        self.emit_provider_error(ProviderEventDetails(error_code=ErrorCode.PROVIDER_FATAL))
        raise ProviderFatalError("the flag store cannot be reached")


class StartsOnlyOnce(ReferenceProvider):
    """Refuses to start again after a shutdown (2.5.2)."""

    is_closed = False

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        if self.is_closed:
            self.fail_to_start()
        super().initialize(evaluation_context)

    def shutdown(self) -> None:
        self.is_closed = True
        super().shutdown()


class StartsOnAnotherThread(ReferenceProvider):
    """Emits READY or ERROR from another thread, and waits for that before its initialisation ends (2.8.2, 2.8.3)."""

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(super().initialize, evaluation_context).result()


class AnnouncesAChangeAfterItsEnd(ClientProvider):
    """Emits CONTEXT_CHANGED a little after its handler has returned (2.8.4)."""

    only = ("extended/client-side/the-provider-itself-*",)

    def announce_change(self) -> None:
        threading.Timer(0.05, self.emit_context_changed).start()


class LeavesReadyToTheSdk(ReferenceProvider):
    """Emits nothing while it starts, as today's SDKs still allow. Only the scenarios that ask for that may fail it."""

    passes_up = ("2.8.2", "2.8.3")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.store.subscribe(self)
        if not self.store.is_up:
            raise GeneralError("the flag store cannot be reached")
        self.flags, self.connected = self.store.flags, True


class ErrorRatherThanStale(ReferenceProvider):
    """Goes into ERROR as soon as it loses its backend (2.8.1)."""

    def emit_provider_stale(self, details: ProviderEventDetails) -> None:
        self.emit_provider_error(replace(details, error_code=ErrorCode.GENERAL))


class StaysReadyInAnOutage(ReferenceProvider):
    """Serves what it last knew, and keeps its status."""

    def on_outage(self) -> None:
        pass


class ChangeEventsAreBare(ReferenceProvider):
    """Announces a change without naming its flags (5.1.1)."""

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        super().emit(event, replace(details, flags_changed=None))


class _AddingHook(Hook):
    def before(self, hook_context: Any, hints: Any) -> EvaluationContext:
        hook_context.hook_data["began"] = time.monotonic()
        return EvaluationContext(attributes={"sdkName": "freedoms"})


class _RaisingHook(Hook):
    def finally_after(self, hook_context: Any, details: Any, hints: Any) -> None:
        raise ConnectionError("the metrics cannot be sent")


class HookAddsToTheContext(ReferenceProvider):
    """Has a before stage that keeps hook data and returns a context (4.3.2.1)."""

    def get_provider_hooks(self) -> list[Hook]:
        return [_AddingHook()]


class HookRaises(ReferenceProvider):
    """Has a finally stage that raises, which the client must tolerate (4.4.3)."""

    def get_provider_hooks(self) -> list[Hook]:
        return [_RaisingHook()]


class KeepsToOfrepsDocument(NetworkedProvider):
    """Refuses the reasons and the lists that OFREP's OpenAPI document does not allow."""

    needs_listed_reasons = True

    def details(self, answer: Body, type: FlagType, default: Any) -> Details:
        is_listed = answer.get("reason") in ("STATIC", "TARGETING_MATCH", "SPLIT", "DISABLED", "UNKNOWN", "STALE")
        if not is_listed or isinstance(answer.get("value"), list):
            raise ParseError("the reply does not fit OFREP's schema")
        return super().details(answer, type, default)
