"""The in-memory reference provider and its flag store. Most defects override one of its methods."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, Protocol

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import (
    ErrorCode,
    FlagNotFoundError,
    GeneralError,
    ParseError,
    ProviderNotReadyError,
    TypeMismatchError,
)
from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.provider import AbstractProvider, Metadata

from tck.backends.backend import InProcess
from tck.core.flags import TARGETING_KEY, Flag, FlagSet
from tck.core.values import FlagType, type_of

Details = FlagResolutionDetails[Any]
MaybeContext = EvaluationContext | None

_UNREACHABLE = "the flag store cannot be reached"


class TypedProvider(AbstractProvider):
    """A base class that routes the SDK's five resolvers to one method, `resolve`."""

    @abstractmethod
    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details: ...

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        """Returns the context's attributes and targeting key, as rules read them."""
        if context is None:
            return {}
        return dict(context.attributes) | (
            {} if context.targeting_key is None else {TARGETING_KEY: context.targeting_key}
        )

    def convert(self, value: Any, type: FlagType) -> Any:
        """Converts between integer and float if nothing is lost. Any other wrong type is a mismatch."""
        held = type_of(value)
        if held == type:
            return value
        if (held, type) == ("float", "integer") and value.is_integer():
            return int(value)
        if (held, type) == ("integer", "float") and float(value) == value:
            return float(value)
        raise TypeMismatchError(f"the flag's type is {held}, not {type}")

    def resolve_boolean_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("boolean", flag_key, default_value, evaluation_context)

    def resolve_string_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("string", flag_key, default_value, evaluation_context)

    def resolve_integer_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("integer", flag_key, default_value, evaluation_context)

    def resolve_float_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("float", flag_key, default_value, evaluation_context)

    def resolve_object_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("object", flag_key, default_value, evaluation_context)


class Subscriber(Protocol):
    def on_flags(self, flags: FlagSet) -> None:
        """Receives the store's flags. It also means that the store is up."""

    def on_outage(self) -> None: ...


class Store:
    """A flag service in memory, which pushes its flags and its outages to providers."""

    def __init__(self) -> None:
        self.flags = FlagSet()
        self.is_up = True
        self._subscribers: list[Subscriber] = []

    def backend(self) -> InProcess:
        return InProcess(self.seed, self.stop, self.start, description="a flag store in memory")

    def subscribe(self, subscriber: Subscriber) -> None:
        self._subscribers.append(subscriber)

    def unsubscribe(self, subscriber: Subscriber) -> None:
        self._subscribers = [other for other in self._subscribers if other is not subscriber]

    def seed(self, flags: FlagSet) -> None:
        self.flags = flags
        if self.is_up:
            self.start()

    def stop(self) -> None:
        self.is_up = False
        for subscriber in self._subscribers:
            subscriber.on_outage()

    def start(self) -> None:
        self.is_up = True
        for subscriber in self._subscribers:
            subscriber.on_flags(self.flags)


class ReferenceProvider(TypedProvider):
    """A correct provider. It keeps a copy of the store's flags, and serves that copy through an outage."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store
        self.flags: FlagSet | None = None
        self.connected = False

    def get_metadata(self) -> Metadata:
        return Metadata("provider-tck reference")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.store.subscribe(self)  # Also when the store is down, so that a failed start recovers.
        if self.store.is_up:
            self.on_flags(self.store.flags)
        else:
            self.fail_to_start()

    def fail_to_start(self) -> None:
        self.emit_provider_error(ProviderEventDetails(message=_UNREACHABLE, error_code=ErrorCode.GENERAL))
        raise GeneralError(_UNREACHABLE)

    def shutdown(self) -> None:
        self.store.unsubscribe(self)
        self.flags, self.connected = None, False

    def on_flags(self, flags: FlagSet) -> None:
        before, self.flags = self.flags, flags
        if not self.connected:
            self.connected = True
            self.emit_provider_ready(ProviderEventDetails())
        if before is not None and (changed := before.keys_that_differ(flags)):
            self.emit_provider_configuration_changed(ProviderEventDetails(flags_changed=changed))

    def on_outage(self) -> None:
        if self.connected:
            self.connected = False
            self.emit_provider_stale(ProviderEventDetails(message=_UNREACHABLE))

    def find(self, key: str) -> Flag:
        if (flags := self.flags) is None:
            raise ProviderNotReadyError("the provider is not initialised")
        if key not in flags:
            raise FlagNotFoundError(f"there is no flag {key!r}")
        return flags[key]

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        if not flag.enabled:
            return None, Reason.DISABLED
        if rule := flag.matching_rule(attributes := self.attributes(context)):
            return rule.variant, Reason.TARGETING_MATCH
        if flag.has_complex_targeting and (variant := self.follow_logic(flag, attributes)) is not None:
            return variant, Reason.TARGETING_MATCH
        is_static = not (flag.rules or flag.has_complex_targeting or flag.default_variant is None)
        return flag.default_variant, Reason.STATIC if is_static else Reason.DEFAULT

    def follow_logic(self, flag: Flag, attributes: dict[str, Any]) -> str | None:
        """Returns the variant that the flag's JSONLogic names, if any."""
        from json_logic import jsonLogic  # noqa: PLC0415 (the rest also runs in an interpreter that has only the SDK)

        try:
            variant: str | None = jsonLogic(flag.targeting, attributes)
        except (ArithmeticError, ReferenceError, TypeError, ValueError):
            raise ParseError(f"the rule of {flag.key!r} cannot be evaluated") from None
        if variant is not None and variant not in flag.variants:
            raise GeneralError(f"the rule of {flag.key!r} names no variant of it")
        return variant

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        flag = self.find(key)
        variant, reason = self.choose(flag, context)
        value = default if variant is None else self.convert(flag.variants[variant], type)
        return FlagResolutionDetails(value, reason=reason, variant=variant, flag_metadata=flag.metadata)
